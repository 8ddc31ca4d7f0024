#include "client/src/host/system/asio_transport.hpp"

#include <algorithm>
#include <cerrno>
#include <optional>
#include <system_error>
#include <utility>

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <sys/socket.h>
#include <unistd.h>

namespace weir::client {
namespace {

using asio::ip::tcp;
using Clock = Time::clock;
using Executor = asio::io_context::executor_type;

Error network_error(std::string reason) { return {ErrorCode::network_error, std::move(reason)}; }

/// The part of a socket that Asio's pending handlers keep alive.
class TcpStream : public std::enable_shared_from_this<TcpStream> {
 public:
  TcpStream(asio::io_context& io, std::uint16_t port, const SocketOptions& options, std::function<void()> on_ready)
      : socket_(io), port_(port), options_(options), on_ready_(std::move(on_ready)) {}

  void dial(const Result<Addresses>& addresses) {
    if (!on_ready_) return;
    if (!addresses) return settle(addresses.error().with_context("the name lookup failed"));
    untried_ = *addresses;
    if (!untried_.empty()) std::ranges::rotate(untried_, untried_.begin() + first_address());
    dial_next("the name has no address");
  }

  void adopt(int descriptor) {
    if (const asio::error_code error = take_over(tcp::v4(), descriptor)) {
      connected_ = network_error(error.message());
    } else {
      connected_ = true;
    }
  }

  void close() {
    on_ready_ = nullptr;
    close_socket();
  }

  const Result<bool>& is_connected() const { return connected_; }

  Result<std::size_t> read(std::span<char> into, std::size_t due) {
    asio::error_code error;
    const std::size_t count = awaits_read_ ? 0 : socket_.read_some(asio::buffer(into.data(), into.size()), error);
    if (error == asio::error::eof) return network_error("the peer closed the connection");
    if (error && error != asio::error::would_block) return network_error(error.message());
    if (count < into.size()) {
      set_low_water_mark(due - std::min(due, count));
      await(tcp::socket::wait_read, awaits_read_);
    }
    return count;
  }

  Result<std::size_t> write(std::string_view bytes) {
    asio::error_code error;
    // Asio sends with MSG_NOSIGNAL, so a broken pipe raises no signal.
    const std::size_t count = awaits_write_ ? 0 : socket_.write_some(asio::buffer(bytes.data(), bytes.size()), error);
    if (error && error != asio::error::would_block) return network_error(error.message());
    if (count < bytes.size()) await(tcp::socket::wait_write, awaits_write_);
    return count;
  }

 private:
  std::ptrdiff_t first_address() const { return static_cast<std::ptrdiff_t>(options_.first_address % untried_.size()); }

  void dial_next(std::string last_reason) {
    while (!untried_.empty()) {
      asio::error_code error;
      const tcp::endpoint address(asio::ip::make_address(untried_.front(), error), port_);
      untried_.erase(untried_.begin());
      if (!error) error = open_socket(address.protocol());
      if (!error) {
        socket_.async_connect(
            address, [self = shared_from_this(), address](asio::error_code result) { self->dialled(address, result); });
        return;
      }
      last_reason = error.message();
    }
    settle(network_error(std::move(last_reason)));
  }

  void dialled(const tcp::endpoint& address, asio::error_code error) {
    if (!on_ready_) return;
    // Dialling an unused local port now and then connects a socket to itself.
    if (!error && socket_.local_endpoint(error) == address) error = asio::error::connection_refused;
    if (error) return dial_next(error.message());
    settle(true);
  }

  void settle(Result<bool> outcome) {
    connected_ = std::move(outcome);
    on_ready_();
  }

  asio::error_code open_socket(const tcp& protocol) {
    close_socket();
    // Asio's own `open` would let child processes inherit the descriptor.
    const int descriptor = ::socket(protocol.family(), SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0) return {errno, asio::system_category()};
    return take_over(protocol, descriptor);
  }

  asio::error_code take_over(const tcp& protocol, int descriptor) {
    try {
      socket_.assign(protocol, descriptor);
      socket_.non_blocking(true);
      socket_.set_option(tcp::no_delay(true));
      socket_.set_option(tcp::socket::keep_alive(true));
      if (const int size = options_.send_buffer_bytes; size > 0)
        socket_.set_option(tcp::socket::send_buffer_size(size));
      if (const int size = options_.receive_buffer_bytes; size > 0) {
        socket_.set_option(tcp::socket::receive_buffer_size(size));
      }
    } catch (const asio::system_error& refusal) {
      if (!socket_.is_open()) ::close(descriptor);
      return refusal.code();
    }
    return {};
  }

  void close_socket() {
    asio::error_code ignored;
    socket_.close(ignored);  // NOLINT(bugprone-unused-return-value): the descriptor is released in any case.
  }

  // A large response then costs a wake-up per half megabyte rather than per segment.
  void set_low_water_mark(std::size_t due) {
    constexpr std::size_t worthwhile = 32 << 10;
    constexpr std::size_t highest = 512 << 10;
    const int mark = due < worthwhile ? 1 : static_cast<int>(std::min(due, highest));
    if (mark == low_water_mark_) return;
    if (::setsockopt(socket_.native_handle(), SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof mark) == 0) low_water_mark_ = mark;
  }

  void await(tcp::socket::wait_type what, bool& awaiting) {
    if (std::exchange(awaiting, true)) return;
    // An error shows again in the read or write that follows.
    socket_.async_wait(what, [self = shared_from_this(), &awaiting](asio::error_code) {
      awaiting = false;
      if (self->on_ready_) self->on_ready_();
    });
  }

