#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "client/src/metrics/latencies.hpp"

namespace weir::streams {

class ErrorPolicy;
class InstanceMeter;
class StandbyTasks;
class TaskManager;
struct TaskContext;

/// The metrics of one stream thread. A thread that replaces another goes on from that one's counts.
struct ThreadFigures {
  struct Node {
    std::uint64_t dropped_records = 0;
    std::uint64_t late_records = 0;
  };

  struct Gauges {
    std::size_t running_tasks = 0;
    std::size_t restoring_tasks = 0;
    std::size_t standby_tasks = 0;
    std::size_t buffered_records = 0;
    std::size_t cache_bytes = 0;
    std::size_t uncommitted_bytes = 0;
  };

  std::uint64_t records = 0;
  std::uint64_t skipped_records = 0;
  std::uint64_t dead_letters = 0;
  std::uint64_t cache_hits = 0;
  std::uint64_t cache_misses = 0;
  std::uint64_t failed_commits = 0;
  std::uint64_t rollbacks = 0;
  client::Latencies commits{};
  /// By name, and only those that have counted anything.
  std::map<std::string, Node> nodes{};
  Gauges gauges{};
};

/// Counts for one stream thread, without locks or atomics, and now and then hands the instance a copy.
class ThreadMeter {
 public:
  /// `instance` must outlive this. With null, nothing is published.
  ThreadMeter(InstanceMeter* instance, std::int32_t index);

  void on_processed(std::size_t records) { figures_.records += records; }
  void on_commit(client::Time start) { figures_.commits.add(client::Clock::now() - start); }
  void on_failed_commit() { ++figures_.failed_commits; }
  void on_rollback() { ++figures_.rollbacks; }
  /// Takes over what a task's nodes have counted. A task calls it as it ends.
  void collect(const TaskContext& task);

  bool is_due(client::Time now) const { return now >= next_publication_; }
  void publish(const TaskManager& tasks, const StandbyTasks& standbys, const ErrorPolicy& errors, client::Time now);

 private:
  InstanceMeter* instance_;
  std::int32_t index_;
  const ThreadFigures inherited_;
  ThreadFigures figures_;
  client::Time next_publication_{};
};

}  // namespace weir::streams
