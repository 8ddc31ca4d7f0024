#pragma once

#include <optional>
#include <vector>

#include "streams/src/state/task_state.hpp"
#include "streams/src/task/time/changelog_expiry.hpp"
#include "streams/src/task/time/task_time.hpp"

namespace weir::streams {

/// Expires a running task's window and session stores, and their changelogs, as far as its commits allow.
class StoreExpiry {
 public:
  /// For when the task's clocks are there. `time`, `subtopology` and the stores must outlive this.
  void open(TaskTime& time, const Subtopology& subtopology, std::int32_t partition, TaskState& state,
            const CommittedTimes& committed, const Config& config);

  /// Notes how far the clocks are, as a commit begins. They may go on before it ends, and be rolled back to here.
  void seal();
  /// For after the stores have taken in that commit. Returns the offsets before which their changelogs may be deleted.
  PartitionOffsets on_commit();
  /// The facts may be left out, at the price of longer changelogs.
  void save(ProcessorMetadata& facts) const;

 private:
  struct Store {
    const detail::StoreSpec& spec;
    CommittedStore& bytes;
    TopicPartition changelog;
    std::optional<ChangelogExpiry> changelog_expiry{};
    Timestamp sealed_limit = no_timestamp;
  };

  const TaskTime* time_ = nullptr;
  std::vector<Store> stores_;
};

}  // namespace weir::streams
