#include "streams/src/task/time/task_time.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

namespace weir::streams {
namespace {

using detail::end_of_time;
using ClockKind = detail::ClockUse::Kind;

/// Calls `visit` once for each node from `first` upwards, but not for those behind one for which it returns false.
template <class Node, class Visit>
void walk_up(std::vector<const Node*> first, const Visit& visit) {
  std::set<const Node*> seen;
  while (!first.empty()) {
    const Node* node = first.back();
    first.pop_back();
    if (seen.insert(node).second && visit(*node)) first.insert(first.end(), node->parents.begin(), node->parents.end());
  }
}

Timestamp earliest_held(const auto& limiters) {
  Timestamp held = end_of_time;
  for (const auto& limiter : limiters) held = std::min(held, limiter.node->held());
  return held;
}

std::string released_key_name(const std::string& clock, Timestamp time) { return clock + "@" + std::to_string(time); }

}  // namespace

detail::OperatorClock& TaskTime::Node::use_clock(detail::ClockUse use) {
  clock = &task.clock_named(use.name);
  clock->kind = use.kind;
  clock->users.push_back(this);
  release = std::move(use.release);
  skip_due = std::move(use.skip_due);
  clock->place = std::move(use.place);
  load = std::move(use.load);
  if (load) task.loading_.push_back(this);
  if (task.committed_.is_out_of_date()) {
    clock->time.raise_to(std::min(task.time_of_inputs(*this), use.may_have_seen));
    // Release 0.1 committed the clocks that had an idle timeout.
    const auto idled = task.metadata_->find(use.name + ":time");
    if (idled != task.metadata_->end() && task.ceiling_.admits(idled->second)) clock->time.raise_to(idled->second);
  }
  if (use.idling) {
    clock->time.enable_idling(std::move(*use.idling));
    task.has_idle_timeouts_ = true;
  }
  return clock->time;
}

std::int64_t TaskTime::Node::rows_released_at(const std::string& name, Timestamp time) const {
  return task.committed_.find(TimeFact::released, released_key_name(name, time)).value_or(0);
}

Timestamp TaskTime::Node::held() const {
  const detail::Hold own = hold ? hold() : detail::Hold{};
  Timestamp earliest = own.is_empty ? end_of_time : own.from;
  for (const InputTime* input : inputs) earliest = std::min(earliest, input != nullptr ? input->held() : end_of_time);
  return earliest;
}

Timestamp TaskTime::Node::limit() const {
  if (hold) return held();
  Timestamp earliest = end_of_time;
  for (const InputTime* input : inputs) earliest = std::min(earliest, input != nullptr ? input->limit() : end_of_time);
  return earliest;
}

// As if a record with that time had come, so it does not matter to which partition another key's record went. An
// input from outside passes nothing on by itself: a filter may leave only records that are far behind its others.
Timestamp TaskTime::Node::passed_to_it() const {
  Timestamp passed = no_timestamp;
  for (const InputTime* input : inputs) {
    if (input != nullptr) passed = std::max(passed, std::min(input->passed(), task.outside_backlog_));
  }
  for (const Node* parent : parents) passed = std::max(passed, parent->passed_on);
  return passed;
}

TaskTime::TaskTime(const Plan& plan, const Subtopology& subtopology, const PartitionGroup& group,
                   TimestampCeiling& ceiling, const Timestamp& wall_clock_time)
    : plan_(plan), subtopology_(subtopology), group_(group), ceiling_(ceiling), wall_clock_time_(wall_clock_time) {
  for (const detail::NodeSpec& spec : subtopology.nodes) {
    Node& node = nodes_.emplace_back(*this, spec);
    for (const std::string& parent : spec.parents) node.parents.push_back(by_name_.at(parent));
    by_name_[spec.name] = &node;
  }
}

void TaskTime::load(CommittedTimes committed, const ProcessorMetadata& metadata) {
  committed_ = std::move(committed);
  metadata_ = &metadata;
  highest_timestamp_ = committed_.highest_timestamp();
  if (!subtopology_.has_task_clock) return;
  task_clock_ = &clock_named(std::string(task_clock_name));
  if (committed_.is_out_of_date()) task_clock_->time.raise_to(highest_timestamp_);
  for (const Node& node : nodes_) {
    if (node.spec.kind != detail::NodeKind::source) continue;
    task_clock_->users.push_back(&node);
    task_clock_->limiters.push_back({&node});
  }
}

TaskTime::Clock& TaskTime::clock_named(const std::string& name) {
  const Timestamp time = committed_.find(TimeFact::clock, name).value_or(no_timestamp);
  return clocks_.try_emplace(name, *this, time, committed_.find(TimeFact::seen, name).value_or(time)).first->second;
}

detail::OperatorClock* TaskTime::clock_of_sink(const detail::NodeSpec& sink) {
  if (sink.topics.empty() || plan_.find_feed(sink.topics.front()) == nullptr) return nullptr;
  Node& node = *by_name_.at(sink.name);
  detail::OperatorClock& clock = node.use_clock({.name = sink_clock_name(sink.topics.front())});
  node.clock->is_of_sink = true;
  return &clock;
}

Timestamp TaskTime::time_of_inputs(const Node& node) const {
  Timestamp time = no_timestamp;
  walk_up<Node>({&node}, [&](const Node& above) {
    for (const auto& input : std::views::values(group_.inputs())) {
      if (input.source == above.spec.name) time = std::max(time, input.queue.partition_time());
    }
    return true;
  });
  return time;
}

void TaskTime::on_inputs_changed() {
  for (Node& node : nodes_) node.inputs.clear();
  for (const auto& input : std::views::values(group_.inputs())) {
    by_name_.at(input.source)->inputs.push_back(input.time ? &*input.time : nullptr);
  }
}

void TaskTime::connect() {
  if (clocks_.empty()) return;
  for (Node& node : nodes_) find_limiters(node);
  for (Clock& clock : std::views::values(clocks_)) {
    for (const Node* user : clock.users) {
      clock.limiters.insert(clock.limiters.end(), user->limiters.begin(), user->limiters.end());
    }
    if (!clock.limiters.empty()) {
      clock.time.set_limit([this, &clock](Timestamp seen) { return limit_by(clock.limiters, seen); });
    }
    if (clock.kind == ClockKind::closes_windows) lead_windows(clock);
  }
}

void TaskTime::find_limiters(Node& node) const {
  const auto add = [&](Node::Limiter limiter) {
    const auto known = std::ranges::find(node.limiters, limiter.node, &Node::Limiter::node);
    if (known == node.limiters.end()) return node.limiters.push_back(limiter);
    known->is_behind_custom = known->is_behind_custom && limiter.is_behind_custom;
  };
  for (const Node* parent : node.parents) {
    const bool is_custom = parent->spec.role == detail::Role::custom;
    for (const Node::Limiter& above : parent->limiters) add({above.node, above.is_behind_custom || is_custom});
    // A pattern may come to match a feed.
    const auto is_fed = [&](const std::string& topic) { return plan_.find_feed(topic) != nullptr; };
    const bool may_lag = parent->spec.kind == detail::NodeKind::source && !plan_.feeds.empty() &&
                         (!parent->spec.pattern.empty() || std::ranges::any_of(parent->spec.topics, is_fed));
    if (may_lag || parent->hold) add({parent});
  }
}

void TaskTime::lead_windows(Clock& clock) const {
  walk_up(clock.users, [&](const Node& node) {
    if (node.clock == nullptr || node.clock->kind != ClockKind::windows) return true;
    clock.time.lead(node.clock->time);
    return false;
  });
}

Timestamp TaskTime::limit_by(const std::vector<Node::Limiter>& limiters, Timestamp seen) const {
  // Where a processor moves timestamps forward, limits from before it move as far.
  const std::int64_t shift = std::max<std::int64_t>(seen - std::max<Timestamp>(highest_timestamp_, 0), 0);
  Timestamp earliest = end_of_time;
  for (const auto& [node, is_behind_custom] : limiters) {
    const Timestamp limit = node->limit();
    earliest = std::min(earliest, is_behind_custom && limit >= 0 ? detail::time_after(limit, shift) : limit);
  }
  return earliest;
}

TaskTime::Advance TaskTime::advance() {
  Advance advance;
  if (clocks_.empty()) return advance;
  if (!loading_.empty()) load_slice();
  if (!loading_.empty()) return advance;
  outside_backlog_ = group_.earliest_from_outside();
  for (bool again = true; again;) {
    again = false;
    for (Node& node : nodes_) again |= advance_node(node, advance);
    // Another round would be another slice.
    if (unfinished_ != nullptr) break;
  }
  if (task_clock_ != nullptr) {
    Timestamp passed = no_timestamp;
    for (const Node* source : task_clock_->users) passed = std::max(passed, source->passed_on);
    advance.has_moved |= task_clock_->time.catch_up(passed);
  }
  return advance;
}

void TaskTime::load_slice() {
  Node& node = *loading_.back();
  const auto may_have_seen = node.load();
  if (!may_have_seen) return;
  loading_.pop_back();
  if (committed_.is_out_of_date()) node.clock->time.raise_to(std::min(time_of_inputs(node), *may_have_seen));
}

/// Returns whether an earlier node may now have more to do.
bool TaskTime::advance_node(Node& node, Advance& advance) {
  Timestamp passed = node.passed_to_it();
  bool concerns_others = false;
  if (Clock* clock = node.clock) {
    if (clock->time.catch_up(passed)) {
      advance.has_moved = true;
      concerns_others = clock->users.size() > 1 || clock->kind == ClockKind::closes_windows;
    }
    if (node.release && (unfinished_ == nullptr || unfinished_ == &node)) {
      const bool has_kept_others_waiting = std::exchange(unfinished_, nullptr) != nullptr;
      advance.has_released |= node.release();
      concerns_others |= has_kept_others_waiting && unfinished_ == nullptr;
    }
    passed = clock->time.time();
  }
  if (node.hold) passed = std::min(passed, node.hold().from);
  const bool gives_any_time = node.spec.role == detail::Role::custom || node.spec.role == detail::Role::late_records;
  node.passed_on = gives_any_time ? no_timestamp : passed;
  return concerns_others;
}

bool TaskTime::would_idle(const detail::CaughtUp& caught_up) const {
  return std::ranges::any_of(clocks_, [&](const auto& entry) { return entry.second.time.would_idle(caught_up); });
}

bool TaskTime::idle(const detail::CaughtUp& caught_up) {
  bool has_moved = false;
  for (Clock& clock : std::views::values(clocks_)) {
    if (clock.time.would_idle(caught_up)) has_moved |= clock.time.idle(caught_up, earliest_held(clock.limiters));
  }
  return has_moved;
}

Timestamp TaskTime::expiry_limit(const detail::StoreSpec& store) const {
  const auto found = clocks_.find(store.clock);
  if (found == clocks_.end()) return no_timestamp;
  const Clock& clock = found->second;
  Timestamp limit = detail::time_before(clock.time.time(), store.expiry_delay);
  for (const Node& node : nodes_) {
    if (node.clock == &clock) {
      // The rows that it has yet to forward.
      const std::int64_t lifetime = std::max<std::int64_t>(store.layout.retention, 1) - 1;
      limit = std::min(limit, detail::time_after(node.held(), lifetime));
    } else if (node.spec.role != detail::Role::clocked && std::ranges::count(node.spec.stores, store.name) > 0) {
      // The rows that the records on their way to it will look up.
      limit = std::min(limit, detail::time_before(limit_by(node.limiters, no_timestamp), store.expiry_delay));
    }
  }
  return limit;
}

void TaskTime::resume_from(const detail::StoreSpec& store, Timestamp time) {
  if (const auto found = clocks_.find(store.clock); found != clocks_.end()) found->second.time.raise_to(time);
}

void TaskTime::recover(const detail::StoreSpec& store, Timestamp seen) {
  const auto found = clocks_.find(store.clock);
  if (found == clocks_.end() || seen <= found->second.time.seen()) return;
  if (ceiling_.admits(seen)) highest_timestamp_ = std::max(highest_timestamp_, seen);
  found->second.time.observe(seen);
  for (const Node* user : found->second.users) {
    if (user->skip_due) user->skip_due();
  }
}

void TaskTime::save(ProcessorMetadata& facts) const {
  if (clocks_.empty()) return;
  // A clock that was out of date stays so until its operator has read its state.
  if (loading_.empty() || !committed_.is_out_of_date()) facts[time_key(TimeFact::stamp)] = highest_timestamp_;
  for (const auto& [name, clock] : clocks_) {
    facts[time_key(TimeFact::clock, name)] = clock.time.time();
    if (clock.time.seen() > clock.time.time()) facts[time_key(TimeFact::seen, name)] = clock.time.seen();
    if (const auto place = clock.place ? clock.place() : detail::ReleasePlace{}; place.rows > 0) {
      facts[time_key(TimeFact::released, released_key_name(name, place.time))] = place.rows;
    }
    if (!clock.is_of_sink) continue;
    Timestamp held = end_of_time;
    for (const Node::Limiter& limiter : clock.limiters) {
      if (limiter.node->hold) held = std::min(held, limiter.node->held());
    }
    if (held != end_of_time) facts[time_key(TimeFact::held, name)] = held;
  }
  for (const PlannedStore& planned : subtopology_.stores) {
    const detail::StoreSpec& store = planned.spec;
    const auto clock = clocks_.find(store.clock);
    if (clock == clocks_.end()) continue;
    const Timestamp limit = expiry_limit(store);
    if (limit < detail::time_before(clock->second.time.time(), store.expiry_delay)) {
      facts[time_key(TimeFact::kept, store.name)] = limit;
    }
  }
}

}  // namespace weir::streams
