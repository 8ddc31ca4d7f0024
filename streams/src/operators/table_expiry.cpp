#include <algorithm>
#include <chrono>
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

}  // namespace

StoreSpec TableExpiry::spec_for(const StoreSpec& table, std::int64_t time_to_live) {
  return {.name = table.name + "-expiry",
          .storage = table.storage,
          .logging = false,
          .make = [time_to_live](const StoreBinding& binding) -> std::unique_ptr<TypedStore> {
            return std::make_unique<TableExpiry>(binding, time_to_live);
          }};
}

TableExpiry::TableExpiry(const StoreBinding& binding, std::int64_t time_to_live)
    : index_(binding.bytes), time_to_live_(time_to_live) {}

TableExpiry& TableExpiry::attach(streams::ProcessorContext& context, std::string_view name, const Cache& table,
                                 Erase erase) {
  auto& expiry = dynamic_cast<TableExpiry&>(store_of(context, name));
  if (expiry.context_ != nullptr) return expiry;
  expiry.context_ = &context;
  expiry.table_ = &table;
  expiry.erase_ = std::move(erase);
  expiry.inherited_ = Cursor::of_prefix({}, streams::Order::ascending);
  context.schedule(milliseconds{1}, PunctuationType::stream_time, [&expiry](Timestamp) { expiry.run(); });
  return expiry;
}

void TableExpiry::list(std::string_view key, Timestamp timestamp) {
  timestamp = std::max<Timestamp>(timestamp, 0);
  entry_.resize(sizeof timestamp);
  protocol::store_big_endian(entry_.data(), timestamp);
  index_.put(entry_.append(key), "", timestamp);
  earliest_ = std::min(earliest_, timestamp);
  if (entry_ < lowest_entry_) lowest_entry_ = entry_;
  ++listed_since_run_;
}

Timestamp TableExpiry::last_expired() const { return std::max<Timestamp>(context_->stream_time(), 0) - time_to_live_; }

void TableExpiry::run() {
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

bool TableExpiry::list_inherited_rows(std::size_t budget) {
  for (; inherited_ && budget > 0; --budget) {
    if (const auto row = inherited_->next(table_->flushed())) {
      list(row->key, row->timestamp);
    } else {
      inherited_.reset();
    }
  }
  return !inherited_;
}

bool TableExpiry::expire_rows(std::size_t budget) {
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

void set_time_to_live(Draft& draft, const std::string& node, TableState& table, milliseconds time_to_live) {
  const auto fail = [&](std::string_view what) { draft.fail(fmt::format("the table '{}' {}", node, what)); };
  if (!table.can_expire) return fail("needs a key-value store of its own for a time to live: give it a named one");
  if (time_to_live.count() < 1) return fail("needs a time to live of at least 1 ms");
  if (table.time_to_live) return fail("has a time to live already");
  table.time_to_live = time_to_live.count();
  table.materialized = true;
}

}  // namespace weir::detail
