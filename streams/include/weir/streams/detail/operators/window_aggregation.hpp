#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <weir/streams/detail/operators/aggregation.hpp>
#include <weir/streams/detail/operators/windowing.hpp>

// The typed half of a windowed aggregation, and the table that it makes.

namespace weir::detail {

/// All that the tasks of one aggregation share. `K` is the key without its window.
template <class K, class A>
struct WindowSetup {
  WindowRules rules{};
  streams::Materialized<K, A> store{};
  /// A reduction has none.
  std::optional<A> initial{};
  /// A fold that adds one session's aggregate to another's.
  std::function<bool(const K&, const A&, A&, bool)> merge{};
  TimedRows<K, A>& (*open)(streams::ProcessorContext&, const std::string& store) = nullptr;
};

template <class K, class A>
class WindowAggregation final : public Aggregation<K, A>, private WindowValues {
 public:
  WindowAggregation(const LateSettings& settings, const WindowSetup<K, A>& setup)
      : setup_(setup), old_values_(settings.old_values), forwards_at_once_(settings.forwards_at_once) {}

  void init(Node& node) override {
    node_ = &node;
    store_ = &setup_.open(*wiring_of(node).context, setup_.store.name);
    rows_ = &store_->rows();
    if (!setup_.rules.final_results) {
      if (forwards_at_once_) rows().write_through();
      forwards_writes_ = !rows().is_write_back();
      hold_time_for(node, rows());
      rows().on_flush([this](const Flushed<A>& flushed) { forward_stored(flushed); }, old_values_);
    }
    windowing_ = make_windowing({setup_.rules, *this, node, setup_.store.name, store_->layout(), rows(),
                                 store_->highest_time(), store_->notes()});
  }

  void add(const Contribution<K, A>& record) override {
    if (record.key == nullptr) return count_dropped(*node_, Drop::null_key);
    if (!record.has_value && setup_.rules.kind == WindowKind::sliding) return count_dropped(*node_, Drop::null_value);
    record_ = &record;
    const std::string_view key = *store_->key_serde().write(*record.key, key_bytes_);
    if (windowing_->add(key, record.timestamp, !record.headers.empty())) return;
    if (Node* late = count_late(*node_)) record.forward_from(*late);
  }

 private:
  Rows<A>& rows() { return *rows_; }
  const A& value_of(std::string_view source) { return rows().find(source)->value; }

  bool add(const WindowRow& row) override {
    bool fresh = false;
    const Written<A> written = add_to(row, [&](A& aggregate, Timestamp& timestamp, bool present) {
      fresh = !present;
      if (fresh) start(aggregate);
      timestamp = fresh ? record_->timestamp : std::max(timestamp, record_->timestamp);
      return fresh;
    });
    forward_write(row, written);
    return fresh;
  }

  bool add_count(std::string_view storage_key, [[maybe_unused]] std::int64_t records, Timestamp latest) override {
    bool fresh = false;
    rows().update(storage_key, [&]([[maybe_unused]] A& count, Timestamp& timestamp, bool present) {
      fresh = !present;
      if constexpr (std::is_same_v<A, std::int64_t>) count = (fresh ? 0 : count) + records;
      timestamp = std::max(timestamp, latest);
      return true;
    });
    return fresh;
  }

  void extend(const WindowRow& row, std::optional<std::string_view> source) override {
    const A* earlier = source ? &value_of(*source) : nullptr;
    forward_write(row, add_to(row, [&](A& aggregate, Timestamp& timestamp, bool /*present*/) {
                    if (earlier != nullptr) {
                      aggregate = *earlier;
                    } else {
                      start(aggregate);
                    }
                    timestamp = record_->timestamp;
                    return earlier == nullptr;
                  }));
  }

  void erase(const WindowRow& row) override { replace(row, nullptr, record_->timestamp); }
  void put_held(const WindowRow& row, Timestamp timestamp) override {
    replace(row, holds_value_ ? &held_ : nullptr, timestamp);
  }

