#include "testing/src/simulator/simulated_transport.hpp"

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

namespace weir::testing {
namespace {

Error broken(std::string reason) { return {ErrorCode::network_error, std::move(reason)}; }

/// Puts off the callbacks of a transport's sockets until its `wait`.
class Readiness {
 public:
  using Callback = std::shared_ptr<std::function<void()>>;

  explicit Readiness(Process& process) : process_(process) {}

  /// It does not run if its owner has let go of it by then.
  void raise(const Callback& callback) {
    raised_.push_back(callback);
    wake();
  }

  void wake() {
    if (!std::exchange(is_woken_, true)) process_.around().scheduler.wake(this);
  }

  void wait(client::Time deadline) {
    if (is_woken_ || deadline <= process_.now()) {
      process_.yield();
    } else {
      process_.sleep(this, deadline);
    }
    is_woken_ = false;
    for (const auto& weak : std::exchange(raised_, {})) {
      if (const Callback callback = weak.lock()) (*callback)();
    }
  }

 private:
  Process& process_;
  std::vector<Callback::weak_type> raised_;
  bool is_woken_ = false;
};

class SimulatedSocket final : public client::Socket {
 public:
  SimulatedSocket(Process& process, Readiness& readiness, LinkPtr link, Link::End Link::* side,
                  std::function<void()> on_ready)
      : process_(process),
        link_(std::move(link)),
        end_((*link_).*side),
        on_ready_(std::make_shared<std::function<void()>>(std::move(on_ready))) {
    end_.on_arrival = [this, &readiness] { readiness.raise(on_ready_); };
    if (!end_.received.empty() || end_.has_peer_closed) end_.on_arrival();
  }

  ~SimulatedSocket() override {
    if (end_.on_arrival) process_.around().network.close(link_, end_);
  }

  Result<bool> is_connected() override {
    if (process_.has_crashed() || (end_.has_peer_closed && !end_.is_open)) return broken("Connection refused");
    return end_.is_open;
  }

  Result<std::size_t> read(std::span<char> into, std::size_t /*due*/) override {
    if (process_.has_crashed() || (end_.has_peer_closed && end_.received.empty())) {
      return broken("the peer closed the connection");
    }
    const std::size_t count = end_.received.copy(into.data(), into.size(), consumed_);
    consumed_ += count;
    if (consumed_ == end_.received.size()) {
      end_.received.clear();
      consumed_ = 0;
      if (end_.has_peer_closed) end_.on_arrival();
    }
    return count;
  }

  Result<std::size_t> write(std::string_view bytes) override {
    if (process_.has_crashed()) return broken("Broken pipe");
    process_.around().network.send(link_, end_, bytes);
    return bytes.size();
  }

 private:
  Process& process_;
  LinkPtr link_;
  Link::End& end_;
  Readiness::Callback on_ready_;
  /// How much of what was received has been read.
  std::size_t consumed_ = 0;
};

class FailedSocket final : public client::Socket {
 public:
  FailedSocket(Readiness& readiness, Error cause, std::function<void()> on_ready)
      : cause_(std::move(cause)), on_ready_(std::make_shared<std::function<void()>>(std::move(on_ready))) {
    readiness.raise(on_ready_);
  }

  Result<bool> is_connected() override { return cause_; }
  Result<std::size_t> read(std::span<char> /*into*/, std::size_t /*due*/) override { return cause_; }
  Result<std::size_t> write(std::string_view /*bytes*/) override { return cause_; }

 private:
  Error cause_;
  Readiness::Callback on_ready_;
};

class SimulatedListener final : public client::Listener {
 public:
  SimulatedListener(Process& process, Readiness& readiness, std::int32_t port, std::function<void()> on_ready)
      : process_(process),
        readiness_(readiness),
        on_ready_(std::make_shared<std::function<void()>>(std::move(on_ready))),
        port_(process.around().network.listen(port, [this](const LinkPtr& link) {
          waiting_.push_back(link);
          readiness_.raise(on_ready_);
        })) {}

  ~SimulatedListener() override {
    if (port_) process_.around().network.stop_listening(*port_);
    for (const LinkPtr& link : waiting_) process_.around().network.close(link, link->server);
  }

  bool has_port() const { return port_.has_value(); }
  std::int32_t port() const override { return *port_; }

  std::unique_ptr<client::Socket> accept(std::function<void()> on_ready) override {
    if (waiting_.empty()) return nullptr;
    LinkPtr link = std::move(waiting_.front());
    waiting_.pop_front();
    return std::make_unique<SimulatedSocket>(process_, readiness_, std::move(link), &Link::server, std::move(on_ready));
  }

 private:
  Process& process_;
  Readiness& readiness_;
  Readiness::Callback on_ready_;
  std::deque<LinkPtr> waiting_;
  std::optional<std::int32_t> port_;
};

class SimulatedTransport final : public client::Transport {
 public:
  explicit SimulatedTransport(Process& process) : process_(process), readiness_(process) {}

  client::Time now() const override { return process_.now(); }

  std::unique_ptr<client::Socket> connect(const client::Endpoint& endpoint, const client::SocketOptions& /*options*/,
                                          std::function<void()> on_ready) override {
    auto found = process_.look_up(endpoint.host);
    if (process_.has_crashed()) found = broken("Network is down");
    if (!found) return std::make_unique<FailedSocket>(readiness_, found.error(), std::move(on_ready));
    LinkPtr link = process_.around().network.dial(process_, endpoint.port);
    process_.own(link);
    return std::make_unique<SimulatedSocket>(process_, readiness_, std::move(link), &Link::client, std::move(on_ready));
  }

  Result<std::unique_ptr<client::Listener>> listen(std::int32_t port, std::function<void()> on_ready) override {
    auto listener = std::make_unique<SimulatedListener>(process_, readiness_, port, std::move(on_ready));
    if (!listener->has_port()) return broken("Address already in use");
    return listener;
  }

  void wait(client::Time deadline) override { readiness_.wait(deadline); }
  void wake() override { readiness_.wake(); }

 private:
  Process& process_;
  Readiness readiness_;
};

}  // namespace

std::unique_ptr<client::Transport> open_simulated_transport(Process& process) {
  return std::make_unique<SimulatedTransport>(process);
}

}  // namespace weir::testing
