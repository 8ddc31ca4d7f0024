#include "consumer/src/group/departures.hpp"

#include <utility>

#include "protocol/src/messages/consumer_group_heartbeat.hpp"
#include "protocol/src/messages/leave_group.hpp"

namespace weir::consumer {

using client::Time;

Departures::Departures(const ConsumerConfig& config, client::CoordinatorLookup& coordinator)
    : config_(config), coordinator_(coordinator) {}

void Departures::add(std::string member_id, Leave leave) {
  waiting_.push_back({std::move(member_id), std::move(leave)});
}

void Departures::poll(Time now, client::Outbox& outbox) {
  alarm_.reset();
  while (!waiting_.empty() && (alarm_.has_come(waiting_.front().leave.deadline, now) || coordinator_.failure())) {
    finish_first();
  }
  if (waiting_.empty() || in_flight_) return;
  auto route = coordinator_.route();
  if (!route) return;

  const std::string& member_id = waiting_.front().member_id;
  const Leave& leave = waiting_.front().leave;
  if (config_.group_protocol == GroupProtocol::consumer) {
    using Heartbeat = protocol::ConsumerGroupHeartbeatRequest;
    const std::int32_t epoch = config_.group_instance_id ? Heartbeat::absence_epoch : Heartbeat::leave_epoch;
    return send(*route, Heartbeat{config_.group_id, member_id, epoch, config_.group_instance_id}, outbox);
  }
  // A JoinGroup may be holding up the coordinator's lane, and leaving is what ends it.
  route->lane = client::Lane::control;
  send(*route,
       protocol::LeaveGroupRequest{config_.group_id, member_id, {{.member_id = member_id, .reason = leave.reason}}},
       outbox);
}

template <class Request>
void Departures::send(client::Route route, Request request, client::Outbox& outbox) {
  in_flight_ = true;
  waiting_.front().was_sent = true;
  outbox.send(std::move(route), std::move(request), [this](const auto& reply, Time now) {
    in_flight_ = false;
    const ErrorCode code = reply.response ? reply.response->error_code : reply.response.error().code();
    coordinator_.note_failure(reply.exchange.node, code, now);
    const bool has_moved = code == ErrorCode::not_coordinator;
    if (!has_moved && !waiting_.empty() && waiting_.front().was_sent) finish_first();
  });
}

void Departures::finish_first() {
  if (waiting_.front().leave.done) waiting_.front().leave.done();
  waiting_.pop_front();
}

}  // namespace weir::consumer
