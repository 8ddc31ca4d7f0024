#include "consumer/src/subscription_state.hpp"

#include <algorithm>
#include <utility>

namespace weir::consumer {

bool SubscriptionState::is_subscribed_to(const std::string& topic) const {
  return std::ranges::binary_search(topics_, topic);
}

bool SubscriptionState::subscribe(std::vector<std::string> topics) {
  std::ranges::sort(topics);
  topics.erase(std::unique(topics.begin(), topics.end()), topics.end());
  if (topics == topics_) return false;
  topics_ = std::move(topics);
  topics_have_changed_ = true;
  return true;
}

bool SubscriptionState::set_pattern(std::optional<TopicPattern> pattern) {
  if (pattern == pattern_) return false;
  pattern_ = std::move(pattern);
  topics_have_changed_ = true;
  return true;
}

std::vector<TopicPartition> SubscriptionState::assignment() const {
  std::vector<TopicPartition> names;
  names.reserve(partitions_.size());
  for (const auto& [name, partition] : partitions_) names.push_back(name);
  return names;
}

AssignedPartition* SubscriptionState::find(const TopicPartition& partition) {
  const auto found = partitions_.find(partition);
  return found == partitions_.end() ? nullptr : &found->second;
}

std::vector<TopicPartition> SubscriptionState::add(std::span<const TopicPartition> partitions) {
  std::vector<TopicPartition> added;
  for (const TopicPartition& name : partitions) {
    if (partitions_.contains(name)) continue;
    partitions_[name] = {.name = std::make_shared<const TopicPartition>(name), .run = ++last_run_};
    added.push_back(name);
    topics_have_changed_ = has_new_lookups_ = true;
  }
  return added;
}

void SubscriptionState::remove(std::span<const TopicPartition> partitions) {
  for (const TopicPartition& name : partitions) {
    partitions_.erase(name);
    errors_.forget(name);
    changed_.insert(name);
    topics_have_changed_ = true;
  }
}

void SubscriptionState::seek(AssignedPartition& partition, const FetchPosition& position) {
  partition.position = position;
  partition.is_obsolete = false;
  partition.reset.reset();
  partition.sought.reset();
  partition.committed_by_hand = std::min(partition.committed_by_hand, position.offset);
  errors_.forget(*partition.name);
  start_run(partition);
}

void SubscriptionState::request_reset(AssignedPartition& partition, OffsetReset reset, ResetCause cause) {
  partition.position.reset();
  partition.end_offset.reset();
  partition.listed_end = 0;
  partition.reset = reset;
  partition.reset_cause = cause;
  partition.lookup_at = {};
  has_new_lookups_ = true;
  errors_.forget(*partition.name);
  start_run(partition);
}

void SubscriptionState::refetch(AssignedPartition& partition, bool after_error) {
  start_run(partition);
  partition.after_error = after_error;
}

void SubscriptionState::set_paused(AssignedPartition& partition, bool paused) {
  if (std::exchange(partition.paused, paused) != paused) changed_.insert(*partition.name);
}

void SubscriptionState::start_revoking(AssignedPartition& partition) {
  partition.is_revoking = true;
  changed_.insert(*partition.name);
}

Offsets SubscriptionState::positions() const {
  Offsets offsets;
  for (const auto& [name, partition] : partitions_) {
    if (partition.position && !partition.is_obsolete)
      offsets[name] = {partition.position->offset, partition.position->leader_epoch};
  }
  return offsets;
}

TopicIds SubscriptionState::topic_ids(const Offsets& offsets) const {
  TopicIds ids;
  for (const auto& [name, offset] : offsets) {
    const auto found = partitions_.find(name);
    if (found == partitions_.end() || !found->second.position) continue;
    if (const Uuid& id = found->second.position->topic_id; !id.is_zero()) ids[name.topic] = id;
  }
  return ids;
}

std::optional<std::set<std::string>> SubscriptionState::take_changed_topics() {
  if (!std::exchange(topics_have_changed_, false)) return std::nullopt;
  std::set<std::string> topics(topics_.begin(), topics_.end());
  for (const auto& [name, partition] : partitions_) topics.insert(name.topic);
  return topics;
}

void SubscriptionState::take_changed_targets(std::vector<FetchTarget>& targets) {
  for (const TopicPartition& name : changed_) {
    if (const AssignedPartition* partition = find(name)) {
      targets.push_back({name, partition->run, partition->position, partition->is_held_back(), partition->after_error});
    } else {
      targets.push_back({name});
    }
  }
  changed_.clear();
}

void SubscriptionState::start_run(AssignedPartition& partition) {
  partition.run = ++last_run_;
  partition.after_error = false;
  changed_.insert(*partition.name);
}

}  // namespace weir::consumer
