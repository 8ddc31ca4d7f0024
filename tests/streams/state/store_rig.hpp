#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include <weir/streams/detail/store/store_spec.hpp>

#include "streams/src/state/cache_budget.hpp"

namespace weir::test {

/// The bytes below a typed store, which remember what was written to them.
class MapBytes final : public detail::ByteStore {
 public:
  std::optional<detail::StoredEntry> get(std::string_view key) const override {
    ++reads;
    return entry_at(entries_.find(key), {});
  }

  std::optional<detail::StoredEntry> first_in(const detail::KeyRange& range) const override {
    return entry_at(entries_.lower_bound(range.from), range);
  }

  std::optional<detail::StoredEntry> last_in(const detail::KeyRange& range) const override {
    const auto end = range.end ? entries_.lower_bound(*range.end) : entries_.end();
    return end == entries_.begin() ? std::nullopt : entry_at(std::prev(end), range);
  }

  void put(std::string_view key, NullableBytes value, Timestamp timestamp) override {
    writes.push_back(std::string(key) + "=" + std::string(value.value_or("null")));
    if (value) {
      entries_[std::string(key)] = {std::string(*value), timestamp};
    } else {
      entries_.erase(std::string(key));
    }
  }

  std::vector<std::string> writes;
  mutable int reads = 0;

 private:
  using Entries = std::map<std::string, std::pair<std::string, Timestamp>, std::less<>>;

  std::optional<detail::StoredEntry> entry_at(Entries::const_iterator place, const detail::KeyRange& range) const {
    if (place == entries_.end() || !range.contains(place->first)) return std::nullopt;
    return detail::StoredEntry{place->first, place->second.first, place->second.second};
  }

  Entries entries_;
};

/// What a task gives to a typed store.
struct StoreRig {
  explicit StoreRig(std::size_t cache_bytes) : budget(cache_bytes) {}

  detail::StoreBinding binding() { return {bytes, budget, now}; }

  MapBytes bytes;
  detail::CacheBudget budget;
  Timestamp now = 0;
};

}  // namespace weir::test
