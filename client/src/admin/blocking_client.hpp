#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <utility>
#include <vector>

#include "client/src/host/condition.hpp"
#include "client/src/network_client.hpp"

namespace weir::client {

/// Lets any number of threads send requests and wait for the replies.
class BlockingClient final : private Machine {
 public:
  explicit BlockingClient(std::unique_ptr<NetworkClient> network);

  /// Empty if the deadline or the stop comes first. The request may then still be sent.
  template <class Request>
  std::optional<Reply<Request>> exchange(Route route, Request request, Time deadline, const std::stop_token& stop) {
    const auto slot = std::make_shared<std::optional<Reply<Request>>>();
    submit(std::move(route),
           std::make_unique<TypedCall<Request>>(std::move(request), [this, slot](Reply<Request> reply, Time) {
             const std::scoped_lock lock(mutex_);
             slot->emplace(std::move(reply));
             replied_.notify();
           }));
    std::unique_lock lock(mutex_);
    replied_.wait(lock, deadline, stop, [&] { return slot->has_value(); });
    return std::move(*slot);
  }

  std::optional<Error> connection_failure() const { return network_->connection_failure(); }

 private:
  void submit(Route route, std::unique_ptr<Call> call);
  void poll(Time now, Outbox& outbox) override;
  Time next_deadline() const override { return never; }

  std::mutex mutex_;
  Condition replied_;
  std::vector<std::pair<Route, std::unique_ptr<Call>>> unsent_;
  std::unique_ptr<NetworkClient> network_;
};

}  // namespace weir::client
