#pragma once

#include <map>
#include <memory>
#include <optional>

#include "streams/src/restore/changelog_marks.hpp"
#include "streams/src/task/changelog_refill.hpp"

namespace weir::streams {

/// Ties an active task's commits to its changelogs, with marks. Failures are thrown.
class TaskChangelogs {
 public:
  /// `services` must outlive this.
  TaskChangelogs(TaskId task, const ThreadServices& services) : task_(task), services_(services) {}

  /// Call it between the end of the restoration and the task's start, until it returns true. It refills what is lost,
  /// and may replace `restoration` with one that is not done. No transaction may be open.
  bool refill(std::shared_ptr<Restoration>& restoration, const StateLease& state, const Partitions& inputs);
  /// `restoration` is null for a task without changelogs.
  void start(const Restoration* restoration, const Partitions& inputs, const Offsets& committed);

  /// Brings the marks in the metadata up to date, after a flush.
  void mark(ProcessorMetadata& metadata);

 private:
  void start_refill(std::shared_ptr<Restoration>& restoration, const StateLease& state, const Partitions& inputs);

  TaskId task_;
  const ThreadServices& services_;
  std::optional<ChangelogRefill> refill_;
  std::map<TopicPartition, ChangelogMark> marks_;
};

}  // namespace weir::streams
