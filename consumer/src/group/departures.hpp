#pragma once

#include <deque>
#include <string>

#include <weir/consumer_config.hpp>

#include "client/src/machine/machine.hpp"
#include "client/src/metadata/coordinator_lookup.hpp"
#include "consumer/src/alarm.hpp"
#include "consumer/src/group/messages.hpp"

namespace weir::consumer {

/// Tells the coordinator of members that have left. That only saves the group a session timeout, so it gives up as
/// soon as the coordinator cannot be found.
class Departures final : public client::Machine {
 public:
  Departures(const ConsumerConfig& config, client::CoordinatorLookup& coordinator);

  void add(std::string member_id, Leave leave);
  bool empty() const { return waiting_.empty(); }

  void poll(client::Time now, client::Outbox& outbox) override;
  client::Time next_deadline() const override { return alarm_.at(); }

 private:
  struct Departure {
    std::string member_id;
    Leave leave;
    /// Member ids repeat under KIP-848, so they cannot tell whether a late answer is for this departure.
    bool was_sent = false;
  };

  template <class Request>
  void send(client::Route route, Request request, client::Outbox& outbox);
  void finish_first();

  const ConsumerConfig& config_;
  client::CoordinatorLookup& coordinator_;
  std::deque<Departure> waiting_;
  bool in_flight_ = false;
  Alarm alarm_;
};

}  // namespace weir::consumer
