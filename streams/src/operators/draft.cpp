#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <utility>

#include <fmt/core.h>

#include <weir/streams/detail/operators/draft.hpp>

#include "streams/src/base/arithmetic.hpp"
#include "streams/src/operators/table_expiry.hpp"
#include "streams/src/operators/windows/due_index.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t number_width = 10;

bool is_generated(std::string_view name) {
  if (!name.starts_with("KSTREAM")) return false;
  const std::size_t last_other = name.find_last_not_of("0123456789");
  return name[last_other] == '-' && name.size() - last_other - 1 == number_width;
}

bool read_the_same(const NodeSpec& a, const NodeSpec& b) {
  return a.pattern == b.pattern && std::ranges::is_permutation(a.topics, b.topics);
}

void remove_repeats(std::vector<std::string>& names) {
  std::set<std::string> seen;
  std::erase_if(names, [&](const std::string& name) { return !seen.insert(name).second; });
}

}  // namespace

bool TableState::enable_old_values(bool force) {
  if (old_values) return true;
  if (enable_upstream) {
    old_values = enable_upstream(force);
  } else {
    materialized = materialized || force;
    old_values = materialized;
  }
  return old_values;
}

std::function<bool(bool)> upstream_of(std::shared_ptr<TableState> parent) {
  return [parent = std::move(parent)](bool force) { return parent->enable_old_values(force); };
}

struct Draft::State {
  struct Entry {
    /// A processor's has no `make` yet.
    NodeSpec spec{};
    Step step{};
    Operator processor{};
    /// The entries of its parents, or of the sink that writes its topic.
    std::vector<std::size_t> upstream{};
    /// Among the nodes whose upstream is in place, the lowest comes next.
    std::size_t rank = 0;
    bool is_stream_source = false;
  };

  std::optional<std::size_t> find(const std::string& node) const;
  Entry& append(Entry entry);
  std::optional<Closing> closing_at(std::size_t index) const;
  std::vector<std::size_t> order() const;
  std::vector<bool> need_null_keys() const;
  std::vector<bool> need_every_update() const;
  void keep_windows_for_joins(Graph& graph) const;

  std::vector<Entry> entries;
  /// All but the nodes and the stores of tables.
  Graph rest;
  std::map<std::string, std::string> join_entrances;
  int next_number = 0;
  std::size_t next_rank = 0;
};

Draft::Draft() : state_(std::make_unique<State>()) {}
Draft::~Draft() = default;

std::string Draft::name(std::string_view prefix, std::string name) {
  const int number = state_->next_number++;
  return name.empty() ? fmt::format("{}{:0{}}", prefix, number, number_width) : std::move(name);
}

std::string Draft::name(std::string_view prefix, const std::string& name, std::string_view suffix) {
  return this->name(prefix, name.empty() ? name : name + std::string(suffix));
}

std::string Draft::store_name(std::string_view prefix, std::string name) {
  return name.empty() ? this->name(fmt::format("{}STATE-STORE-", prefix)) : std::move(name);
}

RepartitionNames Draft::name_repartition(const std::string& base) {
  RepartitionNames names = repartition_names(base);
  if (is_generated(base)) names = {.topic = names.topic};
  names.sink = name("KSTREAM-SINK-", names.sink);
  names.filter = name("KSTREAM-FILTER-", names.filter);
  names.source = name("KSTREAM-SOURCE-", names.source);
  return names;
}

std::string Draft::add(Step step, Operator processor) {
  NodeSpec spec{.name = step.name,
                .parents = step.parents,
                .stores = step.stores,
                .role = step.role,
                .gives_final_results = step.gives_final_results,
                .input = processor.input,
                .output = processor.output};
  return state_->append({std::move(spec), std::move(step), std::move(processor)}).spec.name;
}

std::string Draft::add(NodeSpec node) { return state_->append({std::move(node)}).spec.name; }

std::string Draft::add_stream_source(NodeSpec source) {
  remove_repeats(source.topics);
  for (const State::Entry& entry : state_->entries) {
    if (!entry.is_stream_source || !read_the_same(entry.spec, source)) continue;
    if (*entry.spec.output != *source.output) {
      fail(fmt::format("'{}' and '{}' read the same topics, so they need the same key and value types", entry.spec.name,
                       source.name));
    }
    return entry.spec.name;
  }
  return state_->append({.spec = std::move(source), .is_stream_source = true}).spec.name;
}

