#pragma once

#include <deque>
#include <functional>
#include <utility>

#include "client/src/machine/machine.hpp"
#include "client/src/metadata/coordinator_lookup.hpp"
#include "consumer/src/alarm.hpp"
#include "consumer/src/group/messages.hpp"

namespace weir::consumer {

/// Tells the coordinator of members that have left. That only saves the group a session timeout, so it gives up as
/// soon as the coordinator cannot be found.
class Departures final : public client::Machine {
 public:
  explicit Departures(client::CoordinatorLookup& coordinator) : coordinator_(coordinator) {}

  /// `request` is how the member's protocol says it.
  template <class Request>
  void add(Request request, client::Lane lane, Leave leave) {
    auto send = [this, request = std::move(request), lane](client::Route route, client::Outbox& outbox) {
      route.lane = lane;
      outbox.send(std::move(route), request, [this](const client::Reply<Request>& reply, client::Time now) {
        handle(reply.response ? reply.response->error_code : reply.response.error().code(), reply.exchange.node, now);
      });
    };
    waiting_.push_back({std::move(send), std::move(leave)});
  }

  bool empty() const { return waiting_.empty(); }

  void poll(client::Time now, client::Outbox& outbox) override;
  client::Time next_deadline() const override { return alarm_.at(); }

 private:
  struct Departure {
    std::function<void(client::Route, client::Outbox&)> send;
    Leave leave;
    /// Member ids repeat under KIP-848, so they cannot tell whether a late answer is for this departure.
    bool was_sent = false;
  };

  void handle(ErrorCode code, client::NodeId node, client::Time now);
  void finish_first();

  client::CoordinatorLookup& coordinator_;
  std::deque<Departure> waiting_;
  bool in_flight_ = false;
  Alarm alarm_;
};

}  // namespace weir::consumer
