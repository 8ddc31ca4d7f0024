#include "streams/src/state/committed_store.hpp"

namespace weir::streams {

std::optional<detail::StoredEntry> CommittedStore::get(std::string_view key) const {
  return entry_at(entries_.find(lookup_key(key)));
}

std::optional<detail::StoredEntry> CommittedStore::first_in(const detail::KeyRange& range) const {
  const auto found = entry_at(entries_.lower_bound(lookup_key(range.from)));
  return found && range.contains(found->key) ? found : std::nullopt;
}

std::optional<detail::StoredEntry> CommittedStore::last_in(const detail::KeyRange& range) const {
  auto place = range.end ? entries_.lower_bound(lookup_key(*range.end)) : entries_.end();
  if (place == entries_.begin()) return std::nullopt;
  const auto found = entry_at(--place);
  return range.contains(found->key) ? found : std::nullopt;
}

void CommittedStore::put(std::string_view key, NullableBytes value, Timestamp timestamp) {
  if (!value) {
    entries_.erase(lookup_key(key));
    return;
  }
  Value& stored = entries_[lookup_key(key)];
  stored.bytes = *value;
  stored.timestamp = timestamp;
}

void CommittedStore::clear() {
  entries_.clear();
  changelog_offset_ = 0;
}

std::optional<detail::StoredEntry> CommittedStore::entry_at(Entries::const_iterator place) const {
  if (place == entries_.end()) return std::nullopt;
  return detail::StoredEntry{place->first, place->second.bytes, place->second.timestamp};
}

}  // namespace weir::streams
