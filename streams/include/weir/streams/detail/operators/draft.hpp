#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <vector>

#include <weir/streams/topology.hpp>

namespace weir::detail {

/// What is known of an operator only once the whole topology is.
struct LateSettings {
  /// The store of the table that it writes. Empty if that is not materialised.
  std::string store{};
  /// Whether the changes that it forwards must have their old values.
  bool old_values = false;
  /// Whether a join that keeps null keys lies anywhere downstream.
  bool null_keys_needed = false;
  /// The TableExpiry of the table that it writes. Empty if the rows have no time to live.
  std::string expiry_store{};
  /// Whether a result downstream depends on every update of its table, so that no cache may hold one back.
  bool forwards_at_once = false;
};

/// A processor with its types hidden.
struct Operator {
  const std::type_info* input = nullptr;
  const std::type_info* output = nullptr;
  std::function<std::unique_ptr<Node>(const LateSettings&)> make{};
};

/// Each task gets a `P` that is constructed from copies of `arguments`, after the LateSettings if it takes those.
template <class P, class... Arguments>
Operator make_operator(Arguments... arguments) {
  return {record_type<typename P::InputKey, typename P::InputValue>(),
          record_type<typename P::OutputKey, typename P::OutputValue>(),
          [arguments...]([[maybe_unused]] const LateSettings& settings) {
            if constexpr (std::is_constructible_v<P, const LateSettings&, const Arguments&...>) {
              return std::unique_ptr<Node>(new P(settings, arguments...));
            } else {
              return std::unique_ptr<Node>(new P(arguments...));
            }
          }};
}

/// What the operators after a table may still change about it.
struct TableState {
  /// The store that it has if it is `materialized`.
  std::optional<StoreSpec> store{};
  bool materialized = false;
  bool lacks_serde = false;
  bool old_values = false;
  /// If it is set, old values come from upstream: it enables them there and says whether that worked.
  std::function<bool(bool force)> enable_upstream{};
  /// Whether a TableWriter writes its store, so that its rows can expire.
  bool can_expire = false;
  /// In milliseconds.
  std::optional<std::int64_t> time_to_live{};
  /// Whether its operator releases the rows of its store by time, and so needs an index of them.
  bool releases_by_time = false;

  /// Returns whether the table's changes will have old values. Only `force` adds a store for that.
  bool enable_old_values(bool force = true);
};

/// For `TableState::enable_upstream`, of a table that takes its old values from `parent`.
std::function<bool(bool force)> upstream_of(std::shared_ptr<TableState> parent);

/// When the windows of an aggregation close. All is in milliseconds.
struct Closing {
  /// A window has closed once stream time is this far past its end.
  std::int64_t delay = 0;
  /// The timestamp of its result lies at most this far before its end.
  std::int64_t span = 0;
  /// The earliest timestamp that a result can have is a multiple of this.
  std::int64_t grid = 1;
};

/// Which updates of the tables upstream an operator must get, for its results to be the same with any cache.
enum class Needs : std::uint8_t {
  /// Those that the operators after it need.
  what_follows,
  every_update,
  only_the_last,
};

/// An operator's place in a draft.
struct Step {
  std::string name{};
  std::vector<std::string> parents{};
  /// Those that it uses besides the store of `table`.
  std::vector<std::string> stores{};
  /// The table that it writes, which decides its LateSettings.
  std::shared_ptr<TableState> table{};
  /// For left and outer joins of a stream. No repartition upstream then filters out null keys.
  bool keeps_null_keys = false;
  Role role = Role::plain;
  Needs needs = Needs::what_follows;
  /// For windowed aggregations.
  std::optional<Closing> closing{};
  bool gives_final_results = false;
};

/// The nodes of a repartition, without names or a topic.
struct Repartition {
  /// A table's repartition has none.
  std::optional<Operator> filter{};
  /// It may list further parents.
  NodeSpec sink{};
  NodeSpec source{};
};

/// What to do about a repartition that has the parent and the topic of an earlier one.
enum class Reuse {
  never,
  in_place,
  /// Also moves it, with all that follows it, behind the nodes added so far, as Java does for a named grouping.
  postponed,
};

/// A topology that the DSL is building. It names and orders nodes as Java does, because names end up in topic names
/// and the order numbers the sub-topologies.
class Draft {
 public:
  Draft();
  ~Draft();

  /// `name`, or if that is empty `prefix` and the next number. The number is used up either way.
  std::string name(std::string_view prefix, std::string name = {});
  /// The same, with `suffix` after a `name` that is not empty.
  std::string name(std::string_view prefix, const std::string& name, std::string_view suffix);
  /// `name`, or if that is empty `<prefix>STATE-STORE-<next number>`.
  std::string store_name(std::string_view prefix, std::string name = {});
  /// Uses up three numbers.
  RepartitionNames name_repartition(const std::string& base);

  /// These return the node's name.
  std::string add(Step step, Operator processor);
  std::string add(NodeSpec node);
  /// Sources of streams that read the same topics become one.
  std::string add_stream_source(NodeSpec source);
  /// Returns the name of the source. `names.topic` is taken as it is, after the application id.
  std::string add_repartition(const std::string& parent, const RepartitionNames& names, Repartition nodes,
                              Reuse reuse = Reuse::never);
  void add_store(StoreSpec store);
  /// The processor must have been added, with its source as its parent.
  void make_global(const std::string& processor, bool copies_topic = false);

  /// Has the topics that feed these nodes need equal partition counts.
  void copartition(std::vector<std::string> nodes);
  /// What covers all the windowed aggregations that feed a node. Empty if anything else feeds it too.
  std::optional<Closing> closing_at(const std::string& node) const;

  /// Notes that the records of the node `stream` enter a join of streams at the node `entrance`.
  void enter_join(const std::string& stream, const std::string& entrance);
  /// Where they last did so. Empty if they never have.
  std::string join_entrance_of(const std::string& stream) const;
  /// The child of `parent` that gives its late records, which it makes from `outlet` if need be. That takes no number.
  std::string late_records_of(const std::string& parent, Operator outlet);

  /// Has `Application::open` refuse the topology with this message.
  void fail(std::string message);
  /// Fails unless the handle that `other` belongs to is from this draft.
  void require_same(const Draft& other);

  streams::Topology topology() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace weir::detail
