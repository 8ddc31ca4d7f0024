#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <weir/streams/detail/store/rows.hpp>
#include <weir/streams/materialized.hpp>
#include <weir/streams/scan.hpp>

namespace weir::streams {

/// One task's part of a store, from `ProcessorContext::store()`. Only that task's processors may use it. Reads see
/// all earlier writes, committed or not. Scans are in the order of the serialized keys. Failures are thrown as
/// `Exception`.
template <class K, class V>
class KeyValueStore final : public detail::TypedStore {
  static_assert(detail::check_storable<K>() && detail::check_storable<V>());

 public:
  KeyValueStore(const detail::StoreBinding& binding, const Materialized<K, V>& options)
      : rows_(binding, options.value_serde, options.caching),
        key_serde_(binding.serde_topic.placed(options.key_serde, RecordPart::key)),
        current_timestamp_(binding.current_timestamp) {}

  std::optional<V> get(const K& key) const {
    const auto* row = rows_.find(bytes_of(key));
    return row != nullptr ? std::optional<V>(row->value) : std::nullopt;
  }

  std::optional<Timestamped<V>> get_timestamped(const K& key) const {
    const auto* row = rows_.find(bytes_of(key));
    return row != nullptr ? std::optional(Timestamped<V>{row->value, row->timestamp}) : std::nullopt;
  }

  /// Without a timestamp, the entry takes that of the input record or punctuation that the task is working on.
  void put(const K& key, const V& value) { put(key, value, current_timestamp_); }
  void put(const K& key, const V& value, Timestamp timestamp) { rows_.put(bytes_of(key), &value, timestamp); }

  void erase(const K& key) { rows_.put(bytes_of(key), nullptr, current_timestamp_); }

  Scan<K, V> all(Order order = Order::ascending) const { return prefix({}, order); }

  /// Includes both ends. It is empty if the bytes of `from` come after those of `to`.
  Scan<K, V> range(const K& from, const K& to, Order order = Order::ascending) const {
    const std::string first(bytes_of(from));
    return scan(detail::Cursor::of_range(first, bytes_of(to), order));
  }

  /// The entries whose serialized keys begin with `bytes`.
  Scan<K, V> prefix(std::string_view bytes, Order order = Order::ascending) const {
    return scan(detail::Cursor::of_prefix(bytes, order));
  }

 private:
  // For the DSL's operators. A storage key is valid until the next call to the store, other than to its rows.
  friend detail::Rows<V>& rows_of(KeyValueStore& store) { return store.rows_; }
  friend std::string_view storage_key(const KeyValueStore& store, const K& key) { return store.bytes_of(key); }
  friend void read_key(const KeyValueStore& store, std::string_view bytes, K& key) {
    store.rows_.flushed().check_read(store.key_serde_.read(bytes, key));
  }

  bool flush() override { return rows_.flush(); }
  bool needs_flush() const override { return rows_.needs_flush(); }

  std::string_view bytes_of(const K& key) const { return *key_serde_.write(key, key_buffer_); }

  Scan<K, V> scan(detail::Cursor cursor) const {
    return {rows_, std::move(cursor), [this](const detail::StoredEntry& stored, Entry<K, V>& entry) {
              read_key(*this, stored.key, entry.key);
              rows_.read(stored.value, entry.value);
            }};
  }

  mutable detail::Rows<V> rows_;
  AnySerde<K> key_serde_;
  const Timestamp& current_timestamp_;
  mutable std::string key_buffer_;
};

}  // namespace weir::streams

namespace weir::detail {

template <class K, class V>
StoreSpec store_spec(const streams::Materialized<K, V>& options) {
  StoreSpec spec = spec_of<streams::KeyValueStore<K, V>>(options, StoreKind::key_value, options);
  spec.is_read_by_key = true;
  return spec;
}

}  // namespace weir::detail
