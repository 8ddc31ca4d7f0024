#pragma once

#include <cstddef>
#include <functional>
#include <new>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <weir/streams/detail/store/cache.hpp>
#include <weir/streams/detail/store/table_update.hpp>

namespace weir::detail {

/// `value` and `timestamp` mean something only if the row is `present`.
template <class V>
struct Row : CacheEntry {
  V value{};
};

/// A flushed write. Its views are valid during the listener's call.
template <class V>
struct Flushed {
  std::string_view storage_key{};
  /// Null if the row was deleted.
  const V* value = nullptr;
  /// As of the flush before. Null if there was none, or if old values were not asked for.
  const V* old = nullptr;
  Timestamp timestamp = no_timestamp;
  std::span<const HeaderView> headers{};
};

/// A store's typed values under their storage keys. A row keeps its address until the task has finished the current
/// record, punctuation or flush, but a later write to its key changes it.
template <class V>
class Rows final : public Cache {
  static_assert(alignof(V) <= alignof(std::max_align_t), "a store's values must not be over-aligned");

 public:
  Rows(const StoreBinding& binding, streams::AnySerde<V> serde, bool caching)
      : Cache(binding, caching, sizeof(Row<V>), std::is_trivially_copyable_v<V>), serde_(std::move(serde)) {}
  ~Rows() override { clear(); }

  /// Null if the store has no such key.
  const Row<V>* find(std::string_view key) {
    const auto& row = static_cast<const Row<V>&>(load(key));
    return row.present ? &row : nullptr;
  }

  /// As `find`, but without a write that waits for a flush. The result may be `spare`.
  const Row<V>* find_flushed(std::string_view key, Row<V>& spare) {
    const auto& row = static_cast<const Row<V>&>(load(key));
    if (!is_waiting(row)) return row.present ? &row : nullptr;
    const auto stored = flushed().get(key);
    if (!stored) return nullptr;
    spare.timestamp = stored->timestamp;
    read_value(stored->value, spare);
    return &spare;
  }

  /// A null value deletes. The headers are for the listener.
  const Row<V>& put(std::string_view key, const V* value, Timestamp timestamp,
                    std::span<const HeaderView> headers = {}) {
    auto& row = static_cast<Row<V>&>(place(key));
    in_place([&] {
      if (value != nullptr) row.value = *value;
    });
    row.present = value != nullptr;
    row.timestamp = timestamp;
    on_written(row, headers);
    return row;
  }

  /// Calls `change(V& value, Timestamp& timestamp, bool present)`, which returns whether the row is to exist. If it
  /// was not present, the value is left over from earlier and the timestamp is `no_timestamp`. What a call that
  /// throws has changed is never committed.
  template <class F>
  const Row<V>& update(std::string_view key, F&& change, std::span<const HeaderView> headers = {}) {
    auto& row = static_cast<Row<V>&>(load(key));
    Timestamp timestamp = row.present ? row.timestamp : no_timestamp;
    if (updates_copies()) {
      V copy = row.value;
      const bool present = change(copy, timestamp, row.present);
      in_place([&] { row.value = std::move(copy); });
      row.present = present;
    } else {
      in_place([&] { row.present = change(row.value, timestamp, row.present); });
    }
    row.timestamp = timestamp;
    on_written(row, headers);
    return row;
  }

  /// Has `listener` hear the flushed writes of a write-back cache.
  void on_flush(std::function<void(const Flushed<V>&)> listener, bool with_old_values) {
    listener_ = std::move(listener);
    listen(with_old_values ? Listening::old_values : Listening::new_values);
  }

  /// For whoever forwards a change of these rows.
  Forwarding<V> forwarding(TableUpdates& updates, std::string_view key, const V* old) {
    return {updates, forwarding_, key, old};
  }
  /// Null unless a change is being forwarded.
  const Forwarding<V>* forwarding() const { return forwarding_; }

  const streams::AnySerde<V>& serde() const { return serde_; }
  /// Deserializes a value of this store.
  void read(std::string_view bytes, V& value) const { flushed().check_read(serde_.read(bytes, value)); }

 private:
  void in_place(const auto& action) {
    try {
      action();
    } catch (...) {
      on_torn_update();
      throw;
    }
  }

  CacheEntry* construct(void* memory) const override { return new (memory) Row<V>; }
  void destroy(CacheEntry& entry) const override { static_cast<Row<V>&>(entry).~Row(); }
  void read_value(std::string_view bytes, CacheEntry& entry) const override {
    read(bytes, static_cast<Row<V>&>(entry).value);
  }
  std::string_view write_value(const CacheEntry& entry, std::string& buffer) const override {
    return *serde_.write(static_cast<const Row<V>&>(entry).value, buffer);
  }
  void keep_old(std::string_view bytes) override { read(bytes, old_); }
  void notify(const CacheEntry& entry, bool has_old, std::span<const HeaderView> headers) override {
    const V* value = entry.present ? &static_cast<const Row<V>&>(entry).value : nullptr;
    listener_({entry.key(), value, has_old ? &old_ : nullptr, entry.timestamp, headers});
  }

  streams::AnySerde<V> serde_;
  std::function<void(const Flushed<V>&)> listener_;
  V old_{};
  const Forwarding<V>* forwarding_ = nullptr;
};

}  // namespace weir::detail
