#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <weir/streams/answer.hpp>
#include <weir/streams/detail/store/query_source.hpp>
#include <weir/streams/windowed.hpp>

namespace weir::streams {

/// Reads a store's last commit, from `Application::store()`. Any number of threads may use it and its copies at once.
/// It stays valid through rebalances and may outlive the Application; once that has stopped, calls fail with `closed`.
///
/// Results are copies. One call sees each partition as of one commit. Scans are in the order of the serialized keys.
template <class K, class V>
class ReadOnlyKeyValueStore {
 public:
  explicit ReadOnlyKeyValueStore(detail::TypedQueries<K, V> queries) : queries_(std::move(queries)) {}

  /// Without a `partition`, it looks in that of the key.
  Result<Answer<V>> get(const K& key, std::optional<std::int32_t> partition = {}) const {
    const Result<detail::QueryKey> bytes = queries_.query_key(key);
    if (!bytes) return bytes.error();
    return queries_.get(*bytes, bytes->bytes, partition);
  }

  Result<Page<K, V>> all(const PageOptions& page = {}) const { return prefix({}, page); }

  /// Includes both ends. It is empty if the bytes of `from` come after those of `to`.
  Result<Page<K, V>> range(const K& from, const K& to, const PageOptions& page = {}) const {
    const Result<detail::QueryKey> first = queries_.query_key(from);
    const Result<detail::QueryKey> last = first ? queries_.query_key(to) : first;
    if (!last) return last.error();
    return queries_.scan(detail::Cursor::of_range(first->bytes, last->bytes, page.order), page);
  }

  /// The entries whose serialized keys begin with `bytes`.
  Result<Page<K, V>> prefix(std::string_view bytes, const PageOptions& page = {}) const {
    return queries_.scan(detail::Cursor::of_prefix(bytes, page.order), page);
  }

 private:
  detail::TypedQueries<K, V> queries_;
};

/// The reads of a WindowStore, under the rules of ReadOnlyKeyValueStore.
template <class K, class V>
class ReadOnlyWindowStore {
 public:
  explicit ReadOnlyWindowStore(detail::TypedQueries<K, V> queries) : queries_(std::move(queries)) {}

  Result<Answer<V>> get(const K& key, Timestamp start, std::optional<std::int32_t> partition = {}) const {
    return queries_.get(key, start, 0, partition);
  }

  /// The windows of `key` that start from `from` to `to`, both included, in the order of their starts.
  Result<Page<Windowed<K>, V>> fetch(const K& key, Timestamp from, Timestamp to, const PageOptions& page = {}) const {
    return scan(&key, {.from = from, .to = to}, page);
  }

  /// The same for all keys. Each key's windows are in order, but different keys may be interleaved.
  Result<Page<Windowed<K>, V>> fetch_all(Timestamp from, Timestamp to, const PageOptions& page = {}) const {
    return scan(nullptr, {.from = from, .to = to}, page);
  }

  Result<Page<Windowed<K>, V>> all(const PageOptions& page = {}) const { return scan(nullptr, {}, page); }

 private:
  Result<Page<Windowed<K>, V>> scan(const K* key, const detail::TimeQuery& times, const PageOptions& page) const {
    return queries_.template scan_times<Windowed<K>>(key, times, page, [&](const auto& parts, Windowed<K>& found) {
      found.window = detail::window_from(parts.time, queries_.spec().window_size);
    });
  }

  detail::TypedQueries<K, V> queries_;
};

/// The reads of a SessionStore, under the rules of ReadOnlyKeyValueStore.
template <class K, class V>
class ReadOnlySessionStore {
 public:
  explicit ReadOnlySessionStore(detail::TypedQueries<K, V> queries) : queries_(std::move(queries)) {}

  Result<Answer<V>> get(const K& key, Window session, std::optional<std::int32_t> partition = {}) const {
    return queries_.get(key, session.end, session.start, partition);
  }

  /// The sessions of `key` that end at or after `earliest_end` and start at or before `latest_start`, in the order of
  /// their ends.
  Result<Page<Windowed<K>, V>> find_sessions(const K& key, Timestamp earliest_end, Timestamp latest_start,
                                             const PageOptions& page = {}) const {
    return scan(&key, {.from = earliest_end, .highest_tail = latest_start}, page);
  }

  Result<Page<Windowed<K>, V>> fetch(const K& key, const PageOptions& page = {}) const { return scan(&key, {}, page); }

  /// Each key's sessions are in order, but different keys may be interleaved.
  Result<Page<Windowed<K>, V>> all(const PageOptions& page = {}) const { return scan(nullptr, {}, page); }

 private:
  Result<Page<Windowed<K>, V>> scan(const K* key, const detail::TimeQuery& times, const PageOptions& page) const {
    return queries_.template scan_times<Windowed<K>>(
        key, times, page, [](const auto& parts, Windowed<K>& found) { found.window = {parts.tail, parts.time}; });
  }

  detail::TypedQueries<K, V> queries_;
};

}  // namespace weir::streams
