#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/streams/detail/store/table_update.hpp>

#include "streams/src/base/offset_metadata.hpp"
#include "streams/src/output/error_policy.hpp"
#include "streams/src/output/record_collector.hpp"
#include "streams/src/task/global/global_views.hpp"
#include "streams/src/task/punctuation_queue.hpp"
#include "streams/src/task/uncommitted_load.hpp"
#include "streams/src/topology/plan.hpp"

namespace weir::streams {

class TaskTime;

/// What a task shares with its processors.
struct TaskContext {
  std::string application_id{};
  TaskId id{};

  /// Null unless an input record is being processed.
  const RecordView* record = nullptr;
  /// Of the current record or punctuation, and otherwise the wall clock's.
  Timestamp timestamp = no_timestamp;
  Timestamp stream_time = no_timestamp;
  Timestamp wall_clock_time = no_timestamp;

  std::map<std::string, detail::TypedStore*, std::less<>> stores{};
  /// Null in the task that writes a global store.
  const GlobalViews* global_stores = nullptr;
  std::map<std::string, detail::Node*, std::less<>> nodes{};
  PunctuationQueue by_stream_time{};
  PunctuationQueue by_wall_clock{};
  /// Null in the task that writes a global store.
  TaskTime* time = nullptr;

  detail::TableUpdates updates{};
  bool commit_requested = false;
  /// The thread's. Null in the task that writes a global store.
  UncommittedLoad* load = nullptr;
  ProcessorMetadata metadata{};
  bool metadata_changed = false;
};

/// One task's instances of a sub-topology's nodes. What they throw in `init()` passes through; for the rest
/// the error policy decides.
class ProcessorGraph {
 public:
  /// The arguments must outlive the graph.
  ProcessorGraph(const Subtopology& subtopology, TaskContext& task, RecordCollector& collector, ErrorPolicy& errors);
  ProcessorGraph(const ProcessorGraph&) = delete;
  ProcessorGraph& operator=(const ProcessorGraph&) = delete;
  ~ProcessorGraph();

  detail::SourceNode& source_of(const std::string& topic) const;

  void init();
  /// Closes each node that was initialised, even if one throws. It returns the first failure.
  Result<void> close();

 private:
  class NodeHost;

  std::vector<std::unique_ptr<NodeHost>> hosts_;
  std::map<std::string, detail::SourceNode*> sources_;
  std::size_t initialised_ = 0;
};

}  // namespace weir::streams