  void hold_initial() override {
    start(held_);
    holds_value_ = false;
  }
  void hold_copy(std::string_view source) override {
    held_ = value_of(source);
    holds_value_ = true;
  }
  void merge_into_held(std::string_view source) override {
    holds_value_ = setup_.merge(*record_->key, value_of(source), held_, !holds_value_);
    if (!holds_value_) hold_initial();
  }
  void add_to_held() override { holds_value_ = record_->add_to(held_, !holds_value_); }

  void emit(const StoredEntry& row) override {
    rows().read(row.value, held_);
    forward_stored({row.key, &held_, nullptr, row.timestamp});
  }

  void start(A& aggregate) const {
    if (setup_.initial) aggregate = *setup_.initial;
  }

  /// `prepare` is called as by `Rows::update`, before the record is added, and returns whether the aggregate is fresh.
  template <class F>
  Written<A> add_to(const WindowRow& row, const F& prepare) {
    const auto change = [&](A& aggregate, Timestamp& timestamp, bool present) {
      keep_old(present ? &aggregate : nullptr);
      const bool fresh = prepare(aggregate, timestamp, present);
      written_at_ = timestamp;
      if (record_->add_to(aggregate, fresh)) return true;
      timestamp = record_->timestamp;
      return false;
    };
    return rows().update(row.storage_key, change, record_->headers);
  }

  /// Takes `*value`, and leaves some other value there.
  void replace(const WindowRow& row, A* value, Timestamp new_timestamp) {
    const auto change = [&](A& aggregate, Timestamp& timestamp, bool present) {
      keep_old(present ? &aggregate : nullptr);
      if (value != nullptr) std::swap(aggregate, *value);
      written_at_ = timestamp = new_timestamp;
      return value != nullptr;
    };
    forward_write(row, rows().update(row.storage_key, change, record_->headers));
  }

  void keep_old(const A* value) {
    has_old_ = value != nullptr && forwards_writes_ && old_values_;
    if (has_old_) old_ = *value;
  }

  void forward_write(const WindowRow& at, const Written<A>& row) {
    if (!forwards_writes_) return;
    key_.key = *record_->key;
    key_.window = at.window;
    // Java's sessions have headers only when they come from a cache.
    const auto headers = setup_.rules.kind == WindowKind::session ? std::span<const HeaderView>() : record_->headers;
    forward(row.storage_key, {row.value, has_old_ ? &old_ : nullptr}, written_at_, headers);
  }

  void forward_stored(const Flushed<A>& row) {
    key_.window = setup_.rules.window_of(store_->read_key(row.storage_key, key_.key));
    forward(row.storage_key, {row.value, row.old}, row.timestamp, row.headers);
  }

  void forward(std::string_view storage_key, const Change<A>& change, Timestamp timestamp,
               std::span<const HeaderView> headers) {
    if (setup_.rules.kind == WindowKind::session) timestamp = key_.window.end;
    const auto forwarding = rows().forwarding(*wiring_of(*node_).updates, storage_key, change.old);
    forward_to_children<streams::Windowed<K>, Change<A>>(wiring_of(*node_), {key_, change, timestamp, headers});
  }

  WindowSetup<K, A> setup_;
  bool old_values_;
  bool forwards_at_once_;
  /// Otherwise the cache forwards them later, or only final results are wanted.
  bool forwards_writes_ = false;
  Node* node_ = nullptr;
  TimedRows<K, A>* store_ = nullptr;
  /// Those of `store_`, but without having deferred updates applied.
  Rows<A>* rows_ = nullptr;
  std::unique_ptr<Windowing> windowing_;
  const Contribution<K, A>* record_ = nullptr;
  A held_{};
  bool holds_value_ = false;
  /// Of the latest write, for forwarding it.
  Timestamp written_at_ = no_timestamp;
  bool has_old_ = false;
  // Members, so that their memory is reused.
  std::string key_bytes_;
  streams::Windowed<K> key_{};
  A old_{};
};

/// Its parent has it forward the late records, and what its parent forwards is not for it.
template <class K, class V, class A>
class LateRecords final : public streams::Processor<streams::Windowed<NonNull<K>>, Change<A>, K, V>,
                          public LateRecordsNode {
 public:
  void process(const streams::Record<streams::Windowed<NonNull<K>>, Change<A>>& /*update*/) override {}
};

template <class K, class A>
class WindowGetter final : public ValueGetter<streams::Windowed<K>, A> {
 public:
  WindowGetter(TimedRows<K, A>& store, bool sessions, bool final_results)
      : store_(store), sessions_(sessions), final_results_(final_results) {}

