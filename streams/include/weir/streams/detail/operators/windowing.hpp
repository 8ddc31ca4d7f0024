#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <weir/streams/detail/operators/draft.hpp>
#include <weir/streams/detail/store/cache.hpp>
#include <weir/streams/windows.hpp>

// The half of a windowed aggregation that needs no types: which rows a record changes, and when they are final.

namespace weir::detail {

enum class WindowKind : std::int8_t { time, sliding, session };

/// In milliseconds.
struct WindowRules {
  WindowKind kind = WindowKind::time;
  /// The size, the time difference or the inactivity gap.
  std::int64_t length = 0;
  std::int64_t advance = 0;
  std::int64_t grace = 0;
  /// Empty forwards each update.
  std::optional<streams::FinalResults> final_results{};
  /// Whether the aggregate is the number of records.
  bool is_count = false;

  Closing closing() const;
  /// How much longer than their retention rows are needed to place a record among them.
  std::int64_t expiry_delay() const;
  streams::Window window_of(const TimedKey& parts) const;
};

/// These fail the draft if a duration is invalid.
WindowRules rules_of(const streams::TimeWindows& windows, Draft& draft);
WindowRules rules_of(const streams::SlidingWindows& windows, Draft& draft);
WindowRules rules_of(const streams::SessionWindows& windows, Draft& draft);
void check_idle_timeout(std::optional<std::chrono::milliseconds> timeout, Draft& draft);
/// The retention that the user chose, if it is long enough, or else the shortest that is.
std::chrono::milliseconds retention_for(const WindowRules& rules, const std::string& store,
                                        std::optional<std::chrono::milliseconds> chosen, Draft& draft);

/// A row of the current record's key.
struct WindowRow {
  std::string_view storage_key{};
  streams::Window window{};
};

/// The typed half. It works on the current record, and forwards what it writes unless only final results are wanted.
/// A `source` is the storage key of a row that exists.
class WindowValues {
 public:
  /// Adds the record to a row, which starts afresh if it is absent. Returns whether it was.
  virtual bool add(const WindowRow& row) = 0;
  /// The same for a count, with several records of any key and the highest of their timestamps. It forwards nothing.
  virtual bool add_count(std::string_view storage_key, std::int64_t records, Timestamp timestamp) = 0;
  /// Overwrites a row with a copy of `source`, or else the initial value, and adds the record.
  virtual void extend(const WindowRow& row, std::optional<std::string_view> source) = 0;
  /// The row must exist.
  virtual void erase(const WindowRow& row) = 0;

  // These build one value aside, and then store it.
  virtual void hold_initial() = 0;
  virtual void hold_copy(std::string_view source) = 0;
  virtual void merge_into_held(std::string_view source) = 0;
  virtual void add_to_held() = 0;
  virtual void put_held(const WindowRow& row, Timestamp timestamp) = 0;

  /// Forwards a final result, of any key.
  virtual void emit(const StoredEntry& row) = 0;

 protected:
  ~WindowValues() = default;
};

/// What a Windowing works on. It all outlives the Windowing.
struct WindowingParts {
  const WindowRules& rules;
  WindowValues& values;
  Node& node;
  const std::string& store;
  StoreLayout layout;
  const Cache& rows;
  Timestamp& highest_time;
  WindowNotes& notes;
};

class Windowing {
 public:
  virtual ~Windowing() = default;

  /// For a record with this serialized key. Returns false if it was late for all its windows.
  virtual bool add(std::string_view key, Timestamp timestamp, bool has_headers) = 0;
};

/// For the node's `init()`.
std::unique_ptr<Windowing> make_windowing(const WindowingParts& parts);

}  // namespace weir::detail
