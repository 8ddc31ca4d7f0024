#pragma once

#include <string>
#include <type_traits>
#include <utility>

#include <weir/streams/detail/operators/aggregation.hpp>
#include <weir/streams/detail/operators/stream_operators.hpp>
#include <weir/streams/dsl/handles.hpp>

namespace weir::streams {

/// Grouped streams that are aggregated into one table, each by its own aggregator. Their topics must have equal
/// partition counts.
template <class K, class A>
class CogroupedStream {
 public:
  explicit CogroupedStream(detail::CogroupedPlace<K, A> at) : at_(std::move(at)) {}

  /// These streams and one more. `aggregator` is as for `GroupedStream::aggregate`. If the values are optionals and it
  /// can take those, it gets those: tumbling, hopping and session windows pass it null values.
  template <class StreamKey, class V, class F>
  [[nodiscard]] CogroupedStream cogroup(const GroupedStream<StreamKey, V>& stream, F aggregator) const {
    static_assert(std::is_same_v<detail::NonNull<StreamKey>, K>, "cogrouped streams must have the same key type");
    using Value = std::conditional_t<std::is_invocable_v<F&, const K&, const V&, A&>, V, detail::NonNull<V>>;
    at_.draft->require_same(*place_of(stream).at.draft);
    CogroupedStream next = *this;
    next.at_.inputs.push_back({place_of(stream).grouping});
    next.at_.makers.emplace_back(
        [fold = detail::AggregateFold<F>{std::move(aggregator)}](const detail::AggregationSpec<K, A>& aggregation) {
          return detail::aggregate_input<StreamKey, V, Value, A>(fold, aggregation);
        });
    return next;
  }

  /// Takes `TimeWindows`, `SlidingWindows` or `SessionWindows`.
  template <class Windows>
  WindowedCogroupedStream<K, A, Windows> windowed_by(const Windows& windows) const {
    return {at_, windows};
  }

  /// Each key starts from a copy of `initial`. Records with a null key or value are dropped.
  Table<K, A> aggregate(const A& initial, Materialized<K, A> store = {}, std::string name = {}) const {
    store.name = at_.draft->store_name("COGROUPKSTREAM-AGGREGATE-", store.name);
    store.key_serde = store.key_serde.or_else(at_.key_serde);
    auto table = detail::stored_table(at_.draft, {}, store);
    table.node = detail::add_cogroup(*at_.draft, at_.inputs, at_.operators(detail::key_aggregation<K, A>(initial)),
                                     {.name = std::move(name), .table = table.state},
                                     detail::make_operator<detail::PassThrough<K, detail::Change<A>>>());
    return Table<K, A>(std::move(table));
  }

 private:
  friend const detail::CogroupedPlace<K, A>& place_of(const CogroupedStream& stream) { return stream.at_; }

  detail::CogroupedPlace<K, A> at_;
};

}  // namespace weir::streams
