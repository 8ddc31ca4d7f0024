#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include <weir/streams/detail/operators/suppress.hpp>
#include <weir/streams/detail/store/fallback_budget.hpp>
#include <weir/streams/detail/store/rows.hpp>
#include <weir/streams/detail/store/store_spec.hpp>

#include "streams/src/operators/windows/due_index.hpp"
#include "streams/src/operators/windows/suppress_format.hpp"

namespace weir::detail {

/// The store of a suppression: the latest update of each key, which its index lists by buffer time and then by key.
/// Writes wait in a cache, so an update that is soon replaced is never logged.
class SuppressBuffer final : public TypedStore {
 public:
  explicit SuppressBuffer(const StoreBinding& binding);

  /// This comes first. Changelog records are stamped with the context's wall clock.
  void open(const streams::ProcessorContext& context, TableUpdates& updates, DueIndex& index);
  /// Counts and lists a slice of the rows from before the task started. Returns `is_loaded()`.
  bool load_slice();
  bool is_loaded() const { return !unloaded_from_; }

  const ByteStore& bytes_below() const { return rows_.flushed(); }
  Suppression state_of(std::string_view key);

  // The rest requires it to be loaded.

  std::int64_t records() const { return records_; }
  std::int64_t bytes() const { return bytes_; }

  /// A key that is held already keeps its buffer time and its prior value.
  void put(std::string_view key, HeldUpdate update);
  /// Valid until the next call, or until the buffer changes.
  std::optional<HeldUpdate> find(std::string_view key);
  /// For while a key is being forwarded.
  Forwarding<void> forwarding(std::string_view key) { return {*updates_, forwarding_, key, nullptr}; }
  /// The key must be held.
  void remove(std::string_view key);
  /// Ends what `find` has given.
  void trim() { budget_.enforce(); }

  // These require a record.
  const std::string& oldest_key() const { return index_->front().key; }
  Timestamp oldest_time() const { return index_->front().time; }
  Timestamp newest_time() const { return newest_time_; }

 private:
  struct Held {
    std::string encoded{};
    /// The number of the table update that last reached it. That is not stored.
    std::uint64_t update = 0;
  };
  struct HeldSerde;

  bool flush() override { return rows_.flush(); }
  bool needs_flush() const override { return rows_.needs_flush(); }

  HeldUpdate decode(const Held& held) { return decode_held_update(held.encoded, other_headers_).value(); }
  void list(std::string_view key, Timestamp buffer_time);
  void drop_stale_entries();

  FallbackBudget budget_;
  Rows<Held> rows_;
  const streams::ProcessorContext* context_ = nullptr;
  TableUpdates* updates_ = nullptr;
  /// Its first entry is that of a row. Later ones may be left from rows that were removed out of turn.
  DueIndex* index_ = nullptr;
  bool may_have_stale_entries_ = false;
  const Forwarding<void>* forwarding_ = nullptr;
  std::optional<std::string> unloaded_from_{std::in_place};
  std::int64_t records_ = 0;
  std::int64_t bytes_ = 0;
  Timestamp newest_time_ = no_timestamp;
  /// The keys that the table update with this number has both reached and released.
  absl::flat_hash_set<std::string> just_passed_;
  std::uint64_t just_passed_in_ = 0;
  // Members, so that their memory is reused.
  protocol::Buffer encoded_;
  std::vector<HeaderView> found_headers_;
  std::vector<HeaderView> other_headers_;
};

}  // namespace weir::detail
