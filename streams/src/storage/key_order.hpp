#pragma once

#include <string_view>
#include <utility>

#include <absl/container/btree_set.h>

#include <weir/streams/detail/store/byte_store.hpp>

namespace weir::streams {

/// Entries that live elsewhere, sorted by their `key()`. It keeps the last two places at which it was used, and
/// searches only for a key that is next to neither. So a step of a scan takes a few comparisons, also while a second
/// scan is under way or the scan erases what it finds.
template <class Entry>
class KeyOrder {
 public:
  KeyOrder() = default;
  KeyOrder(const KeyOrder&) = delete;
  KeyOrder& operator=(const KeyOrder&) = delete;

  /// Does nothing if it has the key.
  void insert(const Entry* entry) { place_ = other_place_ = entries_.insert(lower_bound(entry->key()), entry); }

  void erase(const Entry* entry) {
    const Place place = lower_bound(entry->key());
    if (place != entries_.end() && *place == entry) place_ = other_place_ = entries_.erase(place);
  }

  void clear() {
    entries_.clear();
    place_ = other_place_ = entries_.end();
  }

  /// Both give null if the range has no entry.
  const Entry* first_in(const detail::KeyRange& range) const {
    const Place place = lower_bound(range.from);
    return place != entries_.end() && (!range.end || (*place)->key() < *range.end) ? *place : nullptr;
  }

  const Entry* last_in(const detail::KeyRange& range) const {
    Place place = range.end ? lower_bound(*range.end) : entries_.end();
    return place != entries_.begin() && (*--place)->key() >= range.from ? *place : nullptr;
  }

 private:
  struct Less {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)

    static std::string_view key_of(std::string_view key) { return key; }
    static std::string_view key_of(const Entry* entry) { return entry->key(); }
    bool operator()(const auto& one, const auto& other) const { return key_of(one) < key_of(other); }
  };
  using Entries = absl::btree_set<const Entry*, Less>;
  using Place = typename Entries::const_iterator;

  Place lower_bound(std::string_view key) const {
    if (step_to(key)) return place_;
    std::swap(place_, other_place_);
    if (place_ == other_place_ || !step_to(key)) place_ = entries_.lower_bound(key);
    return place_;
  }

  /// Moves `place_` to the first entry that is not below the key, if that is at most one step away.
  bool step_to(std::string_view key) const {
    Place place = place_;
    if (is_below(place, key)) {
      if (is_below(++place, key)) return false;
    } else if (!follows_lower(place, key) && !follows_lower(--place, key)) {
      return false;
    }
    place_ = place;
    return true;
  }

  bool is_below(Place place, std::string_view key) const { return place != entries_.end() && (*place)->key() < key; }
  bool follows_lower(Place place, std::string_view key) const {
    return place == entries_.begin() || (*--place)->key() < key;
  }

  Entries entries_;
  /// The latest is first. Each change of the entries sets both.
  mutable Place place_ = entries_.end();
  mutable Place other_place_ = entries_.end();
};

}  // namespace weir::streams
