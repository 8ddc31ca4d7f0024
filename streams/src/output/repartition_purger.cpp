#include "streams/src/output/repartition_purger.hpp"

#include <utility>

namespace weir::streams {

RepartitionPurger::RepartitionPurger(const Plan& plan, Environment& environment, client::Logger log)
    : environment_(environment), log_(std::move(log)) {
  for (const SubtopologyLayout& subtopology : plan.layout().subtopologies) {
    for (const RepartitionTopic& topic : subtopology.repartition_sources) topics_.insert(topic.name);
    for (const ChangelogTopic& topic : subtopology.changelogs) has_windows_ |= topic.retention.has_value();
  }
}

void RepartitionPurger::note_committed(const Offsets& offsets) {
  const std::lock_guard lock(mutex_);
  for (const auto& [partition, position] : offsets) {
    if (topics_.contains(partition.topic)) consumed_[partition] = position.offset;
  }
}

void RepartitionPurger::note_expired(const PartitionOffsets& before) {
  const std::lock_guard lock(mutex_);
  for (const auto& [partition, offset] : before) consumed_[partition] = offset;
}

void RepartitionPurger::purge(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const PartitionOffsets before = std::exchange(consumed_, {});
  lock.unlock();
  if (before.empty()) return;
  if (auto deleted = environment_.delete_records(before, stop); !deleted && !stop.stop_requested()) {
    log_.warn("cannot purge the internal topics: {}", deleted.error().message());
  }
}

}  // namespace weir::streams
