#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <weir/streams/detail/store/cursor.hpp>
#include <weir/streams/detail/store/rows.hpp>

namespace weir::detail {

[[noreturn]] void throw_negative_window();

/// What window and session stores share: rows under a key, a time and a tail, as in TimedKey, that expire.
template <class K, class V>
class TimedRows {
 public:
  TimedRows(const StoreBinding& binding, const streams::Materialized<K, V>& options, StoreKind kind, bool caching)
      : rows_(binding, options.value_serde, caching),
        key_serde_(binding.serde_topic.placed(options.key_serde, RecordPart::key)),
        layout_{kind, options.retention.value_or(std::chrono::milliseconds{0}).count()},
        highest_time_(binding.highest_time),
        expiry_limit_(binding.expiry_limit) {}

  Rows<V>& rows() {
    // A row must not change while it is being forwarded.
    if (notes_.deferred != nullptr && rows_.forwarding() == nullptr) std::exchange(notes_.deferred, nullptr)->apply();
    return rows_;
  }
  const streams::AnySerde<K>& key_serde() const { return key_serde_; }
  const StoreLayout& layout() const { return layout_; }
  /// Whoever writes to `rows()` without `key_to_write` must raise it.
  Timestamp& highest_time() { return highest_time_; }
  StoreTimes times() const {
    return {highest_time_, expiry_limit_ != nullptr ? std::min(highest_time_, expiry_limit_->load()) : highest_time_};
  }

  WindowNotes& notes() { return notes_; }

  /// Null unless a change of this row is being forwarded.
  const Forwarding<V>* forwarding(const K& key, Timestamp time, std::int64_t tail) {
    const Forwarding<V>* change = rows_.forwarding();
    if (change == nullptr || time < 0 || tail < 0) return nullptr;
    return change->key == layout_.join({bytes_of(key), time, tail}, storage_key_) ? change : nullptr;
  }

  /// Null if there is no such row or it has expired. With a `spare`, it is as `Rows::find_flushed`.
  const Row<V>* find(const K& key, Timestamp time, std::int64_t tail, Row<V>* spare = nullptr) {
    if (time < layout_.first_live_time(times().present) || time > highest_time_ || tail < 0) return nullptr;
    const std::string_view bytes = layout_.join({bytes_of(key), time, tail}, storage_key_);
    return spare != nullptr ? rows_.find_flushed(bytes, *spare) : rows().find(bytes);
  }

  /// The storage key for a write to `rows()`, whose time the store has then seen. It is valid until the next call.
  std::string_view key_to_write(const K& key, Timestamp time, std::int64_t tail) {
    if (time < 0 || tail < 0) throw_negative_window();
    const std::string_view bytes = bytes_of(key);
    highest_time_ = std::max(highest_time_, time);
    return layout_.join({bytes, time, tail}, storage_key_);
  }

  /// A null key means all keys.
  Cursor cursor(const K* key, TimeQuery query, streams::Order order) {
    if (key != nullptr) query.key = bytes_of(*key);
    return Cursor::of_times(layout_, times(), query, order);
  }

  /// Reads the key, and returns the other parts.
  TimedKey read_key(std::string_view storage_key, K& key) {
    const TimedKey parts = layout_.split(storage_key, key_buffer_);
    rows_.flushed().check_read(key_serde_.read(parts.key, key));
    return parts;
  }

 private:
  std::string_view bytes_of(const K& key) { return *key_serde_.write(key, key_buffer_); }

  Rows<V> rows_;
  streams::AnySerde<K> key_serde_;
  StoreLayout layout_;
  Timestamp highest_time_;
  const std::atomic<Timestamp>* expiry_limit_;
  WindowNotes notes_;
  std::string key_buffer_;
  std::string storage_key_;
};

}  // namespace weir::detail
