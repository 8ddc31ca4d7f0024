#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <weir/streams/detail/operators/functions.hpp>
#include <weir/streams/detail/operators/stream_operators.hpp>
#include <weir/streams/detail/operators/window_aggregation.hpp>
#include <weir/streams/dsl/handles.hpp>

namespace weir::streams {

/// A grouped stream in windows. Its aggregations are those of `GroupedStream`, with a row for each key and window.
/// Records with a null key are dropped, and so are those that come after all their windows have closed.
///
/// Sliding windows drop null values too. In other windows `count` counts them, and an aggregator that can take an
/// optional gets them; for other functions they leave the aggregate as it is.
template <class K, class V, class Windows>
class WindowedStream {
  using Key = detail::NonNull<K>;
  using Value = detail::NonNull<V>;
  template <class A>
  using Merge = std::function<bool(const Key&, const A&, A&, bool)>;
  static constexpr bool sessions = std::is_same_v<Windows, SessionWindows>;
  static constexpr bool sliding = std::is_same_v<Windows, SlidingWindows>;

 public:
  WindowedStream(detail::GroupedPlace<K, V> grouped, const Windows& windows)
      : grouped_(std::move(grouped)), rules_(detail::rules_of(windows, draft())) {}

  /// The same stream, whose aggregations forward each window once, when it has closed, instead of every update.
  [[nodiscard]] WindowedStream emit_on_window_close(const FinalResults& options = {}) const {
    detail::check_idle_timeout(options.idle_timeout, draft());
    WindowedStream next = *this;
    next.rules_.final_results = options;
    return next;
  }

  template <detail::NodeName Name = std::string>
  Table<Windowed<Key>, std::int64_t> count(Name name = {}) const {
    return add_count(detail::no_store_options<Key, std::int64_t>(), std::move(name));
  }
  Table<Windowed<Key>, std::int64_t> count(Materialized<Key, std::int64_t> store, std::string name = {}) const {
    // Java skips a number here.
    if (store.name.empty() && !sliding) draft().name({});
    return add_count(std::move(store), std::move(name));
  }

  /// `reducer` also merges sessions.
  template <class F>
  Table<Windowed<Key>, Value> reduce(F reducer, Materialized<Key, Value> store = detail::no_store_options<Key, Value>(),
                                     std::string name = {}) const {
    store.value_serde = store.value_serde.or_else(grouped_.at.value_serde);
    const detail::ReduceFold<F> fold{std::move(reducer)};
    Merge<Value> merge;
    if constexpr (sessions) merge = fold;
    return add<Value, Value>("KSTREAM-REDUCE-", fold, {rules_, std::move(store), std::nullopt, std::move(merge)},
                             std::move(name));
  }

  template <class A, class F>
    requires(!sessions)
  Table<Windowed<Key>, A> aggregate(const A& initial, F aggregator,
                                    std::type_identity_t<Materialized<Key, A>> store = {},
                                    std::string name = {}) const {
    return add_aggregate<A>(std::move(aggregator), {rules_, std::move(store), initial}, std::move(name));
  }

  /// A record joins the sessions within its reach into one. That starts from `initial`, takes each of them through
  /// `merger(const K& key, const A& session, A& aggregate)`, and then the record. `merger` has an aggregator's forms.
  template <class A, class F, class M>
    requires(sessions)
  Table<Windowed<Key>, A> aggregate(const A& initial, F aggregator, M merger,
                                    std::type_identity_t<Materialized<Key, A>> store = {},
                                    std::string name = {}) const {
    return add_aggregate<A>(std::move(aggregator),
                            {rules_, std::move(store), initial, detail::AggregateFold<M>{std::move(merger)}},
                            std::move(name));
  }

  /// The records that no window took, unchanged, of the aggregation that was last made from this stream. It changes
  /// no generated name, but the operators on its result take numbers like any others, so add those last or name stores.
  Stream<K, V> late_records() const {
    detail::Place<K, V> at = grouped_.at;
    at.node = late_->add_to(draft());
    at.rekeyed = false;
    return Stream<K, V>(std::move(at));
  }

 private:
  detail::Draft& draft() const { return *grouped_.at.draft; }

