#pragma once

#include <any>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <weir/streams/answer.hpp>
#include <weir/streams/detail/store/store_spec.hpp>

namespace weir::detail {

/// The key that decides a query's partition.
struct QueryKey {
  /// As the store has them.
  std::string bytes{};
  /// As a record has them, where that may be otherwise.
  std::optional<std::string> bytes_in_record{};
  /// Takes the partition count. Empty hashes the bytes in a record.
  std::function<std::int32_t(std::int32_t)> partitioner{};
};

/// The committed bytes of all partitions of one store. Thread-safe.
class QuerySource {
 public:
  using MakeCursor = std::function<Cursor(StoreTimes)>;

  virtual ~QuerySource() = default;

  virtual const StoreSpec& spec() const = 0;
  /// With no storage key, it only locates `key`.
  virtual Result<streams::Answer<std::string>> get(const QueryKey& key, std::optional<std::string_view> storage_key,
                                                   std::optional<std::int32_t> partition) const = 0;
  /// `key` is null for a scan of many keys. The page holds storage keys.
  virtual Result<streams::Page<std::string, std::string>> scan(const QueryKey* key, const MakeCursor& make_cursor,
                                                               const streams::PageOptions& options) const = 0;
};

/// With a timeout, since a query's caller is waiting.
SerdeContext query_context(const SerdeTopic& topic, RecordPart part);
/// For the bytes that have chosen the partition of a key.
SerdeContext routing_context(const StoreSpec& store);

/// A QuerySource and the serdes of its store, which must have these types.
template <class K, class V>
class TypedQueries {
 public:
  TypedQueries(std::shared_ptr<const QuerySource> source, streams::KeyPartitioner<K> partitioner)
      : source_(std::move(source)),
        partitioner_(std::move(partitioner)),
        key_serde_(options().key_serde),
        value_serde_(options().value_serde) {
    place(key_serde_.erased(), query_context(spec().serde_topic, RecordPart::key));
    place(value_serde_.erased(), query_context(spec().serde_topic, RecordPart::value));
  }

  const StoreSpec& spec() const { return source_->spec(); }

  /// The result refers to `key`.
  Result<QueryKey> query_key(const K& key) const try {
    QueryKey result;
    key_serde_.write(key, result.bytes);
    if (key_serde_.takes_context()) result.bytes_in_record = bytes_in_record(key_serde_, key, routing_context(spec()));
    if (partitioner_) result.partitioner = [this, &key](std::int32_t count) { return partitioner_(key, count); };
    return result;
  } catch (const Exception& failure) {
    return failure.error();
  }

  Result<streams::Answer<V>> get(const QueryKey& key, std::optional<std::string_view> storage_key,
                                 std::optional<std::int32_t> partition) const {
    auto bytes = source_->get(key, storage_key, partition);
    if (!bytes) return bytes.error();
    streams::Answer<V> answer{.location = std::move(bytes->location), .timestamp = bytes->timestamp};
    if (!bytes->value) return answer;
    if (auto read = value_serde_.read(*bytes->value, answer.value.emplace()); !read) return read.error();
    return answer;
  }

  Result<streams::Answer<V>> get(const K& key, Timestamp time, std::int64_t tail,
                                 std::optional<std::int32_t> partition) const {
    const Result<QueryKey> bytes = query_key(key);
    if (!bytes) return bytes.error();
    if (time < 0 || tail < 0) return get(*bytes, std::nullopt, partition);
    std::string buffer;
    return get(*bytes, spec().layout.join({bytes->bytes, time, tail}, buffer), partition);
  }

  Result<streams::Page<K, V>> scan(const Cursor& cursor, const streams::PageOptions& page) const {
    return decode<K>(source_->scan(
                         nullptr, [&](StoreTimes) { return cursor; }, page),
                     [&](std::string_view bytes, K& key) { return key_serde_.read(bytes, key); });
  }

  /// A null key means all keys. `set_window(parts, windowed_key)` completes a `Key`.
  template <class Key>
  Result<streams::Page<Key, V>> scan_times(const K* key, TimeQuery times, const streams::PageOptions& page,
                                           const auto& set_window) const {
    const Result<QueryKey> bytes = key != nullptr ? query_key(*key) : QueryKey{};
    if (!bytes) return bytes.error();
    if (key != nullptr) times.key = bytes->bytes;
    const auto cursor = [&](StoreTimes stored) { return Cursor::of_times(spec().layout, stored, times, page.order); };
    std::string buffer;
    const auto read_key = [&](std::string_view storage_key, Key& windowed) {
      const TimedKey parts = spec().layout.split(storage_key, buffer);
      set_window(parts, windowed);
      return key_serde_.read(parts.key, windowed.key);
    };
    return decode<Key>(source_->scan(key != nullptr ? &*bytes : nullptr, cursor, page), read_key);
  }

 private:
  const streams::Materialized<K, V>& options() const {
    return std::any_cast<const streams::Materialized<K, V>&>(spec().options);
  }

  template <class Key>
  Result<streams::Page<Key, V>> decode(Result<streams::Page<std::string, std::string>> bytes,
                                       const auto& read_key) const {
    if (!bytes) return bytes.error();
    streams::Page<Key, V> page{.missing = std::move(bytes->missing), .next = std::move(bytes->next)};
    page.entries.reserve(bytes->entries.size());
    for (const auto& stored : bytes->entries) {
      auto& entry = page.entries.emplace_back();
      entry.timestamp = stored.timestamp;
      if (auto read = read_key(stored.key, entry.key); !read) return read.error();
      if (auto read = value_serde_.read(stored.value, entry.value); !read) return read.error();
    }
    return page;
  }

  std::shared_ptr<const QuerySource> source_;
  streams::KeyPartitioner<K> partitioner_;
  streams::AnySerde<K> key_serde_;
  streams::AnySerde<V> value_serde_;
};

}  // namespace weir::detail