std::string Draft::add_repartition(const std::string& parent, const RepartitionNames& names, Repartition nodes,
                                   Reuse reuse) {
  // A repartition's entries are next to each other, and the source is the last.
  const std::size_t count = nodes.filter ? 3 : 2;
  for (std::size_t first = 0; reuse != Reuse::never && first + count <= state_->entries.size(); ++first) {
    const NodeSpec& source = state_->entries[first + count - 1].spec;
    if (source.kind != NodeKind::source || !source.repartition || source.topics.front() != names.topic) continue;
    if (state_->entries[first].spec.parents != std::vector{parent}) continue;
    for (std::size_t i = 0; reuse == Reuse::postponed && i < count; ++i) {
      state_->entries[first + i].rank = state_->next_rank++;
    }
    return source.name;
  }

  nodes.sink.name = names.sink;
  nodes.sink.parents.insert(nodes.sink.parents.begin(),
                            nodes.filter ? add({names.filter, {parent}}, std::move(*nodes.filter)) : parent);
  nodes.source.name = names.source;
  for (NodeSpec* node : {&nodes.sink, &nodes.source}) {
    node->topics = {names.topic};
    node->repartition = true;
  }
  add(std::move(nodes.sink));
  return state_->append({.spec = std::move(nodes.source), .upstream = {state_->entries.size() - 1}}).spec.name;
}

void Draft::add_store(StoreSpec store) { state_->rest.stores.push_back(std::move(store)); }

void Draft::make_global(const std::string& processor, bool copies_topic) {
  state_->entries[state_->find(processor).value()].spec.copies_topic = copies_topic;
  state_->rest.global_processors.push_back(processor);
}

void Draft::copartition(std::vector<std::string> nodes) { state_->rest.copartitioned.push_back(std::move(nodes)); }

std::optional<Closing> Draft::closing_at(const std::string& node) const {
  const auto index = state_->find(node);
  return index ? state_->closing_at(*index) : std::nullopt;
}

void Draft::enter_join(const std::string& stream, const std::string& entrance) {
  state_->join_entrances[stream] = entrance;
}

std::string Draft::join_entrance_of(const std::string& stream) const {
  const auto found = state_->join_entrances.find(stream);
  return found == state_->join_entrances.end() ? "" : found->second;
}

std::string Draft::late_records_of(const std::string& parent, Operator outlet) {
  std::string name = parent + "-late";
  if (state_->find(name)) return name;
  return add({.name = std::move(name), .parents = {parent}, .role = Role::late_records}, std::move(outlet));
}

void Draft::fail(std::string message) {
  if (state_->rest.fault.empty()) state_->rest.fault = std::move(message);
}

void Draft::require_same(const Draft& other) {
  if (&other != this) fail("an operator was given a stream or table from another Builder");
}

streams::Topology Draft::topology() const {
  streams::Topology topology;
  Graph& graph = graph_of(topology) = state_->rest;
  const std::vector<bool> null_keys_needed = state_->need_null_keys();
  const std::vector<bool> every_update_needed = state_->need_every_update();
  std::set<const TableState*> stored;
  for (const std::size_t index : state_->order()) {
    const State::Entry& entry = state_->entries[index];
    NodeSpec& node = graph.nodes.emplace_back(entry.spec);
    if (!entry.processor.make) continue;
    const TableState* table = entry.step.table.get();
    LateSettings settings{.old_values = table != nullptr && table->old_values,
                          .null_keys_needed = null_keys_needed[index],
                          .forwards_at_once = every_update_needed[index]};
    if (table != nullptr && table->materialized && table->store) {
      settings.store = table->store->name;
      node.stores.push_back(node.table = settings.store);
      node.table_expires = table->time_to_live.has_value();
      node.lacks_serde = table->lacks_serde;
      const bool is_first_writer = stored.insert(table).second;
      if (is_first_writer) graph.stores.emplace_back(*table->store).holds_table = true;
      if (table->time_to_live) {
        StoreSpec expiry = expiry_store_spec(*table->store, *table->time_to_live);
        node.stores.push_back(settings.expiry_store = expiry.name);
        if (is_first_writer) graph.stores.push_back(std::move(expiry));
      }
      if (table->releases_by_time) {
        node.indexes.push_back(graph.stores.emplace_back(due_index_spec(*table->store)).name);
      }
    }
    remove_repeats(node.stores);
    node.make = [make = entry.processor.make, settings](SinkOutput& /*output*/) { return make(settings); };
  }
  state_->keep_windows_for_joins(graph);
  return topology;
}

