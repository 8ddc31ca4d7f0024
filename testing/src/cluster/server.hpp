#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

#include <weir/result.hpp>

#include "client/src/host/thread.hpp"
#include "client/src/host/transport.hpp"
#include "testing/src/cluster/base/channel.hpp"
#include "testing/src/cluster/model.hpp"

namespace weir::testing::model {

/// Connects a model to the host: a port for each broker, and one thread that carries bytes and tells the time.
class Server {
 public:
  /// Call it once, before anything else.
  Result<void> start(Settings settings);

  /// Any thread may call these two. `action` runs under the lock, and must not block.
  auto look(const auto& action) const {
    const std::scoped_lock lock(mutex_);
    return action(*model_);
  }

  auto change(const auto& action) {
    std::unique_lock lock(mutex_);
    tell_time();
    auto result = action(*model_);
    const bool wakes = settle();
    lock.unlock();
    if (wakes) transport_->wake();
    return result;
  }

 private:
  using ConnectionId = std::uint64_t;

  struct Port {
    std::unique_ptr<client::Listener> listener{};
    /// As the connections have last followed it.
    Broker broker{};
    bool may_accept = true;
  };

  struct Connection {
    std::unique_ptr<client::Socket> socket{};
    std::shared_ptr<Channel> channel{};
    protocol::Buffer input{};
    /// How much of the input has been served, and of the channel's output sent.
    std::size_t served = 0;
    std::size_t sent = 0;
    bool may_read = true;
    bool is_queued = false;
  };

  void run(const std::stop_token& stop);
  /// Does all that can be done now, and returns when to do more.
  Time turn();
  void tell_time();
  /// Returns whether the thread has anything to do before it would wake by itself.
  bool settle();
  bool have_brokers_changed() const;
  void follow_brokers();
  Result<void> listen(std::size_t index);
  void accept(Port& port);
  void enqueue(ConnectionId id);
  /// Returns false if the connection is over.
  bool attend(ConnectionId id, Connection& connection);
  static bool receive(Connection& connection, std::size_t missing);

  std::unique_ptr<client::Transport> transport_;
  /// Only the thread uses it. The transport fills it while the lock is free.
  std::vector<ConnectionId> ready_;

  mutable std::mutex mutex_;
  std::optional<Model> model_;
  std::vector<Port> ports_;
  std::map<ConnectionId, Connection> connections_;
  ConnectionId last_id_ = 0;
  std::deque<ConnectionId> queue_;
  Time wakes_at_{};
  /// Set while a restarted broker cannot have its port back.
  Time listens_again_at_ = never;

  client::Thread thread_;
};

}  // namespace weir::testing::model
