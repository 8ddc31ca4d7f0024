#pragma once

#include <cstddef>
#include <list>
#include <string>
#include <string_view>
#include <utility>

#include <absl/container/flat_hash_map.h>

namespace weir::schema_registry {

/// A map that forgets what was used longest ago, to keep within a number of entries and of bytes. Not thread-safe.
template <class Value>
class Lru {
 public:
  Lru(std::size_t max_entries, std::size_t max_bytes) : max_entries_(max_entries), max_bytes_(max_bytes) {}

  /// Null if there is none. Valid until the next change.
  const Value* find(std::string_view key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return &found->second->value;
  }

  /// `bytes` is what the value holds.
  void put(std::string_view key, Value value, std::size_t bytes = 0) {
    if (const auto old = index_.find(key); old != index_.end()) erase(old->second);
    entries_.push_front({std::string(key), std::move(value), key.size() + bytes});
    index_.emplace(entries_.front().key, entries_.begin());
    bytes_ += entries_.front().bytes;
    while (entries_.size() > max_entries_ || bytes_ > max_bytes_) erase(std::prev(entries_.end()));
  }

  void clear() {
    index_.clear();
    entries_.clear();
    bytes_ = 0;
  }

 private:
  struct Entry {
    std::string key;
    Value value;
    std::size_t bytes;
  };
  using Position = typename std::list<Entry>::iterator;

  void erase(Position entry) {
    bytes_ -= entry->bytes;
    index_.erase(entry->key);
    entries_.erase(entry);
  }

  std::size_t max_entries_;
  std::size_t max_bytes_;
  std::size_t bytes_ = 0;
  std::list<Entry> entries_;
  absl::flat_hash_map<std::string_view, Position> index_;
};

}  // namespace weir::schema_registry
