#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <weir/result.hpp>
#include <weir/streams/topology.hpp>

#include "streams/src/topology/source_topics.hpp"
#include "streams/src/topology/topology_layout.hpp"

namespace weir::streams {

struct PlannedStore {
  detail::StoreSpec spec{};
  /// Empty if the store has none.
  std::string changelog{};
};

/// When a task may take a source's next record, beyond the order of timestamps. It serves the joins of a stream with a
/// table, where either comes through a topic that other tasks write, and so may lag without the broker knowing.
struct SourceRules {
  struct Wait {
    std::string source{};
    /// Whether it waits until that source's time has passed the record, rather than only while that has nothing.
    bool is_strict = false;
  };

  std::vector<Wait> waits{};
  /// It then goes first among equal timestamps.
  bool fills_table = false;
  /// Whether some wait ends only when this source goes on, so that it must not queue up behind one that waits.
  bool may_overtake = false;
};

/// Nodes that are linked by edges or shared stores, and so run in one task.
struct Subtopology {
  /// In the order in which they were added, so parents come first.
  std::vector<detail::NodeSpec> nodes{};
  /// In the order of their first use, which is the order in which to flush their caches.
  std::vector<PlannedStore> stores{};
  /// Each names sources whose topics need equal partition counts. No source is in two.
  std::vector<std::vector<std::string>> copartitioned{};
  /// By source. Most have none.
  std::map<std::string, SourceRules, std::less<>> source_rules{};
  /// Whether something goes by its task's own stream time, and that must wait for other tasks.
  bool has_task_clock = false;
};

inline constexpr std::string_view task_clock_name = ":task";

/// A topic that the topology both writes and reads, and whose readers need to know how far the writers have got.
struct Feed {
  struct Writers {
    std::int32_t subtopology = 0;
    /// Those that lead to the topic.
    SourceTopics inputs{};
    /// Whether a task writes in the order in which it reads.
    bool keeps_order = true;
  };

  std::string topic{};
  bool is_repartition = false;
  std::vector<Writers> writers{};
};

/// A global store, with the source and the processor that fill it.
struct GlobalGroup {
  /// From the same sequence as the numbers of sub-topologies.
  std::int32_t id = 0;
  std::string topic{};
  /// Two nodes, and one store without a changelog.
  Subtopology subtopology{};
  /// Whether it is a global table, so that the topic's bytes may go into the store without passing the nodes.
  bool copies_topic = false;
};

/// A checked topology, cut at its topics. Topic names are complete: they include the application id.
struct Plan {
  /// A sub-topology's number is its index. The entry at the number of a global group is empty, and has no tasks.
  std::vector<Subtopology> subtopologies{};
  std::vector<GlobalGroup> globals{};
  /// Each comes after those that lead to it.
  std::vector<Feed> feeds{};

  /// Null if the topic is not one.
  const Feed* find_feed(std::string_view topic) const;

  /// These two leave out the global groups.
  std::vector<std::string> source_topics() const;
  TopologyLayout layout() const;
};

/// Fails with `invalid_topology`, naming the node or store at fault.
Result<Plan> make_plan(const Topology& topology, const std::string& application_id);

}  // namespace weir::streams
