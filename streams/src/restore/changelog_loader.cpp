#include "streams/src/restore/changelog_loader.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "streams/src/base/failure.hpp"

namespace weir::streams {
namespace {

using Milestone = RestoreProgress::Stage;

constexpr client::Millis log_interval{10'000};

}  // namespace

bool means_place_lost(const Error& error) {
  return error.code() == ErrorCode::offset_out_of_range || error.code() == ErrorCode::log_truncated;
}

ChangelogLoader::ChangelogLoader(std::unique_ptr<RestoreConsumer> consumer, ChangelogHistory& history,
                                 std::function<Timestamp()> wall_clock, client::Logger log, Listener listener)
    : consumer_(std::move(consumer)),
      history_(history),
      wall_clock_(std::move(wall_clock)),
      log_(std::move(log)),
      listener_(std::move(listener)) {}

std::map<TopicPartition, Result<ChangelogBounds>> ChangelogLoader::look_up(const Partitions& partitions,
                                                                           const Wait& wait) {
  const Timestamp time = wall_time();
  auto answers = look_up_changelogs(*consumer_, partitions, wait);
  std::map<std::string, Result<void>> refreshed;
  for (auto& [partition, bounds] : answers) {
    if (!bounds) continue;
    bounds->time = time;
    const std::string& topic = partition.topic;
    if (!refreshed.contains(topic)) refreshed.emplace(topic, retentions_.refresh(*consumer_, topic, wait));
    if (!refreshed.at(topic)) bounds = refreshed.at(topic).error();
  }
  return answers;
}

Result<std::vector<ChangelogBounds>> ChangelogLoader::look_up(const std::string& topic, const Wait& wait) {
  const Timestamp time = wall_time();
  auto partitions = look_up_topic(*consumer_, topic, wait);
  if (!partitions) return partitions;
  if (auto refreshed = retentions_.refresh(*consumer_, topic, wait); !refreshed) return refreshed.error();
  for (ChangelogBounds& bounds : *partitions) bounds.time = time;
  return partitions;
}

const RestoreProgress& ChangelogLoader::begin(const Load& load) {
  const ChangelogBounds& bounds = load.bounds;
  Reading& reading = readings_[load.partition];
  reading = {.progress = {.task = load.task,
                          .store = load.store,
                          .changelog = load.partition,
                          .start_offset = load.offset,
                          .offset = load.offset,
                          .end_offset = bounds.end},
             .is_awaited = load.is_awaited,
             .logged_at = bounds.time};
  in_step_.erase(load.partition);
  if (load.holds == Holds::nothing) {
    history_.note_empty(load.partition, bounds.time);
    reading.guard.emplace(history_, bounds.time, load.offset);
  } else if (load.holds == Holds::earlier_records) {
    reading.guard.emplace(history_, bounds.time, std::nullopt);
  }
  history_.note_end(load.partition, bounds.end, bounds.time);

  if (load.is_awaited) report(reading.progress, Milestone::started);
  if (reading.is_loading()) {
    log_.info("store {} restores {} from offset {} to {}", load.store, to_string(load.partition), load.offset,
              bounds.end);
  } else if (load.is_awaited) {
    report(reading.progress, Milestone::finished);
  }
  return reading.progress;
}

void ChangelogLoader::end(const TopicPartition& partition) {
  const auto ended = readings_.extract(partition);
  if (ended && ended.mapped().is_loading()) report(ended.mapped().progress, Milestone::suspended);
}

void ChangelogLoader::end_all() {
  while (!readings_.empty()) end(readings_.begin()->first);
}

bool ChangelogLoader::is_loading() const {
  return std::ranges::any_of(readings_, [](const auto& entry) { return entry.second.is_loading(); });
}

Result<void> ChangelogLoader::assign(const Partitions& partitions) {
  const auto is_in_step = [this](const TopicPartition& partition) { return in_step_.contains(partition); };
  if (partitions == assigned_ && std::ranges::all_of(partitions, is_in_step)) return {};
  if (auto assigned = consumer_->assign(partitions); !assigned) return assigned;
  for (const TopicPartition& partition : partitions) {
    if (is_in_step(partition)) continue;
    if (auto sought = consumer_->seek(partition, readings_.at(partition).progress.offset); !sought) return sought;
  }
  in_step_ = {partitions.begin(), partitions.end()};
  assigned_ = partitions;
  return {};
}

Result<ChangelogLoader::Batch> ChangelogLoader::read(const Wait& wait) {
  auto fetched = consumer_->poll(wait);
  const Timestamp now = wall_time();
  log_progress(now);
  if (!fetched) {
    if (wait.stop().stop_requested()) return Batch{};
    const Error& error = fetched.error();
    const TopicPartition partition{error.topic().value_or(""), error.partition().value_or(-1)};
    if (!means_place_lost(error) || !readings_.contains(partition)) return error;
    return Batch{.lost = {{partition, error}}};
  }
  Batch batch{std::move(*fetched)};
  for (const PartitionRecords& run : batch.fetched.partitions) {
    Reading& reading = readings_.at(run.partition);
    const client::Millis retention = retentions_.of(run.partition.topic);
    if (reading.guard && reading.guard->may_miss_deletes(reading.progress.offset, run, retention, now)) {
      batch.lost.push_back(
          {run.partition, Error(ErrorCode::log_truncated, missed_deletes(run.partition, retention)), true});
    } else {
      batch.runs.push_back(run);
    }
  }
  return batch;
}

void ChangelogLoader::advance(const PartitionRecords& run, std::int64_t records) {
  Reading& reading = readings_.at(run.partition);
  RestoreProgress& progress = reading.progress;
  const bool was_loading = reading.is_loading();
  // The position, not the last record: a changelog may end in transaction markers or a compacted gap.
  progress.offset = run.next_offset;
  progress.records += records;
  if (!was_loading) return;
  if (!run.records.empty()) report(progress, Milestone::batch);
  if (is_behind(progress)) return;
  log_.info("store {} has restored {} records of {}", progress.store, progress.records, to_string(run.partition));
  report(progress, Milestone::finished);
}

void ChangelogLoader::log_progress(Timestamp now) {
  for (auto& [partition, reading] : readings_) {
    if (!reading.is_loading() || std::chrono::abs(client::Millis{now - reading.logged_at}) < log_interval) continue;
    reading.logged_at = now;
    log_.info("store {} has restored {} up to offset {} of {}", reading.progress.store, to_string(partition),
              reading.progress.offset, reading.progress.end_offset);
  }
}

void ChangelogLoader::report(RestoreProgress& progress, Milestone stage) const {
  progress.stage = stage;
  try {
    if (listener_) listener_(progress);
  } catch (...) {
    log_.error("the listener for restore progress failed: {}", current_error().message());
  }
}

}  // namespace weir::streams
