#pragma once

#include <memory>
#include <set>

#include "streams/src/group/task_plan.hpp"

namespace weir::streams {

struct StoredContext;
struct Survey;

/// Holds the cluster and the topology against the application's record, for the group's leader. A rebalance calls the
/// first four methods in their order, and ends at the first failure.
class Audit {
 public:
  /// `context` must outlive it.
  explicit Audit(StoredContext& context);
  ~Audit();

  /// Reads the record, and looks up all topics at once. `matches` has those that patterns may stand for.
  Result<void> begin(const PartitionCounts& matches);
  /// Repartition topics keep their size when inputs grow, but inputs that lead straight to stores must not grow.
  Result<void> fit_sizes(TopologyLayout& layout);
  /// Refuses what would lose or repeat data, and chooses the replication factor of the topics to create.
  Result<void> check(TaskPlan& plan, const std::set<TaskId>& running);
  /// Once the internal topics exist, writes the record if that has changed. A crash before this loses nothing: the next
  /// leader adopts the topics that the record lacks.
  Result<void> conclude();

  /// Whether the application had a record when the rebalance began.
  bool has_record() const;
  /// The tasks whose state is only on an instance's disk.
  std::set<TaskId> unfilled_tasks() const;

 private:
  StoredContext& context_;
  std::unique_ptr<Survey> survey_;
  bool has_warned_ = false;
};

}  // namespace weir::streams
