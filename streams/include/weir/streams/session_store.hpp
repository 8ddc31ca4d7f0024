#pragma once

#include <optional>
#include <string_view>

#include <weir/streams/detail/store/timed_rows.hpp>
#include <weir/streams/materialized.hpp>
#include <weir/streams/scan.hpp>
#include <weir/streams/windowed.hpp>

namespace weir::streams {

/// Values under a key and a session, from `ProcessorContext::session_store()`. Reads leave out the sessions that have
/// expired. Otherwise it follows the rules of KeyValueStore.
template <class K, class V>
class SessionStore final : public detail::TypedStore {
  static_assert(detail::check_storable<K>() && detail::check_storable<V>());

 public:
  SessionStore(const detail::StoreBinding& binding, const Materialized<K, V>& options)
      : rows_(binding, options, detail::StoreKind::session, options.caching),
        current_timestamp_(binding.current_timestamp) {}

  std::optional<V> get(const K& key, Window session) const {
    const auto* row = rows_.find(key, session.end, session.start);
    return row != nullptr ? std::optional<V>(row->value) : std::nullopt;
  }

  /// It takes no timestamp and `get` gives none: as in Java, a session's time is its end. Negative times throw.
  void put(const K& key, Window session, const V& value) { write(key, session, &value); }
  void erase(const K& key, Window session) { write(key, session, nullptr); }

  /// The sessions of `key` that end at or after `earliest_end` and start at or before `latest_start`, in the order of
  /// their ends.
  Scan<Windowed<K>, V> find_sessions(const K& key, Timestamp earliest_end, Timestamp latest_start,
                                     Order order = Order::ascending) const {
    return scan(&key, {.from = earliest_end, .highest_tail = latest_start}, order);
  }

  Scan<Windowed<K>, V> fetch(const K& key, Order order = Order::ascending) const { return scan(&key, {}, order); }

  /// Each key's sessions are in order, but different keys may be interleaved.
  Scan<Windowed<K>, V> all(Order order = Order::ascending) const { return scan(nullptr, {}, order); }

 private:
  // For the DSL's operators.
  friend detail::TimedRows<K, V>& rows_of(SessionStore& store) { return store.rows_; }
  friend void read_key(const SessionStore& store, std::string_view bytes, Windowed<K>& key) {
    const detail::TimedKey parts = store.rows_.read_key(bytes, key.key);
    key.window = {parts.tail, parts.time};
  }

  bool flush() override { return rows_.rows().flush(); }
  bool needs_flush() const override { return rows_.rows().needs_flush(); }

  void write(const K& key, Window session, const V* value) {
    rows_.rows().put(rows_.key_to_write(key, session.end, session.start), value, current_timestamp_);
  }

  Scan<Windowed<K>, V> scan(const K* key, const detail::TimeQuery& query, Order order) const {
    return {rows_.rows(), rows_.cursor(key, query, order),
            [this](const detail::StoredEntry& stored, Entry<Windowed<K>, V>& entry) {
              read_key(*this, stored.key, entry.key);
              rows_.rows().read(stored.value, entry.value);
            }};
  }

  mutable detail::TimedRows<K, V> rows_;
  const Timestamp& current_timestamp_;
};

}  // namespace weir::streams

namespace weir::detail {

template <class K, class V>
StoreSpec session_store_spec(const streams::Materialized<K, V>& options) {
  return spec_of<streams::SessionStore<K, V>>(options, StoreKind::session, options);
}

}  // namespace weir::detail
