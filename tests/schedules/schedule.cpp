#include "tests/schedules/schedule.hpp"

#include <algorithm>
#include <stdexcept>

#include "tests/support/catch.hpp"

namespace weir::test {

void expect(bool holds, const char* invariant) {
  if (!holds) throw std::logic_error(invariant);
}

void for_seeds(unsigned count, const std::function<void(unsigned)>& run) {
  for (unsigned seed = 0; seed < count; ++seed) {
    CAPTURE(seed);
    REQUIRE_NOTHROW(run(seed));
  }
}

void Schedule::submit(client::Route route, std::unique_ptr<client::Call> call) {
  const client::Time deadline = now_ + route.timeout.value_or(std::chrono::seconds(30));
  Connection& connection = connections_[{route.node, route.lane}];
  connection.push_back({std::move(route), std::move(call), deadline});
}

void Schedule::move_network() {
  if (!late_.empty() && chance(5)) {
    const auto straggler = late_.begin() + pick(static_cast<int>(late_.size()));
    serve(*straggler);
    late_.erase(straggler);
  }
  std::vector<Connection*> busy;
  for (auto& [key, connection] : connections_) {
    if (!connection.empty()) busy.push_back(&connection);
  }
  if (busy.empty()) return;
  Connection& connection = *busy[pick(static_cast<int>(busy.size()))];
  if (fault(5)) {
    cut(connection, ErrorCode::network_error);
  } else {
    advance(connection);
  }
  settle();
}

void Schedule::flush_network() {
  for (auto& [key, connection] : connections_) {
    while (!connection.empty() && advance(connection)) {
    }
  }
  settle();
}

void Schedule::pass(client::Millis duration) {
  const client::Time end = now_ + duration;
  settle();
  while (true) {
    client::Time next = next_deadline_;
    for (const auto& [key, connection] : connections_) {
      for (const Envelope& envelope : connection) next = std::min(next, envelope.deadline);
    }
    if (next > end) break;
    now_ = next;
    for (auto& [key, connection] : connections_) {
      if (std::ranges::any_of(connection, [&](const Envelope& one) { return one.deadline <= now_; }))
        cut(connection, ErrorCode::request_timed_out);
    }
    settle();
  }
  now_ = end;
}

std::size_t Schedule::open_requests(client::NodeId node) const {
  std::size_t count = 0;
  for (const auto& [key, connection] : connections_) count += key.first == node ? connection.size() : 0;
  return count;
}

void Schedule::settle() {
  for (int turn = 0; (next_deadline_ = poll()) <= now_; ++turn) expect(turn < 10, "no machine keeps its loop busy");
}

bool Schedule::advance(Connection& connection) {
  if (!connection.front().is_answered) {
    serve(connection.front());
    return connection.front().is_answered;
  }
  const Envelope done = std::move(connection.front());
  connection.pop_front();
  const protocol::Version version = std::min(done.route.versions.max, done.call->versions().max);
  done.call->complete({done.route.node, version, true, done.frame, features_}, now_);
  return true;
}

// The broker may have served the first few requests, and the last few may never have been written.
void Schedule::cut(Connection& connection, ErrorCode code) {
  bool is_served = true;
  bool was_sent = true;
  for (Envelope& envelope : std::exchange(connection, {})) {
    if (!envelope.is_answered && is_served && chance(40)) serve(envelope);
    is_served = envelope.is_answered;
    was_sent = is_served || (was_sent && chance(80));
    envelope.call->fail(Error(code, "the connection ended"), {.node = envelope.route.node, .was_sent = was_sent}, now_);
    if (has_late_requests_ && was_sent && !is_served) late_.push_back(std::move(envelope));
  }
}

}  // namespace weir::test