  Found<A> get(const streams::Windowed<K>& key) override {
    const auto [time, tail] = place_of(key.window);
    if (is_final_only_ && time >= store_.notes().emitted_before) return {};
    const Row<A>* row = store_.find(key.key, time, tail, flushed_.get());
    return row != nullptr ? Found<A>{&row->value, sessions_ ? time : row->timestamp} : Found<A>{};
  }

  /// Final results are forwarded without waiting for their cache to be flushed.
  void follow_forwarded() override {
    is_final_only_ = final_results_;
    if (!final_results_) flushed_ = std::make_unique<Row<A>>();
  }

  std::optional<const A*> before(const streams::Windowed<K>& key) override {
    const auto [time, tail] = place_of(key.window);
    const Forwarding<A>* change = store_.forwarding(key.key, time, tail);
    return change != nullptr ? std::optional(change->old) : std::nullopt;
  }

 private:
  std::pair<Timestamp, std::int64_t> place_of(streams::Window window) const {
    return sessions_ ? std::pair(window.end, window.start) : std::pair(window.start, std::int64_t{0});
  }

  TimedRows<K, A>& store_;
  bool sessions_;
  bool final_results_;
  bool is_final_only_ = false;
  std::unique_ptr<Row<A>> flushed_;
};

/// The result of a windowed aggregation, whose nodes the caller adds.
template <class K, class A>
struct WindowedTable {
  TablePlace<streams::Windowed<K>, A> place{};
  AggregationSpec<K, A> aggregation{};
};

/// The store must be named. `setup.open` and the store's retention are filled in here.
template <bool Sessions, class K, class A>
WindowedTable<K, A> windowed_table(const std::shared_ptr<Draft>& draft, WindowSetup<K, A> setup) {
  using Key = streams::Windowed<K>;
  streams::Materialized<K, A>& store = setup.store;
  store.retention = retention_for(setup.rules, store.name, store.retention, *draft);
  TablePlace<Key, A> place{.draft = draft, .state = std::make_shared<TableState>(), .value_serde = store.value_serde};
  place.state->materialized = true;
  place.state->releases_by_time = setup.rules.final_results.has_value();
  place.state->lacks_serde = store.key_serde.is_missing() || store.value_serde.is_missing();
  if constexpr (Sessions) {
    place.state->store = session_store_spec(store);
    place.key_serde = streams::SessionWindowedSerde<K>(store.key_serde);
    setup.open = [](streams::ProcessorContext& context, const std::string& name) -> TimedRows<K, A>& {
      return rows_of(context.session_store<K, A>(name));
    };
  } else {
    const std::chrono::milliseconds size(setup.rules.length);
    place.state->store = window_store_spec(store, {size});
    place.state->store->is_read_by_key = setup.rules.kind == WindowKind::time;
    place.key_serde = streams::TimeWindowedSerde<K>(size, store.key_serde);
    setup.open = [](streams::ProcessorContext& context, const std::string& name) -> TimedRows<K, A>& {
      return rows_of(context.window_store<K, A>(name));
    };
  }
  place.state->store->clock = store.name;
  place.state->store->expiry_delay = setup.rules.expiry_delay();
  place.view = [name = store.name, open = setup.open, is_final = setup.rules.final_results.has_value()] {
    return TableView<Key, A>{
        {name}, [name, open, is_final](streams::ProcessorContext& context) {
          return std::unique_ptr<ValueGetter<Key, A>>(new WindowGetter<K, A>(open(context, name), Sessions, is_final));
        }};
  };
  return {std::move(place), {record_type<Key, Change<A>>(), [setup](const LateSettings& settings) {
                               return std::unique_ptr<Aggregation<K, A>>(new WindowAggregation<K, A>(settings, setup));
                             }}};
}

/// The latest aggregation of a windowed stream, for `late_records()`.
struct LateRecordsSource {
  std::string aggregation{};
  Operator outlet{};

  /// Returns the node that gives them.
  std::string add_to(Draft& draft) const;
};

}  // namespace weir::detail
