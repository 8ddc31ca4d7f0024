#include "streams/src/operators/table_expiry.hpp"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <memory>
#include <utility>

#include <fmt/core.h>

#include <weir/streams/detail/operators/table_expiry.hpp>

#include "protocol/src/big_endian.hpp"

namespace weir::detail {
namespace {

using std::chrono::milliseconds;
using streams::PunctuationType;

/// A turn does this much besides keeping up with new rows, so that a mass expiry holds up neither polls nor commits.
constexpr std::size_t rows_per_turn = 10'000;
constexpr milliseconds catch_up_interval{10};

/// A store without a changelog that lists a table's keys by timestamp. A row is listed when it is created, not whenever
/// it is written: one that turns out to be newer when its turn comes is listed again.
class ExpiryIndex final : public TypedStore, public TableExpiry {
 public:
  ExpiryIndex(const StoreBinding& binding, std::int64_t time_to_live)
      : index_(binding.bytes), time_to_live_(time_to_live) {}

  /// Only the first call counts.
  void start(streams::ProcessorContext& context, const Cache& table, Erase erase);

  std::optional<Timestamp> expired_at(Timestamp timestamp) const override {
    return timestamp <= last_expired() ? std::optional(timestamp + time_to_live_) : std::nullopt;
  }

 private:
  bool flush() override { return false; }
  bool needs_flush() const override { return false; }

  void list(std::string_view key, Timestamp timestamp) override;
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

void ExpiryIndex::start(streams::ProcessorContext& context, const Cache& table, Erase erase) {
  if (context_ != nullptr) return;
  context_ = &context;
  table_ = &table;
  erase_ = std::move(erase);
  inherited_ = Cursor::of_prefix({}, streams::Order::ascending);
  context.schedule(milliseconds{1}, PunctuationType::stream_time, [this](Timestamp) { run(); });
}

void ExpiryIndex::list(std::string_view key, Timestamp timestamp) {
  timestamp = std::max<Timestamp>(timestamp, 0);
  entry_.resize(sizeof timestamp);
  protocol::store_big_endian(entry_.data(), timestamp);
  index_.put(entry_.append(key), "", timestamp);
  earliest_ = std::min(earliest_, timestamp);
  if (entry_ < lowest_entry_) lowest_entry_ = entry_;
  ++listed_since_run_;
}

Timestamp ExpiryIndex::last_expired() const { return std::max<Timestamp>(context_->stream_time(), 0) - time_to_live_; }

void ExpiryIndex::run() {
  const std::size_t budget = rows_per_turn + 2 * listed_since_run_;
  const bool is_listed = list_inherited_rows(budget);
  const bool is_done = expire_rows(budget) && is_listed;
  listed_since_run_ = 0;
  if (is_done && catching_up_) std::exchange(catching_up_, std::nullopt)->cancel();
  if (!is_done && !catching_up_) {
    catching_up_ =
        context_->schedule(catch_up_interval, PunctuationType::wall_clock_time, [this](Timestamp) { run(); });
  }
}

bool ExpiryIndex::list_inherited_rows(std::size_t budget) {
  for (; inherited_ && budget > 0; --budget) {
    if (const auto row = inherited_->next(table_->flushed())) {
      list(row->key, row->timestamp);
    } else {
      inherited_.reset();
    }
  }
  return !inherited_;
}

bool ExpiryIndex::expire_rows(std::size_t budget) {
  const Timestamp latest = last_expired();
  for (; earliest_ <= latest && budget > 0; --budget) {
    const auto entry = index_.first_in({lowest_entry_});
    earliest_ = entry ? entry->timestamp : end_of_time;
    if (earliest_ > latest) break;
    lowest_entry_ = due_entry_ = entry->key;
    index_.put(due_entry_, std::nullopt, earliest_);
    const std::string_view key = std::string_view(due_entry_).substr(sizeof(Timestamp));
    const auto row = table_->get(key);
    if (!row) continue;
    if (row->timestamp > latest) {
      list(key, row->timestamp);
    } else {
      erase_(key, row->timestamp + time_to_live_);
    }
  }
  return earliest_ > latest;
}

}  // namespace

StoreSpec expiry_store_spec(const StoreSpec& table, std::int64_t time_to_live) {
  return {.name = table.name + "-expiry",
          .storage = table.storage,
          .logging = false,
          .make = [time_to_live](const StoreBinding& binding) -> std::unique_ptr<TypedStore> {
            return std::make_unique<ExpiryIndex>(binding, time_to_live);
          }};
}

TableExpiry& TableExpiry::attach(streams::ProcessorContext& context, std::string_view name, const Cache& table,
                                 Erase erase) {
  auto& expiry = dynamic_cast<ExpiryIndex&>(store_of(context, name));
  expiry.start(context, table, std::move(erase));
  return expiry;
}

void set_time_to_live(Draft& draft, const std::string& node, TableState& table, milliseconds time_to_live) {
  const auto fail = [&](std::string_view what) { draft.fail(fmt::format("the table '{}' {}", node, what)); };
  if (!table.can_expire) return fail("needs a key-value store of its own for a time to live: give it a named one");
  if (time_to_live.count() < 1) return fail("needs a time to live of at least 1 ms");
  if (table.time_to_live) return fail("has a time to live already");
  table.time_to_live = time_to_live.count();
  table.materialized = true;
}

}  // namespace weir::detail
