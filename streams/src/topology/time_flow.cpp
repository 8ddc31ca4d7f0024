#include "streams/src/topology/time_flow.hpp"

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace weir::streams {
namespace {

/// All nodes of a plan, linked within their tasks and through topics.
class TimeFlow {
 public:
  explicit TimeFlow(Plan& plan) : plan_(plan) {
    add_vertices();
    link_topics();
  }

  void run() {
    for (const bool is_strict : {true, false}) {
      for (const Vertex& vertex : vertices_) {
        if (vertex.spec.role == detail::Role::lookup) add_waits(vertex, is_strict);
      }
    }
    for (const Vertex& vertex : vertices_) {
      if (vertex.spec.role == detail::Role::clocked) need_time(vertex.sources);
      if (vertex.spec.role == detail::Role::custom || vertex.spec.table_expires) add_task_clock(vertex.subtopology);
    }
    for (Subtopology& subtopology : plan_.subtopologies) set_store_clocks(subtopology);
  }

 private:
  using Indexes = std::set<std::size_t>;

  struct Vertex {
    const detail::NodeSpec& spec;
    std::int32_t subtopology = 0;
    /// Those of its task that lead to it.
    Indexes sources{};
    /// Whether nothing on the way from those can hold a record back.
    bool keeps_order = true;
    /// Of a source: the sinks that write its topics.
    Indexes writers{};
    /// Of a source: the sources that must go on for it to go on.
    Indexes awaited{};
  };

  void add_vertices() {
    std::map<std::string, std::size_t> indexes;
    for (std::int32_t id = 0; id < std::ssize(plan_.subtopologies); ++id) {
      for (const detail::NodeSpec& node : plan_.subtopologies[id].nodes) {
        Vertex vertex{node, id};
        vertex.keeps_order = node.stores.empty() || node.role == detail::Role::lookup;
        if (node.kind == detail::NodeKind::source) vertex.sources = {vertices_.size()};
        for (const std::string& name : node.parents) {
          const Vertex& parent = vertices_[indexes.at(name)];
          vertex.sources.insert(parent.sources.begin(), parent.sources.end());
          vertex.keeps_order = vertex.keeps_order && parent.keeps_order;
        }
        indexes[node.name] = vertices_.size();
        vertices_.push_back(std::move(vertex));
      }
    }
  }

  void link_topics() {
    for (Vertex& source : vertices_) {
      if (source.spec.kind != detail::NodeKind::source) continue;
      SourceTopics topics;
      topics.add(source.spec);
      for (std::size_t index = 0; index < vertices_.size(); ++index) {
        const detail::NodeSpec& sink = vertices_[index].spec;
        if (sink.kind != detail::NodeKind::sink || sink.topics.empty()) continue;
        if (sink.repartition == source.spec.repartition && topics.includes(sink.topics.front())) {
          source.writers.insert(index);
        }
      }
    }
    Indexes looped;
    for (std::size_t index = 0; index < vertices_.size(); ++index) {
      if (!vertices_[index].spec.repartition && upstream_of(index).contains(index)) looped.insert(index);
    }
    for (const std::size_t index : looped) vertices_[index].writers.clear();
  }

  /// The sources that lead to a source's topics, directly or not.
  Indexes upstream_of(std::size_t source) const {
    Indexes found;
    for (std::vector<std::size_t> open{source}; !open.empty();) {
      const Vertex& next = vertices_[open.back()];
      open.pop_back();
      for (const std::size_t sink : next.writers) {
        for (const std::size_t above : vertices_[sink].sources) {
          if (found.insert(above).second) open.push_back(above);
        }
      }
    }
    return found;
  }

  SourceRules& rules_of(std::size_t source) {
    return plan_.subtopologies[vertices_[source].subtopology].source_rules[vertices_[source].spec.name];
  }

  /// A stream's record waits until the table has all earlier updates. An update waits for the stream's earlier records.
  void add_waits(const Vertex& lookup, bool is_strict) {
    Indexes tables;
    for (const Vertex& vertex : vertices_) {
      if (std::ranges::count(lookup.spec.stores, vertex.spec.table) == 0) continue;
      tables.insert(vertex.sources.begin(), vertex.sources.end());
    }
    for (const std::size_t table : tables) {
      if (lookup.sources.contains(table)) continue;
      rules_of(table).fills_table = true;
      for (const std::size_t stream : lookup.sources) {
        if (!tables.contains(stream)) add_wait(is_strict ? stream : table, is_strict ? table : stream, is_strict);
      }
    }
  }

  void add_wait(std::size_t waiting, std::size_t lagging, bool is_strict) {
    if (vertices_[lagging].writers.empty()) return;
    Indexes awaited = upstream_of(lagging);
    if (is_strict) awaited.insert(lagging);
    if (leads_back(awaited, waiting)) return;
    vertices_[waiting].awaited.insert(awaited.begin(), awaited.end());
    for (const std::size_t source : awaited) rules_of(source).may_overtake = true;
    rules_of(waiting).waits.push_back({vertices_[lagging].spec.name, is_strict});
    need_time({lagging});
  }

  /// Whether one of `sources` goes on only if `waiting` does.
  bool leads_back(Indexes sources, std::size_t waiting) const {
    for (std::vector<std::size_t> open(sources.begin(), sources.end()); !open.empty();) {
      const Vertex& next = vertices_[open.back()];
      open.pop_back();
      for (const std::size_t source : next.awaited) {
        if (sources.insert(source).second) open.push_back(source);
      }
    }
    return sources.contains(waiting);
  }

  void add_task_clock(std::int32_t subtopology) {
    for (std::size_t index = 0; index < vertices_.size(); ++index) {
      if (vertices_[index].subtopology != subtopology || vertices_[index].writers.empty()) continue;
      plan_.subtopologies[subtopology].has_task_clock = true;
      need_time({index});
    }
  }

  void need_time(const Indexes& sources) {
    for (const std::size_t source : sources) {
      if (!timed_.insert(source).second) continue;
      std::map<std::string, std::map<std::int32_t, Indexes>> sinks;
      for (const std::size_t sink : vertices_[source].writers) {
        need_time(vertices_[sink].sources);
        sinks[vertices_[sink].spec.topics.front()][vertices_[sink].subtopology].insert(sink);
      }
      for (const auto& [topic, by_subtopology] : sinks) {
        Feed& feed = plan_.feeds.emplace_back(Feed{topic, vertices_[source].spec.repartition});
        for (const auto& [subtopology, its_sinks] : by_subtopology) {
          feed.writers.push_back(writers_of(subtopology, its_sinks));
        }
      }
    }
  }

  Feed::Writers writers_of(std::int32_t subtopology, const Indexes& sinks) const {
    Feed::Writers writers{.subtopology = subtopology};
    Indexes sources;
    for (const std::size_t sink : sinks) {
      sources.insert(vertices_[sink].sources.begin(), vertices_[sink].sources.end());
      writers.keeps_order = writers.keeps_order && vertices_[sink].keeps_order;
    }
    for (const std::size_t source : sources) writers.inputs.add(vertices_[source].spec);
    return writers;
  }

  static void set_store_clocks(Subtopology& subtopology) {
    for (PlannedStore& planned : subtopology.stores) {
      detail::StoreSpec& store = planned.spec;
      if (store.layout.kind == detail::StoreKind::key_value) continue;
      if (store.clock.empty() && subtopology.has_task_clock) store.clock = task_clock_name;
      store.layout.is_clocked = !store.clock.empty();
    }
  }

  Plan& plan_;
  std::vector<Vertex> vertices_;
  /// The sources whose feeds are in the plan.
  Indexes timed_;
};

}  // namespace

void plan_time_flow(Plan& plan) { TimeFlow(plan).run(); }

}  // namespace weir::streams
