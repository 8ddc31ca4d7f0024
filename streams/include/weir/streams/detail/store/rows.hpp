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

template <class V>
struct Row : RowBase {
  V value{};
};

/// What a write has made of a row.
template <class V>
struct Written {
  std::string_view storage_key{};
  /// Null if the row was deleted.
  const V* value = nullptr;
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
      : Cache(binding, caching, sizeof(Row<V>), std::is_trivially_copyable_v<V>),
        serde_(binding.serde_topic.placed(std::move(serde), RecordPart::value)) {}
  ~Rows() override { clear(); }

  /// Null if the store has no such key.
  const Row<V>* find(std::string_view key) { return if_present(load(key)); }

  /// As `find`, but without a write that waits for a flush. The result may be `spare`.
  const Row<V>* find_flushed(std::string_view key, Row<V>& spare) { return if_present(load_flushed(key, spare)); }

  /// A null value deletes. The headers are for the listener.
  Written<V> put(std::string_view key, const V* value, Timestamp timestamp, std::span<const HeaderView> headers = {}) {
    auto& row = static_cast<Row<V>&>(place(key));
    in_place([&] {
      if (value != nullptr) row.value = *value;
    });
    row.timestamp = timestamp;
    return finish_write(row, value != nullptr, headers);
  }

  /// Calls `change(V& value, Timestamp& timestamp, bool present)`, which returns whether the row is to exist. If it
  /// was not present, the value is left over from earlier and the timestamp is `no_timestamp`. What a call that
  /// throws has changed is never committed.
  template <class F>
  Written<V> update(std::string_view key, F&& change, std::span<const HeaderView> headers = {}) {
    const Loaded loaded = load(key);
    auto& row = static_cast<Row<V>&>(*loaded.row);
    bool present = loaded.present;
    Timestamp timestamp = present ? row.timestamp : no_timestamp;
    if (updates_copies()) {
      V copy = row.value;
      present = change(copy, timestamp, present);
      in_place([&] { row.value = std::move(copy); });
    } else {
      in_place([&] { present = change(row.value, timestamp, present); });
    }
    row.timestamp = timestamp;
    return finish_write(row, present, headers);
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
  static const Row<V>* if_present(Loaded loaded) {
    return loaded.present ? static_cast<const Row<V>*>(loaded.row) : nullptr;
  }

  Written<V> finish_write(Row<V>& row, bool present, std::span<const HeaderView> headers) {
    return {on_written(row, present, headers), present ? &row.value : nullptr};
  }

  void in_place(const auto& action) {
    try {
      action();
    } catch (...) {
      on_torn_update();
      throw;
    }
  }

  void construct(void* memory) const override { new (memory) Row<V>; }
  void destroy(RowBase& row) const override { static_cast<Row<V>&>(row).~Row(); }
  void read_value(std::string_view bytes, RowBase& row) const override { read(bytes, static_cast<Row<V>&>(row).value); }
  std::string_view write_value(const RowBase& row, std::string& buffer) const override {
    return *serde_.write(static_cast<const Row<V>&>(row).value, buffer);
  }
  void keep_old(std::string_view bytes) override { read(bytes, old_); }
  void notify(std::string_view key, Loaded written, bool has_old, std::span<const HeaderView> headers) override {
    const auto& row = static_cast<const Row<V>&>(*written.row);
    listener_({key, written.present ? &row.value : nullptr, has_old ? &old_ : nullptr, row.timestamp, headers});
  }

  streams::AnySerde<V> serde_;
  std::function<void(const Flushed<V>&)> listener_;
  V old_{};
  const Forwarding<V>* forwarding_ = nullptr;
};

}  // namespace weir::detail
