#include "streams/src/task/task_changelogs.hpp"

#include <algorithm>
#include <utility>

#include "streams/src/task/stream_task.hpp"

namespace weir::streams {
namespace {

/// A mark takes 36 of the 4,096 bytes that a broker allows. Further stores are judged as those of release 0.1 are.
constexpr std::size_t most_marks = 40;

TaskProgress progress_on(const Partitions& inputs, const Offsets& committed) {
  TaskProgress progress;
  for (const TopicPartition& input : inputs) {
    if (committed.contains(input)) progress.add(committed.at(input));
  }
  return progress;
}

}  // namespace

bool TaskChangelogs::refill(std::shared_ptr<Restoration>& restoration, const StateLease& state,
                            const Partitions& inputs) {
  if (!restoration || !restoration->awaits_refill) return true;
  if (!refill_) start_refill(restoration, state, inputs);
  if (!refill_ || !refill_->advance()) return false;
  refill_.reset();
  restoration->awaits_refill = false;
  return true;
}

void TaskChangelogs::start(const Restoration* restoration, const Partitions& inputs, const Offsets& committed) {
  if (restoration == nullptr) return;
  const TaskProgress progress = progress_on(inputs, committed);
  for (const auto& [partition, changelog] : restoration->changelogs) {
    const ChangelogBounds& bounds = changelog.bounds;
    if (bounds.identity.topic_id.is_zero() || marks_.size() == most_marks) continue;
    ChangelogMark& mark = marks_[partition];
    mark = {tag_of(bounds.identity.topic_id), changelog.store->changelog_offset(),
            changelog.expires ? 0 : bounds.beginning};
    // The store has also read past the markers of transactions, which a copy that stands before them does not lack.
    const auto last = find_mark(progress.marks, partition.topic);
    if (last && last->topic_tag == mark.topic_tag) mark.end = std::min(mark.end, last->end);
  }
}

void TaskChangelogs::start_refill(std::shared_ptr<Restoration>& restoration, const StateLease& state,
                                  const Partitions& inputs) {
  const InstanceServices& instance = services_.instance;
  auto committed = services_.consumer.committed(inputs, instance.stop);
  if (!committed && (committed.error().recovery() == Recovery::retry || instance.stop.stop_requested())) {
    return services_.log.warn("cannot read the committed offsets: {}", committed.error().message());
  }
  Offsets offsets = std::move(committed.value());
  std::erase_if(offsets, [&](const auto& entry) { return std::ranges::count(inputs, entry.first) == 0; });
  const TaskProgress progress = progress_on(inputs, offsets);
  Restorer::Stores stores;
  bool is_outdated = false;
  for (const auto& [partition, changelog] : restoration->changelogs) {
    stores[partition] = changelog.store;
    is_outdated |= changelog.mark != find_mark(progress.marks, partition.topic);
  }
  // Unlike the task, the restorer has not waited for the outcome of the last owner's transaction.
  if (is_outdated) {
    restoration = instance.restorer.restore(task_, state, stores);
    return;
  }
  // On a new cluster there are none yet, and the marks need one to travel with.
  if (offsets.empty()) offsets = services_.consumer.start_offsets(inputs, instance.abort).value();
  refill_.emplace(*restoration, std::move(offsets), services_);
}

void TaskChangelogs::mark(ProcessorMetadata& metadata) {
  ProcessorMetadata current;
  for (auto& [partition, mark] : marks_) {
    mark.end = std::max(mark.end, services_.collector.changelog(partition).delivered_end);
    set_mark(current, partition.topic, mark);
  }
  std::erase_if(metadata, [](const auto& entry) { return is_mark(entry.first); });
  metadata.merge(current);
}

}  // namespace weir::streams
