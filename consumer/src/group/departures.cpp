#include "consumer/src/group/departures.hpp"

#include <utility>

namespace weir::consumer {

using client::Time;

void Departures::poll(Time now, client::Outbox& outbox) {
  alarm_.reset();
  while (!waiting_.empty() && (alarm_.has_come(waiting_.front().leave.deadline, now) || coordinator_.failure())) {
    finish_first();
  }
  if (waiting_.empty() || in_flight_) return;
  auto route = coordinator_.route();
  if (!route) return;

  in_flight_ = waiting_.front().was_sent = true;
  waiting_.front().send(std::move(*route), outbox);
}

void Departures::handle(ErrorCode code, client::NodeId node, Time now) {
  in_flight_ = false;
  coordinator_.note_failure(node, code, now);
  const bool has_moved = code == ErrorCode::not_coordinator;
  if (!has_moved && !waiting_.empty() && waiting_.front().was_sent) finish_first();
}

void Departures::finish_first() {
  waiting_.front().leave.finish();
  waiting_.pop_front();
}

}  // namespace weir::consumer