  asio::basic_stream_socket<tcp, Executor> socket_;
  std::uint16_t port_;
  SocketOptions options_;
  /// Empty once closed.
  std::function<void()> on_ready_;
  Addresses untried_;
  Result<bool> connected_ = false;
  bool awaits_read_ = false;
  bool awaits_write_ = false;
  int low_water_mark_ = 1;
};

class TcpSocket final : public Socket {
 public:
  explicit TcpSocket(std::shared_ptr<TcpStream> stream) : stream_(std::move(stream)) {}
  ~TcpSocket() override { stream_->close(); }

  Result<bool> is_connected() override { return stream_->is_connected(); }
  Result<std::size_t> read(std::span<char> into, std::size_t due) override { return stream_->read(into, due); }
  Result<std::size_t> write(std::string_view bytes) override { return stream_->write(bytes); }

 private:
  std::shared_ptr<TcpStream> stream_;
};

class TcpListener final : public Listener {
 public:
  /// Throws `asio::system_error` if the port cannot be had.
  TcpListener(asio::io_context& io, std::uint16_t port, std::function<void()> on_ready)
      : io_(io), acceptor_(io), on_ready_(std::make_shared<std::function<void()>>(std::move(on_ready))) {
    const int descriptor = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor < 0) throw asio::system_error(errno, asio::system_category());
    acceptor_.assign(tcp::v4(), descriptor);
    acceptor_.set_option(tcp::acceptor::reuse_address(true));
    acceptor_.bind({asio::ip::address_v4::loopback(), port});
    acceptor_.listen();
    await();
  }

  std::int32_t port() const override { return acceptor_.local_endpoint().port(); }

  std::unique_ptr<Socket> accept(std::function<void()> on_ready) override {
    const int descriptor = ::accept4(acceptor_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC);
    if (descriptor < 0) {
      await();
      return nullptr;
    }
    auto stream = std::make_shared<TcpStream>(io_, 0, SocketOptions{}, std::move(on_ready));
    stream->adopt(descriptor);
    return std::make_unique<TcpSocket>(std::move(stream));
  }

 private:
  void await() {
    if (std::exchange(is_awaiting_, true)) return;
    acceptor_.async_wait(tcp::acceptor::wait_read, [this, weak = std::weak_ptr(on_ready_)](asio::error_code) {
      const auto on_ready = weak.lock();
      if (!on_ready) return;
      is_awaiting_ = false;
      (*on_ready)();
    });
  }

  asio::io_context& io_;
  asio::basic_socket_acceptor<tcp, Executor> acceptor_;
  /// Shared only so that a pending handler can tell whether the listener is gone.
  std::shared_ptr<std::function<void()>> on_ready_;
  bool is_awaiting_ = false;
};

class AsioTransport final : public Transport {
 public:
  explicit AsioTransport(NameLookup lookup) : resolver_(std::move(lookup)) {}

  Time now() const override { return Clock::now(); }

  std::unique_ptr<Socket> connect(const Endpoint& endpoint, const SocketOptions& options,
                                  std::function<void()> on_ready) override {
    auto stream =
        std::make_shared<TcpStream>(io_, static_cast<std::uint16_t>(endpoint.port), options, std::move(on_ready));
    auto dial = [this, weak = std::weak_ptr(stream)](const Result<Addresses>& addresses) {
      asio::post(io_, [weak, addresses] {
        if (const auto alive = weak.lock()) alive->dial(addresses);
      });
    };
    asio::error_code not_numeric;
    asio::ip::make_address(endpoint.host, not_numeric);
    if (not_numeric) {
      resolver_.resolve(endpoint.host, std::move(dial));
    } else {
      dial(Addresses{endpoint.host});
    }
    return std::make_unique<TcpSocket>(std::move(stream));
  }

  Result<std::unique_ptr<Listener>> listen(std::int32_t port, std::function<void()> on_ready) override {
    try {
      return std::make_unique<TcpListener>(io_, static_cast<std::uint16_t>(port), std::move(on_ready));
    } catch (const asio::system_error& refusal) {
      return network_error(refusal.code().message());
    }
  }

  void wait(Time deadline) override {
    if (deadline > now()) {
      set_alarm(deadline);
      io_.run_one();
    }
    io_.poll();
  }

  void wake() override {
    asio::post(io_, [] {});
  }

 private:
  // Deadlines mostly move further away. An alarm that rings early costs less than resetting it on every turn.
  void set_alarm(Time deadline) {
    if (deadline >= alarm_at_) return;
    alarm_at_ = deadline;
    alarm_.expires_at(deadline);
    alarm_.async_wait([this, deadline](asio::error_code) {
      if (alarm_at_ == deadline) alarm_at_ = never;
    });
  }

  asio::io_context io_{1};
  asio::executor_work_guard<Executor> work_{io_.get_executor()};
  asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor> alarm_{io_};
  Time alarm_at_ = never;
  Resolver resolver_;
};

}  // namespace

Result<std::unique_ptr<Transport>> open_asio_transport(NameLookup lookup) {
  try {
    return std::make_unique<AsioTransport>(std::move(lookup));
  } catch (const asio::system_error& refusal) {
    return Error(ErrorCode::system_error, refusal.what()).with_context("cannot create an event loop");
  }
}

}  // namespace weir::client
