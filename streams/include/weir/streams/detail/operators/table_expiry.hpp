#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <weir/streams/detail/operators/draft.hpp>

namespace weir::detail {

/// Deletes the rows of a table whose time to live has passed. It is a store of its own, without a changelog, that
/// lists the table's keys by timestamp. A row is listed when it is created, not whenever it is written: one that turns
/// out to be newer when its turn comes is listed again.
class TableExpiry final : public TypedStore {
 public:
  /// Deletes a row and forwards that.
  using Erase = std::function<void(std::string_view key, Timestamp timestamp)>;

  static StoreSpec spec_for(const StoreSpec& table, std::int64_t time_to_live);

  TableExpiry(const StoreBinding& binding, std::int64_t time_to_live);

  /// For the `init()` of each node that writes the table.
  static TableExpiry& attach(streams::ProcessorContext& context, std::string_view name, const Cache& table,
                             Erase erase);
  /// When a row with this timestamp expired, if it has.
  std::optional<Timestamp> expired_at(Timestamp timestamp) const {
    return timestamp <= last_expired() ? std::optional(timestamp + time_to_live_) : std::nullopt;
  }

  /// `previous` is empty for a new row.
  void on_written(std::string_view key, std::optional<Timestamp> previous, Timestamp timestamp) {
    if (!previous || timestamp < *previous) list(key, timestamp);
  }

 private:
  bool flush() override { return false; }
  bool needs_flush() const override { return false; }

  void list(std::string_view key, Timestamp timestamp);
  Timestamp last_expired() const;
  void run();
  // These return whether they have finished within `budget` rows.
  bool list_inherited_rows(std::size_t budget);
  bool expire_rows(std::size_t budget);

  ByteStore& index_;
  std::int64_t time_to_live_;
  streams::ProcessorContext* context_ = nullptr;
  const Cache* table_ = nullptr;
  Erase erase_;
  /// The rows from before the task started that are not listed yet.
  std::optional<Cursor> inherited_;
  /// Runs while there is more to do than one turn allows.
  std::optional<streams::Cancellable> catching_up_;
  /// Nothing is listed under an earlier time.
  Timestamp earliest_ = end_of_time;
  /// Nor below this. A search that starts here does not step over all that has been deleted.
  std::string lowest_entry_;
  std::size_t listed_since_run_ = 0;
  std::string entry_;
  std::string due_entry_;
};

void set_time_to_live(Draft& draft, const std::string& node, TableState& table, std::chrono::milliseconds time_to_live);

}  // namespace weir::detail
