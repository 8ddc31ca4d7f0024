#include "streams/src/state/uncommitted_store.hpp"

#include "streams/src/state/committed_store.hpp"

namespace weir::streams {

std::optional<detail::StoredEntry> UncommittedStore::get(std::string_view key) const {
  const auto write = writes_.find(lookup_key(key));
  if (write == writes_.end()) return committed_.get(key);
  if (write->second.deleted) return std::nullopt;
  return detail::StoredEntry{write->first, write->second.value, write->second.timestamp};
}

std::optional<detail::StoredEntry> UncommittedStore::first_in(const detail::KeyRange& range) const {
  auto below = committed_.first_in(range);
  for (auto write = writes_.lower_bound(lookup_key(range.from)); write != writes_.end(); ++write) {
    if (!range.contains(write->first) || (below && below->key < write->first)) break;
    if (!write->second.deleted) return detail::StoredEntry{write->first, write->second.value, write->second.timestamp};
    if (below && below->key == write->first) below = committed_.first_in({write->first + '\0', range.end});
  }
  return below;
}

std::optional<detail::StoredEntry> UncommittedStore::last_in(const detail::KeyRange& range) const {
  auto below = committed_.last_in(range);
  for (auto write = range.end ? writes_.lower_bound(lookup_key(*range.end)) : writes_.end();
       write != writes_.begin();) {
    --write;
    if (!range.contains(write->first) || (below && below->key > write->first)) break;
    if (!write->second.deleted) return detail::StoredEntry{write->first, write->second.value, write->second.timestamp};
    if (below && below->key == write->first) below = committed_.last_in({range.from, write->first});
  }
  return below;
}

void UncommittedStore::put(std::string_view key, NullableBytes value, Timestamp timestamp) {
  const auto [entry, is_new] = writes_.try_emplace(lookup_key(key));
  Write& write = entry->second;
  if (is_new) bytes_ += sizeof(*entry) + key.size();
  bytes_ -= write.value.size();
  write.value = value.value_or("");
  write.timestamp = timestamp;
  write.deleted = !value;
  bytes_ += write.value.size();
}

void UncommittedStore::commit() {
  for (const auto& [key, write] : writes_) {
    committed_.put(key, write.deleted ? NullableBytes() : write.value, write.timestamp);
  }
  writes_.clear();
  bytes_ = 0;
}

}  // namespace weir::streams
