#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "streams/src/restore/changelog_lookup.hpp"
#include "streams/src/state/cache_budget.hpp"
#include "streams/src/task/processor_graph.hpp"
#include "streams/src/task/task_store.hpp"

namespace weir::streams {

/// Writes one global store from all partitions of its topic. Failures are thrown, and after one it must not commit.
class GlobalTask {
 public:
  /// All of these must outlive the task.
  struct Services {
    const Config& config;
    RecordCollector& collector;
    ErrorPolicy& errors;
    const client::Logger& log;
  };

  GlobalTask(const GlobalGroup& group, CommittedStore& store, std::atomic<std::uint64_t>& version,
             const Services& services);
  GlobalTask(const GlobalTask&) = delete;
  GlobalTask& operator=(const GlobalTask&) = delete;
  /// Closes the processor, and drops what is uncommitted.
  ~GlobalTask();

  TaskId id() const { return context_.id; }
  const std::string& topic() const { return group_.topic; }
  const CommittedStore& store() const { return committed_; }
  /// The next to read, by partition.
  const std::vector<std::int64_t>& offsets() const { return offsets_; }

  /// Empties the store unless it was made from this topic and lies within these bounds, and starts the processor.
  /// Nobody may be reading the store yet. Returns whether the store starts from nothing.
  bool start(const std::vector<ChangelogBounds>& partitions, const Now& now);
  void add_partition(std::int64_t offset) { offsets_.push_back(offset); }

  void process(const PartitionRecords& run, const Now& now);
  void punctuate(const Now& now);
  /// Shows readers all that has been processed.
  void commit();

  /// Has the next `start()` rebuild the store. Until then, readers still see what it holds.
  void forget_offsets() { uncommitted_.commit(std::vector<std::int64_t>()); }

 private:
  bool can_resume(const std::vector<ChangelogBounds>& partitions) const;
  bool load(const RecordView& record);
  const detail::StoreSpec& spec() const { return group_.subtopology.stores.front().spec; }
  bool has_keys_of_today() const;
  void copy(const RecordView& record);
  void forward(const RecordView& record);

  const GlobalGroup& group_;
  Services services_;
  CommittedStore& committed_;
  std::atomic<std::uint64_t>& version_;
  std::vector<std::int64_t> offsets_;
  bool has_work_ = false;

  // Each of these refers to those before it.
  TaskStore uncommitted_;
  detail::CacheBudget no_cache_{0};
  TaskContext context_;
  std::unique_ptr<detail::TypedStore> typed_;
  ProcessorGraph graph_;
  std::unique_ptr<detail::SourceSlot> slot_;

  std::vector<HeaderView> headers_;
  std::string key_;
  std::string value_;
};

}  // namespace weir::streams
