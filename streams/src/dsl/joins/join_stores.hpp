#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/streams/detail/joiner.hpp>

#include "streams/src/dsl/joins/raw_store.hpp"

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

  /// Calls `action(value, timestamp)`, oldest first. Both limits are included.
  void for_each(std::string_view key, Timestamp from, Timestamp to, const auto& action) const {
    Cursor cursor = Cursor::of_times(layout_, highest_time_, {key, from, to}, streams::Order::ascending);
    while (const auto entry = cursor.next(bytes())) action(entry->value, layout_.time_of(entry->key));
  }

 private:
  StoreLayout layout_;
  /// The highest time that earlier runs of the task have stored.
  Timestamp inherited_time_;
  Timestamp highest_time_;
  std::int64_t sequence_ = 0;
  std::string key_;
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
class UnmatchedStore final : public RawStore {
 public:
  /// What the two sides share while their task runs.
  struct Times {
    /// The highest timestamp that the join has seen.
    Timestamp stream_time = no_timestamp;
    /// The next scan waits for a record of this time to close. Each scan sets it, and a new record may lower it.
    std::optional<Timestamp> watched{};
    /// By the wall clock.
    Timestamp next_scan = 0;
  };

  explicit UnmatchedStore(const StoreBinding& binding) : RawStore(binding) {}

  Times& times() { return times_; }

  // `now` is the timestamp for the changelog.
  void add(const UnmatchedKey& key, std::string_view value, Timestamp now);
  void erase_if_present(const UnmatchedKey& key, Timestamp now);

  /// These give null at the end, and what they give is valid until the next of them. The order is that of timestamp,
  /// side and key.
  const Unmatched* first();
  const Unmatched* next();
  const Unmatched* last();

 private:
  std::string_view bytes_of(const UnmatchedKey& key);
  const Unmatched* visit(const std::optional<StoredEntry>& entry);

  Times times_;
  /// No entry is earlier. A scan that starts here does not step over all that has been deleted.
  Timestamp earliest_ = 0;
  std::string key_;
  std::string value_;
  Unmatched extended_;
  std::string visited_key_;
  std::string visited_value_;
  Unmatched visited_;
};

}  // namespace weir::detail
