#include "streams/src/restore/changelog_inspector.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "streams/src/base/lost_changelog.hpp"

namespace weir::streams {
namespace {

/// Short, since nothing is restored meanwhile and the next try will do as well.
constexpr client::Millis inspection_timeout{1'000};
constexpr client::Millis second_look_delay{2'000};

bool is_meant_to_expire(const detail::StoreSpec& store) {
  if (store.layout.kind != detail::StoreKind::key_value) return true;
  const auto policy = store.changelog_configs.find("cleanup.policy");
  return policy != store.changelog_configs.end() && policy->second.find("delete") != std::string::npos;
}

}  // namespace

ChangelogInspector::ChangelogInspector(ChangelogLoader& loader, const Plan* plan, const Config* config,
                                       std::string directory, client::Logger log)
    : loader_(loader), config_(config), log_(std::move(log)) {
  if (plan == nullptr) return;
  policy_ = {config->refill_changelogs, std::move(directory)};
  tasks_.emplace(plan->layout());
  std::int32_t number = 0;
  for (const Subtopology& subtopology : plan->subtopologies) {
    for (const PlannedStore& store : subtopology.stores) {
      if (!store.changelog.empty()) owners_[store.changelog] = {number, &store.spec};
    }
    ++number;
  }
}

std::map<TopicPartition, Result<ChangelogInspector::Finding>> ChangelogInspector::look_up(const Partitions& partitions,
                                                                                          const Wait& wait) {
  const auto progress = read_progress(wait);
  if (progress) return look_up(partitions, *progress, wait);
  std::map<TopicPartition, Result<Finding>> failures;
  for (const TopicPartition& partition : partitions) failures.emplace(partition, progress.error());
  return failures;
}

Result<ChangelogInspector::Progress> ChangelogInspector::read_progress(const Wait& wait) {
  Progress progress;
  if (!tasks_) return progress;
  // Without that setting, the group's leader starts no task while there are any. First, since a task commits its
  // refill before it has the record changed.
  if (policy_.refill_changelogs) {
    const auto unfilled = loader_.consumer().unfilled_changelogs(wait);
    if (!unfilled) return unfilled.error();
    for (const auto& [topic, partition] : *unfilled) {
      if (owners_.contains(topic)) progress[{owners_.at(topic).subtopology, partition}].is_unfilled = true;
    }
  }
  const auto offsets = loader_.consumer().group_offsets(config_->application_id, wait);
  if (!offsets) return offsets.error();
  for (const auto& [partition, committed] : *offsets) {
    if (const auto task = tasks_->task_of(partition)) progress[*task].add(committed);
  }
  return progress;
}

std::map<TopicPartition, Result<ChangelogInspector::Finding>> ChangelogInspector::look_up(const Partitions& partitions,
                                                                                          const Progress& progress,
                                                                                          const Wait& wait) {
  std::map<TopicPartition, Result<Finding>> findings;
  for (const auto& [partition, bounds] : loader_.look_up(partitions, wait)) {
    if (!bounds) {
      findings.emplace(partition, bounds.error());
      continue;
    }
    Finding finding{.facts = {partition, *bounds}};
    if (const auto owner = owners_.find(partition.topic); owner != owners_.end()) {
      finding.store = owner->second.store;
      finding.facts.expires = is_meant_to_expire(*finding.store);
      const auto committed = progress.find({owner->second.subtopology, partition.partition});
      if (committed != progress.end()) finding.facts.progress = committed->second;
    }
    findings.emplace(partition, std::move(finding));
  }
  return findings;
}

void ChangelogInspector::watch(const Finding& finding) {
  const auto& [topic, partition] = finding.facts.partition;
  Watched& watched = watched_[topic];
  watched.id = finding.facts.bounds.identity.topic_id;
  watched.partitions.insert(partition);
}

void ChangelogInspector::forget(const TopicPartition& partition) {
  loader_.history().forget(partition);
  const auto watched = watched_.find(partition.topic);
  if (watched == watched_.end()) return;
  watched->second.partitions.erase(partition.partition);
  if (watched->second.partitions.empty()) watched_.erase(watched);
}

void ChangelogInspector::survey(client::Time now, const std::stop_token& stop) {
  if (!last_survey_) last_survey_ = now;
  const bool is_unsure = std::ranges::any_of(watched_, [](const auto& entry) { return entry.second.was_missed; });
  if (now - *last_survey_ < (is_unsure ? second_look_delay : loader_.retentions().survey_interval())) return;
  last_survey_ = now;
  for (auto& [topic, watched] : watched_) {
    const auto surveyed = survey(topic, watched, {inspection_timeout, stop});
    if (surveyed) continue;
    log_.debug("cannot look up changelog {}: {}", topic, surveyed.error().message());
    if (surveyed.error().code() == ErrorCode::timed_out || stop.stop_requested()) return;
  }
}

Result<void> ChangelogInspector::survey(const std::string& topic, Watched& watched, const Wait& wait) {
  const auto description = loader_.consumer().describe(topic, wait);
  if (!description && description.error().code() != ErrorCode::unknown_topic_or_partition) return description.error();
  if (!description || !other_origin({.topic_id = watched.id}, {.topic_id = description->id}).empty()) {
    // A task that may refill the changelog does so when it next writes.
    if (policy_.refill_changelogs || !std::exchange(watched.was_missed, true)) return {};
    throw Exception(changelog_lost({topic, *watched.partitions.begin()},
                                   description ? "was deleted and created again" : "was deleted"));
  }
  watched.was_missed = false;

  const auto& leaders = description->leaders;
  Partitions led;
  for (const std::int32_t partition : watched.partitions) {
    if (partition >= std::ssize(leaders) || leaders[partition] >= 0) led.push_back({topic, partition});
  }
  const Timestamp time = loader_.wall_time();
  const auto ends = loader_.consumer().end_offsets(led, wait);
  if (!ends) return ends.error();
  for (const auto& [partition, end] : *ends) loader_.history().note_end(partition, end, time);
  return loader_.retentions().refresh(loader_.consumer(), topic, wait);
}

bool ChangelogInspector::may_erase(TaskId task, const std::map<std::string, LocalCopy>& copies,
                                   const std::stop_token& stop) {
  Partitions changelogs;
  for (const auto& [topic, owner] : owners_) {
    if (owner.subtopology == task.subtopology) changelogs.push_back({topic, task.partition});
  }
  if (changelogs.empty()) return true;
  const Wait wait(inspection_timeout, stop);
  const auto progress = read_progress(wait);
  if (!progress) return false;
  const auto findings = look_up(changelogs, *progress, wait);
  if (findings.size() < changelogs.size()) return false;
  for (const auto& [partition, finding] : findings) {
    if (!finding) {
      // The application may have fewer tasks than before it was reset.
      if (finding.error().code() == ErrorCode::unknown_topic_or_partition && !progress->contains(task)) continue;
      return false;
    }
    const auto copy = copies.find(finding->store->name);
    const std::string loss = loss_of(finding->facts, copy == copies.end() ? LocalCopy{} : copy->second, policy_);
    if (loss.empty()) continue;
    log_.warn("the unused state of task {} is kept, since the changelog {} {}", to_string(task), to_string(partition),
              loss);
    return false;
  }
  for (const TopicPartition& partition : changelogs) forget(partition);
  return true;
}

}  // namespace weir::streams