  Table<Windowed<Key>, std::int64_t> add_count(Materialized<Key, std::int64_t> store, std::string name) const {
    Merge<std::int64_t> merge;
    if constexpr (sessions) {
      merge = [](const Key& /*key*/, std::int64_t session, std::int64_t& sum, bool /*fresh*/) {
        sum += session;
        return true;
      };
    }
    detail::WindowRules rules = rules_;
    rules.is_count = true;
    return add<V, std::int64_t>("KSTREAM-AGGREGATE-", detail::CountFold{},
                                {rules, std::move(store), 0, std::move(merge)}, std::move(name));
  }

  template <class A, class F>
  Table<Windowed<Key>, A> add_aggregate(F aggregator, detail::WindowSetup<Key, A> setup, std::string name) const {
    constexpr bool takes_null = [] {
      if constexpr (sliding) {
        return false;
      } else {
        return std::is_invocable_v<F&, const Key&, const V&, A&>;
      }
    }();
    return add<std::conditional_t<takes_null, V, Value>, A>(
        "KSTREAM-AGGREGATE-", detail::AggregateFold<F>{std::move(aggregator)}, std::move(setup), std::move(name));
  }

  template <class Input, class A, class Fold>
  Table<Windowed<Key>, A> add(std::string_view prefix, const Fold& fold, detail::WindowSetup<Key, A> setup,
                              std::string name) const {
    setup.store.name = draft().store_name(prefix, setup.store.name);
    setup.store.key_serde = setup.store.key_serde.or_else(grouped_.at.key_serde);
    auto [table, aggregation] = detail::windowed_table<sessions>(grouped_.at.draft, std::move(setup));
    table.node = draft().name(prefix, std::move(name));
    add_aggregation(draft(), grouped_.grouping,
                    {.name = table.node,
                     .table = table.state,
                     .role = detail::Role::clocked,
                     .closing = rules_.closing(),
                     .gives_final_results = rules_.final_results.has_value()},
                    detail::aggregate_input<K, V, Input, A>(fold, aggregation));
    *late_ = {table.node, detail::make_operator<detail::LateRecords<K, V, A>>()};
    return Table<Windowed<Key>, A>(std::move(table));
  }

  detail::GroupedPlace<K, V> grouped_;
  detail::WindowRules rules_;
  std::shared_ptr<detail::LateRecordsSource> late_ = std::make_shared<detail::LateRecordsSource>();
};

/// Cogrouped streams in windows, under the rules of `WindowedStream`. They share one stream time. For final results,
/// use `Table::suppress`.
template <class K, class A, class Windows>
class WindowedCogroupedStream {
  static constexpr bool sessions = std::is_same_v<Windows, SessionWindows>;

 public:
  WindowedCogroupedStream(detail::CogroupedPlace<K, A> at, const Windows& windows)
      : at_(std::move(at)), rules_(detail::rules_of(windows, *at_.draft)) {}

  /// Each window of a key starts from a copy of `initial`, and takes each record through its stream's aggregator.
  Table<Windowed<K>, A> aggregate(const A& initial, Materialized<K, A> store = {}, std::string name = {}) const
    requires(!sessions)
  {
    return add({rules_, std::move(store), initial}, std::move(name));
  }

  /// For sessions. `merger` is as in `WindowedStream::aggregate`.
  template <class M>
    requires(sessions)
  Table<Windowed<K>, A> aggregate(const A& initial, M merger, Materialized<K, A> store = {},
                                  std::string name = {}) const {
    return add({rules_, std::move(store), initial, detail::AggregateFold<M>{std::move(merger)}}, std::move(name));
  }

 private:
  Table<Windowed<K>, A> add(detail::WindowSetup<K, A> setup, std::string name) const {
    setup.store.name = at_.draft->store_name("COGROUPKSTREAM-AGGREGATE-", setup.store.name);
    setup.store.key_serde = setup.store.key_serde.or_else(at_.key_serde);
    auto [table, aggregation] = detail::windowed_table<sessions>(at_.draft, std::move(setup));
    table.node = add_cogroup(
        *at_.draft, at_.inputs, at_.operators(aggregation),
        {.name = std::move(name), .table = table.state, .role = detail::Role::clocked, .closing = rules_.closing()},
        detail::make_operator<detail::PassThrough<Windowed<K>, detail::Change<A>>>());
    return Table<Windowed<K>, A>(std::move(table));
  }

  detail::CogroupedPlace<K, A> at_;
  detail::WindowRules rules_;
};

}  // namespace weir::streams