std::optional<Closing> Draft::State::closing_at(std::size_t index) const {
  const Entry& entry = entries[index];
  if (entry.step.closing) return entry.step.closing;
  std::optional<Closing> all;
  for (const std::size_t above : entry.upstream) {
    const auto one = closing_at(above);
    if (!one) return std::nullopt;
    all =
        all ? Closing{std::max(all->delay, one->delay), std::max(all->span, one->span), std::gcd(all->grid, one->grid)}
            : one;
  }
  return all;
}

// A window of one table may still change while that of the other has closed.
void Draft::State::keep_windows_for_joins(Graph& graph) const {
  for (StoreSpec& store : graph.stores) {
    if (store.clock.empty()) continue;
    std::int64_t longest = 0;
    for (std::size_t index = 0; index < entries.size(); ++index) {
      const Step& step = entries[index].step;
      if (step.role == Role::clocked || std::ranges::count(step.stores, store.name) == 0) continue;
      if (const auto closing = closing_at(index)) longest = std::max(longest, closing->delay);
    }
    store.expiry_delay = time_after(store.expiry_delay, longest);
  }
}

std::optional<std::size_t> Draft::State::find(const std::string& node) const {
  for (std::size_t index = entries.size(); index-- > 0;) {
    if (entries[index].spec.name == node) return index;
  }
  return std::nullopt;
}

Draft::State::Entry& Draft::State::append(Entry entry) {
  remove_repeats(entry.spec.parents);
  for (const std::string& parent : entry.spec.parents) {
    if (const auto index = find(parent)) entry.upstream.push_back(*index);
  }
  entry.rank = next_rank++;
  return entries.emplace_back(std::move(entry));
}

std::vector<std::size_t> Draft::State::order() const {
  std::vector<std::vector<std::size_t>> downstream(entries.size());
  std::vector<std::size_t> awaited(entries.size());
  std::set<std::pair<std::size_t, std::size_t>> ready;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    for (const std::size_t above : entries[index].upstream) downstream[above].push_back(index);
    awaited[index] = entries[index].upstream.size();
    if (awaited[index] == 0) ready.emplace(entries[index].rank, index);
  }
  std::vector<std::size_t> ordered;
  while (!ready.empty()) {
    ordered.push_back(ready.extract(ready.begin()).value().second);
    for (const std::size_t below : downstream[ordered.back()]) {
      if (--awaited[below] == 0) ready.emplace(entries[below].rank, below);
    }
  }
  return ordered;
}

std::vector<bool> Draft::State::need_null_keys() const {
  std::vector<bool> needed(entries.size());
  for (std::size_t index = entries.size(); index-- > 0;) {
    if (!needed[index] && !entries[index].step.keeps_null_keys) continue;
    for (const std::size_t above : entries[index].upstream) needed[above] = true;
  }
  return needed;
}

/// For each entry, whether anything needs every update that it gives.
std::vector<bool> Draft::State::need_every_update() const {
  std::set<std::string> looked_up;
  for (const Entry& entry : entries) {
    if (entry.step.role == Role::lookup) looked_up.insert(entry.step.stores.begin(), entry.step.stores.end());
  }
  std::vector<bool> needed(entries.size());
  for (std::size_t index = entries.size(); index-- > 0;) {
    const Step& step = entries[index].step;
    if (step.needs == Needs::only_the_last) continue;
    // A lookup sees the writes in a table's own cache, but not those in the caches before it.
    const bool is_looked_up = step.table && step.table->store && looked_up.contains(step.table->store->name);
    if (!needed[index] && !is_looked_up && step.needs != Needs::every_update && step.role != Role::lookup) continue;
    for (const std::size_t above : entries[index].upstream) needed[above] = true;
  }
  return needed;
}

}  // namespace weir::detail
