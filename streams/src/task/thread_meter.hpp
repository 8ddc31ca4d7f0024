#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "client/src/host/host.hpp"
#include "client/src/metrics/latencies.hpp"

namespace weir::streams {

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

/// Counts for one stream thread, without locks or atomics.
class ThreadMeter {
 public:
  explicit ThreadMeter(ThreadFigures inherited) : figures_(std::move(inherited)) {}

  void on_processed(std::size_t records) { figures_.records += records; }
  void on_commit(client::Time start) { figures_.commits.add(client::host().now() - start); }
  void on_failed_commit() { ++figures_.failed_commits; }
  void on_rollback() { ++figures_.rollbacks; }
  /// Takes over what a task's nodes have counted. A task calls it as it ends.
  void collect(const TaskContext& task);

  const ThreadFigures& figures() const { return figures_; }

 private:
  ThreadFigures figures_;
};

}  // namespace weir::streams
