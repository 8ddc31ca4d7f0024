#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/streams/detail/operators/joiner.hpp>

#include "streams/src/operators/joins/raw_store.hpp"

// The stores of a join of two streams. Their changelogs have Java's bytes.

namespace weir::detail {

/// One stream's recent records, under their key, timestamp and a sequence number.
class JoinWindowStore final : public RawStore {
 public:
  JoinWindowStore(const StoreBinding& binding, StoreLayout layout)
      : RawStore(binding),
        layout_(layout),
        inherited_time_(binding.highest_time),
        highest_time_(binding.highest_time) {}

  /// A null value is never found. As in Java, it still takes a number and reaches the changelog.
  void put(std::string_view key, NullableBytes value, Timestamp timestamp, std::span<const HeaderView> headers);

  // In these two both limits are included, and `from` must not have expired.

  /// Calls `action(value, timestamp)`, oldest first.
  void for_each(std::string_view key, Timestamp from, Timestamp to, const auto& action) const {
    scan(key, from, to, [&](const StoredEntry& entry) {
      action(entry.value, layout_.time_of(entry.key));
      return true;
    });
  }
  std::optional<Timestamp> first_time(std::string_view key, Timestamp from, Timestamp to) const;

  Timestamp inherited_time() const { return inherited_time_; }

 private:
  struct Bounds {
    std::string from{};
    std::string end{};
  };

  /// The times must be in one segment.
  void set_bounds(Bounds& bounds, std::string_view key, Timestamp from, Timestamp to) const;

  /// Goes on while `visit(entry)` returns true. Each record is looked up, so unlike a Cursor this allocates nothing.
  void scan(std::string_view key, Timestamp from, Timestamp to, const auto& visit) const {
    from = std::max<Timestamp>(from, 0);
    to = std::min(to, highest_time_);
    // Taken out, so that `visit` may scan too.
    Bounds bounds = std::move(bounds_);
    for (bool goes_on = from <= to; goes_on;) {
      const Timestamp last = std::min(to, layout_.last_time_in_segment(from));
      set_bounds(bounds, key, from, last);
      while (goes_on) {
        const auto entry = bytes().first_in({bounds.from, bounds.end});
        if (!entry) break;
        bounds.from.assign(entry->key).push_back('\0');
        goes_on = visit(*entry);
      }
      if (last == to) break;
      from = last + 1;
    }
    bounds_ = std::move(bounds);
  }

  StoreLayout layout_;
  /// The highest time that earlier runs of the task have stored.
  Timestamp inherited_time_;
  Timestamp highest_time_;
  std::int64_t sequence_ = 0;
  std::string key_;
  mutable Bounds bounds_;
};

struct UnmatchedKey {
  Timestamp timestamp = no_timestamp;
  JoinSide side = JoinSide::left;
  std::string_view key{};
};

/// The records that have all of an UnmatchedKey in common.
struct Unmatched : UnmatchedKey {
  std::vector<std::string_view> values{};
};

/// The views point into the arguments.
Result<void> read_unmatched(std::string_view key, NullableBytes value, Unmatched& unmatched);

/// The records of both streams that wait to be emitted alone, unless a partner comes first.
///
/// Java's format lists all values of a key and timestamp in one entry, which would be written again for each. So a
/// list stops growing when it is full. Such records are matched together, and their window store has them all.
class UnmatchedStore final : public RawStore {
 public:
  explicit UnmatchedStore(const StoreBinding& binding) : RawStore(binding) {}

  /// Both sides must be set before any other call.
  void set_records(JoinSide side, const JoinWindowStore& store) { records_[static_cast<std::size_t>(side)] = &store; }
  const JoinWindowStore& records(JoinSide side) const { return *records_[static_cast<std::size_t>(side)]; }

  void add(const UnmatchedKey& key, std::string_view value);
  /// `now` is the timestamp for the changelog.
  void erase_if_present(const UnmatchedKey& key, Timestamp now);
  /// Writes out the lists that are full, as far as a record can hold them, for Java to take over.
  void complete_lists();

  /// The timestamp of the first entry, or `end_of_time`.
  Timestamp earliest();

  /// These give null at the end, and what they give is valid until the next of them. The order is that of timestamp,
  /// side and key.
  const Unmatched* first_from(Timestamp timestamp);
  const Unmatched* next();
  /// Calls `action` for all values of what one of those gave.
  void for_each_value(const Unmatched& entry, const std::function<void(std::string_view)>& action) const;

  /// No entry of the side that closes sooner is earlier.
  Timestamp sooner_side_from = 0;

 private:
  std::string_view bytes_of(const UnmatchedKey& key);
  void write_list(const UnmatchedKey& key, const std::vector<std::string_view>& values);
  void complete_list(const Unmatched& entry);
  const Unmatched* visit(const std::optional<StoredEntry>& entry);

  std::array<const JoinWindowStore*, 2> records_{};
  /// No entry is earlier. A search that starts here does not step over all that has been deleted.
  Timestamp earliest_ = 0;
  bool is_earliest_exact_ = false;
  /// The lists that lack values are within these times.
  Timestamp first_incomplete_ = end_of_time;
  Timestamp last_incomplete_ = no_timestamp;
  std::string key_;
  std::string value_;
  Unmatched extended_;
  std::string visited_key_;
  std::string visited_value_;
  Unmatched visited_;
};

}  // namespace weir::detail
