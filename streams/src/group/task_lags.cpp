#include "streams/src/group/task_lags.hpp"

#include <algorithm>
#include <vector>

#include "streams/src/ports/group_participant.hpp"

namespace weir::streams {
namespace {

/// For each logged task, the sums over its changelogs.
using TaskRanges = std::map<TaskId, OffsetRange>;

Result<TaskRanges> look_up(const std::vector<TaskInfo>& tasks, const TopologyLayout& layout, TopicAdmin& admin) {
  std::vector<TopicPartition> partitions;
  std::vector<TaskId> writers;
  for (const TaskInfo& task : tasks) {
    const auto subtopology = std::ranges::find(layout.subtopologies, task.id.subtopology, &SubtopologyLayout::id);
    for (const ChangelogTopic& changelog : subtopology->changelogs) {
      partitions.push_back({changelog.name, task.id.partition});
      writers.push_back(task.id);
    }
  }
  TaskRanges sums;
  if (partitions.empty()) return sums;
  const auto ranges = admin.offset_ranges(partitions);
  if (!ranges) return ranges.error();
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    const OffsetRange& range = ranges->at(partitions[i]);
    OffsetRange& sum = sums[writers[i]];
    sum.beginning += range.beginning;
    sum.end += range.end;
  }
  return sums;
}

TaskRanges estimate(const std::vector<TaskInfo>& tasks, const OffsetSums& reported) {
  TaskRanges ranges;
  for (const TaskInfo& task : tasks) {
    if (task.logged) ranges[task.id] = {};
  }
  for (const auto& [process_id, sums] : reported) {
    for (const auto& [task, sum] : sums) {
      const auto range = ranges.find(task);
      if (range != ranges.end() && sum != running_offset_sum) range->second.end = std::max(range->second.end, sum);
    }
  }
  return ranges;
}

}  // namespace

void measure_lags(ApplicationState& state, const OffsetSums& reported, const TopologyLayout& layout, TopicAdmin& admin,
                  const client::Logger& log) {
  auto ranges = look_up(state.tasks, layout, admin);
  if (!ranges) {
    log.warn("cannot look up the changelogs' offsets, so no state moves until a probing rebalance: {}",
             ranges.error().message());
    state.lags_known = false;
    ranges = estimate(state.tasks, reported);
  }
  for (TaskInfo& task : state.tasks) {
    const auto range = ranges->find(task.id);
    if (range != ranges->end()) task.changelog_size = range->second.end - range->second.beginning;
  }
  for (InstanceInfo& instance : state.instances) {
    const auto sums = reported.find(instance.process_id);
    if (sums == reported.end()) continue;
    for (const auto& [task, sum] : sums->second) {
      const auto range = ranges->find(task);
      if (range == ranges->end()) continue;
      const auto [beginning, end] = range->second;
      // State beyond the end comes from a changelog that has since been cut or replaced, and is of no use. What has
      // been purged will not be read by anyone.
      if (sum == running_offset_sum) {
        instance.lags[task] = 0;
      } else if (sum <= end) {
        instance.lags[task] = end - std::max(sum, beginning);
      }
    }
  }
}

void pin_to_copies(ApplicationState& state, const OffsetSums& reported, const std::set<TaskId>& tasks) {
  // Far beyond any real lag, yet safe to add up.
  constexpr std::int64_t out_of_reach = std::int64_t{1} << 44;
  for (TaskInfo& task : state.tasks) {
    if (!tasks.contains(task.id)) continue;
    task.changelog_size = out_of_reach;
    InstanceInfo* keeper = nullptr;
    std::int64_t latest = 0;
    for (InstanceInfo& instance : state.instances) {
      instance.lags.erase(task.id);
      const auto sums = reported.find(instance.process_id);
      if (sums == reported.end() || !sums->second.contains(task.id) || sums->second.at(task.id) <= latest) continue;
      keeper = &instance;
      latest = sums->second.at(task.id);
    }
    if (keeper != nullptr) keeper->lags[task.id] = 0;
  }
}

}  // namespace weir::streams
