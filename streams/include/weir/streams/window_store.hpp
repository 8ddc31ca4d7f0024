#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <weir/streams/detail/store/timed_rows.hpp>
#include <weir/streams/materialized.hpp>
#include <weir/streams/scan.hpp>
#include <weir/streams/windowed.hpp>

namespace weir::streams {

struct WindowStoreOptions {
  std::chrono::milliseconds size{};
  /// Whether each `put` adds an entry, even under a key and start that the store has. Such entries can only be
  /// scanned, and leave only by expiring.
  bool retain_duplicates = false;
};

/// Values under a key and the start of a window, from `ProcessorContext::window_store()`. Reads leave out the windows
/// that have expired. Otherwise it follows the rules of KeyValueStore.
template <class K, class V>
class WindowStore final : public detail::TypedStore {
  static_assert(detail::check_storable<K>() && detail::check_storable<V>());

 public:
  WindowStore(const detail::StoreBinding& binding, const Materialized<K, V>& options, WindowStoreOptions windows)
      : rows_(binding, options, detail::StoreKind::window, options.caching && !windows.retain_duplicates),
        binding_(binding),
        windows_(windows) {}

  std::optional<V> get(const K& key, Timestamp start) const {
    const auto* row = rows_.find(key, start, 0);
    return row != nullptr ? std::optional<V>(row->value) : std::nullopt;
  }

  std::optional<Timestamped<V>> get_timestamped(const K& key, Timestamp start) const {
    const auto* row = rows_.find(key, start, 0);
    return row != nullptr ? std::optional(Timestamped<V>{row->value, row->timestamp}) : std::nullopt;
  }

  /// A write to a window that has expired is no error, but no read will see it. A negative `start` throws.
  void put(const K& key, Timestamp start, const V& value) { put(key, start, value, binding_.current_timestamp); }
  void put(const K& key, Timestamp start, const V& value, Timestamp timestamp) {
    if (windows_.retain_duplicates) {
      binding_.bytes.put(unused_key(key, start), rows_.rows().serde().write(value, value_buffer_), timestamp);
    } else {
      rows_.rows().put(rows_.key_to_write(key, start, 0), &value, timestamp);
    }
  }

  void erase(const K& key, Timestamp start) {
    rows_.rows().put(rows_.key_to_write(key, start, 0), nullptr, binding_.current_timestamp);
  }

  /// The windows of `key` that start from `from` to `to`, both included, in the order of their starts.
  Scan<Windowed<K>, V> fetch(const K& key, Timestamp from, Timestamp to, Order order = Order::ascending) const {
    return scan(&key, from, to, order);
  }

  /// The same for all keys. Each key's windows are in order, but different keys may be interleaved.
  Scan<Windowed<K>, V> fetch_all(Timestamp from, Timestamp to, Order order = Order::ascending) const {
    return scan(nullptr, from, to, order);
  }

  Scan<Windowed<K>, V> all(Order order = Order::ascending) const { return fetch_all(0, detail::end_of_time, order); }

 private:
  // For the DSL's operators.
  friend detail::TimedRows<K, V>& rows_of(WindowStore& store) { return store.rows_; }
  friend void read_key(const WindowStore& store, std::string_view bytes, Windowed<K>& key) {
    key.window = detail::window_from(store.rows_.read_key(bytes, key.key).time, store.windows_.size.count());
  }

  bool flush() override { return rows_.rows().flush(); }
  bool needs_flush() const override { return rows_.rows().needs_flush(); }

  /// Sequence numbers start again whenever the store is opened, so an earlier run may have taken the next one.
  std::string_view unused_key(const K& key, Timestamp start) {
    while (true) {
      sequence_ = (sequence_ + 1) & 0x7fff'ffff;
      const std::string_view bytes = rows_.key_to_write(key, start, sequence_);
      if (start > binding_.highest_time || !binding_.bytes.get(bytes)) return bytes;
    }
  }

  Scan<Windowed<K>, V> scan(const K* key, Timestamp from, Timestamp to, Order order) const {
    return {rows_.rows(), rows_.cursor(key, {.from = from, .to = to}, order),
            [this](const detail::StoredEntry& stored, Entry<Windowed<K>, V>& entry) {
              read_key(*this, stored.key, entry.key);
              rows_.rows().read(stored.value, entry.value);
            }};
  }

  mutable detail::TimedRows<K, V> rows_;
  detail::StoreBinding binding_;
  WindowStoreOptions windows_;
  std::int64_t sequence_ = 0;
  std::string value_buffer_;
};

}  // namespace weir::streams

namespace weir::detail {

template <class K, class V>
StoreSpec window_store_spec(const streams::Materialized<K, V>& options, streams::WindowStoreOptions windows) {
  StoreSpec spec = spec_of<streams::WindowStore<K, V>>(options, StoreKind::window, options, windows);
  spec.window_size = windows.size.count();
  return spec;
}

}  // namespace weir::detail
