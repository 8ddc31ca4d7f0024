#include "streams/src/task/partition_group.hpp"

#include <algorithm>
#include <cstddef>
#include <ranges>

namespace weir::streams {
namespace {

bool comes_later(const PartitionGroup::Input* a, const PartitionGroup::Input* b) {
  return std::pair(a->queue.head_timestamp(), a->rank) > std::pair(b->queue.head_timestamp(), b->rank);
}

}  // namespace

void PartitionGroup::add_partition(const TopicPartition& partition, detail::SourceNode& source) {
  const std::string_view name = wiring_of(source).name;
  const detail::NodeSpec& spec = *std::ranges::find(services_.subtopology.nodes, name, &detail::NodeSpec::name);
  // What a repartition topic holds has passed that check before.
  Input input{.queue = {partition, source, spec.repartition ? nullptr : &services_.ceiling}, .source = name};
  input.is_repartition = spec.repartition;
  if (const Feed* feed = services_.plan.find_feed(partition.topic)) input.time.emplace(feed->is_repartition);
  inputs_.emplace(partition, std::move(input));
  apply_rules();
}

void PartitionGroup::remove_partition(const TopicPartition& partition) {
  std::erase_if(heap_, [&](const Input* input) { return input->queue.partition() == partition; });
  inputs_.erase(partition);
  apply_rules();
}

void PartitionGroup::apply_rules() {
  const auto& all_rules = services_.subtopology.source_rules;
  std::size_t number = 0;
  for (Input& input : std::views::values(inputs_)) {
    const auto found = all_rules.find(input.source);
    const SourceRules rules = found != all_rules.end() ? found->second : SourceRules{};
    input.rank = number++ + (rules.fills_table ? 0 : inputs_.size());
    input.may_overtake = rules.may_overtake;
    input.waits.clear();
    for (const auto& [source, is_strict] : rules.waits) {
      for (const Input& other : std::views::values(inputs_)) {
        if (other.source == source && other.time) input.waits.push_back({&other, is_strict});
      }
    }
  }
  std::ranges::make_heap(heap_, comes_later);
}

void PartitionGroup::add(const PartitionRecords& records, const std::shared_ptr<const void>& loan) {
  Input& input = inputs_.at(records.partition);
  const bool was_empty = input.queue.empty();
  input.queue.add(records, loan, services_.memory);
  if (was_empty && !input.queue.empty()) {
    input.idle_deadline.reset();
    heap_.push_back(&input);
    std::ranges::push_heap(heap_, comes_later);
  }
}

void PartitionGroup::regulate(std::size_t most_records) {
  for (auto& [partition, input] : inputs_) {
    const bool is_full = input.queue.size() > most_records || input.queue.bytes() > services_.memory.share();
    if (is_full == input.paused) continue;
    (is_full ? services_.consumer.pause({partition}) : services_.consumer.resume({partition})).value();
    input.paused = is_full;
  }
}

void PartitionGroup::cut_queues() {
  for (auto& [partition, input] : inputs_) {
    const auto position = input.queue.cut_to(services_.memory.share());
    if (position) services_.consumer.seek(partition, *position).value();
  }
}

TakenRecord PartitionGroup::take_among_several() {
  Input& input = *chosen_;
  if (&input == heap_.front()) {
    std::ranges::pop_heap(heap_, comes_later);
    heap_.pop_back();
  } else {
    std::erase(heap_, &input);
    std::ranges::make_heap(heap_, comes_later);
  }
  const TakenRecord record = take_from(input);
  if (!input.queue.empty()) {
    heap_.push_back(&input);
    std::ranges::push_heap(heap_, comes_later);
  }
  return record;
}

Timestamp PartitionGroup::earliest_from_outside() const {
  Timestamp earliest = detail::end_of_time;
  for (const Input& input : std::views::values(inputs_)) {
    if (input.time) continue;
    if (!input.queue.empty()) {
      earliest = std::min(earliest, input.queue.head_timestamp());
    } else if (needs_lags() && input.lag != 0) {
      return no_timestamp;
    }
  }
  return earliest;
}

void PartitionGroup::release() {
  for (Input& input : std::views::values(inputs_)) input.queue.release();
}

void PartitionGroup::update_lags() {
  if (!needs_lags()) {
    complete_rounds_ = begun_rounds_ = wanted_rounds_;
    return;
  }
  bool are_all_known = true;
  for (auto& [partition, input] : inputs_) {
    const auto lag = services_.consumer.current_lag(partition);
    // During a round the last lag goes on serving the records that are covered.
    const bool is_awaited = !lag && is_in_round() && !input.is_repartition;
    are_all_known &= !is_awaited;
    if (!is_awaited) input.lag = lag;
  }
  if (is_in_round() && are_all_known) {
    complete_rounds_ = begun_rounds_;
    for (Input& input : std::views::values(inputs_)) input.covered_until = input.covered_soon_until;
  }
  if (!is_in_round() && wanted_rounds_ > begun_rounds_) begin_round();
}

bool PartitionGroup::awaits_news() const {
  if (!needs_lags()) return has_records();
  if (wanted_rounds_ > complete_rounds_) return true;
  bool awaits_records = false;
  for (const Input& input : std::views::values(inputs_)) {
    if (!input.queue.empty()) continue;
    if (!input.lag) return true;
    awaits_records |= *input.lag > 0;
  }
  return has_records() && !awaits_records;
}

std::int64_t PartitionGroup::request_round() {
  const std::int64_t round = wanted_rounds_ = begun_rounds_ + 1;
  update_lags();
  return round;
}

// The time of a repartition topic is known by other means.
void PartitionGroup::begin_round() {
  Partitions asked;
  for (auto& [partition, input] : inputs_) {
    input.covered_soon_until = input.queue.end_offset() + input.lag.value_or(0);
    if (!input.is_repartition) asked.push_back(partition);
  }
  // A task may hear of a new partition before its consumer does. The next update tries again.
  if (!services_.consumer.refresh_lag(asked)) return;
  ++begun_rounds_;
  update_lags();
}

bool PartitionGroup::may_pass_after_a_round(const Input& input) {
  if (is_in_round()) return false;
  request_round();
  const auto has_nothing_to_come = [](const Input& other) { return !other.queue.empty() || other.lag == 0; };
  return is_covered(input) && std::ranges::all_of(std::views::values(inputs_), has_nothing_to_come);
}

bool PartitionGroup::done_waiting(client::Time now) {
  if (heap_.size() == inputs_.size()) return true;
  bool done = true;
  for (auto& [partition, input] : inputs_) {
    if (!input.queue.empty()) continue;
    if (!input.lag || *input.lag > 0) {
      input.idle_deadline.reset();
      done = false;
      continue;
    }
    if (!input.idle_deadline) input.idle_deadline = client::after(now, max_idle_);
    if (now < *input.idle_deadline) done = false;
  }
  return done;
}

bool PartitionGroup::choose_one_that_need_not_wait() {
  const auto is_free = [this](Input& input) {
    return std::ranges::none_of(input.waits, [&](Wait& wait) { return must_wait(input, wait); });
  };
  if (is_free(*chosen_)) return true;
  chosen_ = nullptr;
  for (Input* input : std::views::drop(heap_, 1)) {
    if (input->may_overtake && (chosen_ == nullptr || comes_later(chosen_, input)) && is_free(*input)) chosen_ = input;
  }
  return chosen_ != nullptr;
}

bool PartitionGroup::must_wait(const Input& input, Wait& wait) const {
  const Input& other = *wait.input;
  const Timestamp timestamp = input.queue.head_timestamp();
  if (!other.queue.empty() && (!wait.is_strict || (other.time->is_ordered() && comes_later(&other, &input)))) {
    return false;
  }
  if (other.time->limit() > timestamp || (!wait.is_strict && other.time->limit() == timestamp)) return false;
  // Time may never get there. But what was written before the other's writers were last caught up has waited enough.
  if (wait.look != 0 && other.time->caught_up_as_of() >= wait.look) {
    wait.free_until = wait.asked_until;
    wait.look = 0;
  }
  if (input.queue.head_offset() < wait.free_until) return false;
  if (wait.look == 0) {
    wait.asked_until = input.queue.end_offset() + input.lag.value_or(0);
    wait.look = services_.request_look();
  }
  return true;
}

}  // namespace weir::streams
