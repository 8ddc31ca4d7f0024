#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include <weir/streams/detail/operators/table_expiry.hpp>
#include <weir/streams/detail/operators/table_place.hpp>

namespace weir::detail {

/// Writes a table's rows to its key-value store, if it has one, and forwards the changes from its operator's node:
/// at once, or when the store's cache is flushed.
template <class K, class V>
class TableWriter {
 public:
  explicit TableWriter(LateSettings settings) : settings_(std::move(settings)) {}
  TableWriter(const TableWriter&) = delete;
  TableWriter& operator=(const TableWriter&) = delete;

  /// For the `init()` of `node`, which must give `Record<K, Change<V>>`.
  void init(Node& node) {
    wiring_ = &wiring_of(node);
    if (settings_.store.empty()) return;
    store_ = &wiring_->context->template store<K, V>(settings_.store);
    rows_of(*store_).on_flush([this](const Flushed<V>& flushed) { forward(flushed); }, settings_.old_values);
    if (settings_.forwards_at_once) rows_of(*store_).write_through();
    hold_time_for(node, rows_of(*store_));
    if (settings_.expiry_store.empty()) return;
    expiry_ = &TableExpiry::attach(*wiring_->context, settings_.expiry_store, rows_of(*store_),
                                   [this](std::string_view key, Timestamp timestamp) {
                                     read_key(*store_, key, flushed_key_);
                                     put({flushed_key_, {}, timestamp});
                                   });
  }

  bool is_materialized() const { return store_ != nullptr; }
  bool sends_old_values() const { return settings_.old_values; }

  /// Only for a materialised table. Null if it has no such row.
  const Row<V>* find(const K& key) { return rows_of(*store_).find(storage_key(*store_, key)); }

  /// A materialised table takes the old value from its store, not from `record`.
  void put(const streams::Record<K, Change<V>>& record) {
    Change<V> change{record.value.value, settings_.old_values ? record.value.old : nullptr};
    if (!is_materialized()) return forward_to_children(*wiring_, record.with_value(change));
    auto& rows = rows_of(*store_);
    change.old = copy_old(record.key);
    const auto previous = timestamp_for_expiry(record.key);
    const Written<V> row = rows.put(storage_key(*store_, record.key), change.value, record.timestamp, record.headers);
    if (expiry_ != nullptr && row.value != nullptr) expiry_->on_written(row.storage_key, previous, record.timestamp);
    if (!rows.is_write_back()) forward(row.storage_key, record.with_value(change));
  }

  /// Only for a materialised table. Calls `change(V& value, bool present)`, which returns whether the row is to
  /// exist. The row's timestamp never falls.
  template <class F>
  void update(const K& key, Timestamp timestamp, std::span<const HeaderView> headers, const F& change) {
    if (expiry_ != nullptr) erase_if_expired(key);
    Timestamp latest = timestamp;
    const auto stamped = [&](V& value, Timestamp& stored, bool present) {
      latest = std::max(latest, stored);
      present = change(value, present);
      // Java logs a delete with the time of the record that caused it.
      stored = present ? latest : timestamp;
      return present;
    };
    auto& rows = rows_of(*store_);
    const V* old = copy_old(key);
    const auto previous = timestamp_for_expiry(key);
    const Written<V> row = rows.update(storage_key(*store_, key), stamped, headers);
    if (expiry_ != nullptr && row.value != nullptr) expiry_->on_written(row.storage_key, previous, latest);
    if (rows.is_write_back()) return;
    forward(row.storage_key, {key, {row.value, old}, latest, headers});
  }

 private:
  const V* copy_old(const K& key) {
    if (!settings_.old_values || rows_of(*store_).is_write_back()) return nullptr;
    const Row<V>* row = find(key);
    return row != nullptr ? &(old_ = row->value) : nullptr;
  }

  /// Its turn to be erased may not have come yet.
  void erase_if_expired(const K& key) {
    const Row<V>* row = find(key);
    if (row == nullptr) return;
    if (const auto expired_at = expiry_->expired_at(row->timestamp)) put({key, {}, *expired_at});
  }

  std::optional<Timestamp> timestamp_for_expiry(const K& key) {
    const Row<V>* row = expiry_ != nullptr ? find(key) : nullptr;
    return row != nullptr ? std::optional(row->timestamp) : std::nullopt;
  }

  void forward(const Flushed<V>& flushed) {
    read_key(*store_, flushed.storage_key, flushed_key_);
    forward(flushed.storage_key, {flushed_key_, {flushed.value, flushed.old}, flushed.timestamp, flushed.headers});
  }

  void forward(std::string_view key, const streams::Record<K, Change<V>>& record) {
    const auto forwarding = rows_of(*store_).forwarding(*wiring_->updates, key, record.value.old);
    forward_to_children(*wiring_, record);
  }

  LateSettings settings_;
  const Node::Wiring* wiring_ = nullptr;
  streams::KeyValueStore<K, V>* store_ = nullptr;
  /// Null unless the rows have a time to live.
  TableExpiry* expiry_ = nullptr;
  // Members, so that their memory is reused.
  K flushed_key_{};
  V old_{};
};

}  // namespace weir::detail
