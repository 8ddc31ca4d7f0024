#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "streams/src/instance/global_thread.hpp"
#include "streams/src/instance/task_manager.hpp"
#include "streams/src/testing/input_order.hpp"
#include "streams/src/testing/memory_cluster.hpp"

namespace weir::streams {

/// One run of an application in a TestDriver, from its start with no local state to its end. It stands in for the
/// stream thread and the group. Failures are thrown, and after one it may only be destroyed.
class DrivenInstance {
 public:
  /// Loads the global stores. The arguments must outlive it.
  DrivenInstance(const Config& config, const Plan& plan, MemoryCluster& cluster, bool commit_each_record);
  /// Discards what is uncommitted.
  ~DrivenInstance();

  /// Restores and starts the tasks that are new, and gives the others their new partitions.
  void assign(const std::vector<TaskInfo>& tasks);

  /// Processes all that the tasks' partitions hold, and whatever that adds to them.
  void process();
  /// Fires what is due, and then processes.
  void punctuate();
  /// Commits and processes in turn, until a commit leaves nothing to process.
  void commit();
  /// Closes the processors and commits.
  void close();

  struct LeftOut {
    std::uint64_t dropped = 0;
    std::uint64_t late = 0;
  };
  LeftOut left_out() const;

  /// For when records of paused partitions have been released.
  void on_released();

  /// Null if there is no such store for that partition.
  detail::TypedStore* find_store(std::string_view name, std::int32_t partition) const;

 private:
  void queue_new_records();
  void queue(const TopicPartition& partition, std::int64_t end);
  std::int64_t lag_of(const TopicPartition& partition) const;
  /// Returns whether it processed any record.
  bool work();
  bool let_time_catch_up();
  void commit_if_due();

  MemoryCluster& cluster_;
  bool commit_each_record_;
  bool has_feeds_;

  // Each of these refers to those before it.
  client::Logger log_;
  std::unique_ptr<Environment> environment_;
  StateRegistry registry_;
  Restorer restorer_;
  GlobalStores globals_;
  InstanceServices services_;
  /// Null if there are no global stores.
  std::unique_ptr<GlobalThread> global_thread_;
  std::unique_ptr<InputConsumer> consumer_;
  RecordCollector collector_;
  ErrorPolicy errors_;
  TaskManager tasks_;

  /// Of each assigned partition, the first record that is not yet in `order_`.
  PartitionOffsets positions_;
  /// The first that the tasks have not been given.
  PartitionOffsets given_;
  /// Whether the test has ever paused a partition in this run.
  bool has_backlogs_ = false;
  /// How much of the cluster's history has been looked at.
  std::size_t seen_ = 0;
  InputOrder order_;
};

}  // namespace weir::streams
