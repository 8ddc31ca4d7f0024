#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include <weir/record.hpp>
#include <weir/result.hpp>

namespace weir::detail {

inline constexpr Timestamp end_of_time = std::numeric_limits<Timestamp>::max();

enum class StoreKind : std::int8_t { key_value, window, session };

/// The parts of a key in a window or session store.
struct TimedKey {
  std::string_view key{};
  /// A window's start or a session's end. Never negative.
  Timestamp time = 0;
  /// A window's sequence number or a session's start. Never negative.
  std::int64_t tail = 0;
};

/// How far a window or session store has got.
struct StoreTimes {
  /// The latest window start or session end that it has held.
  Timestamp highest = no_timestamp;
  /// Entries expire by this time, which is no later.
  Timestamp present = no_timestamp;
};

/// Updates of a store that an operator has put off, so as to make several in one.
class DeferredUpdates {
 public:
  /// Writes them to the store's cache, and forwards nothing.
  virtual void apply() = 0;

 protected:
  ~DeferredUpdates() = default;
};

/// What the operators on a window or session store know of it while their task runs.
struct WindowNotes {
  /// Where only final results are forwarded: those before this time have been.
  Timestamp emitted_before = 0;
  /// Of the sessions written so far. It bounds a search while the store is far ahead of a record.
  std::int64_t longest_session = 0;
  /// Null unless there may be any.
  DeferredUpdates* deferred = nullptr;
};

/// How a store's keys are laid out. A changelog has Java's keys, `key, time, tail`, which neither keep the entries of
/// a key together nor the expired ones apart. So storage has `segment, key, 0, 0, time, tail`, where a segment is a
/// number for a stretch of time and each zero byte of the key is followed by 255. Numbers are big-endian. A key-value
/// store has the plain key in both places.
///
/// A result that is a view lies in the argument or in `buffer`, which must not be the same.
struct StoreLayout {
  StoreKind kind = StoreKind::key_value;
  /// An entry has expired once the store's present is this much later, in milliseconds.
  std::int64_t retention = 0;
  /// Whether its present waits for a clock. Otherwise that is the highest time that it has held.
  bool is_clocked = false;

  friend bool operator==(const StoreLayout&, const StoreLayout&) = default;

  /// Fails on a key that no such store can have written.
  Result<std::string_view> storage_key(std::string_view changelog_key, std::string& buffer) const;
  std::string_view changelog_key(std::string_view storage_key, std::string& buffer) const;
  /// `no_timestamp` in a key-value store.
  Timestamp time_of(std::string_view storage_key) const;
  /// Everything below this storage key has expired. It is empty in a key-value store.
  std::string first_live_key(Timestamp present) const;

  // The rest is not for key-value stores.

  std::string_view join(const TimedKey& parts, std::string& buffer) const;
  TimedKey split(std::string_view storage_key, std::string& buffer) const;
  std::int64_t tail_of(std::string_view storage_key) const;
  Timestamp first_live_time(Timestamp present) const;
  std::int64_t segment_of(Timestamp time) const;
  Timestamp first_time_in_segment(Timestamp time) const;
  Timestamp last_time_in_segment(Timestamp time) const;
  /// Sorts before all keys of the segment.
  static std::string segment_key(std::int64_t segment);
  /// Sorts before the segment's entries of `key` from `time` on, and after its earlier ones.
  static std::string bound(std::int64_t segment, std::string_view key, std::uint64_t time);
};

}  // namespace weir::detail
