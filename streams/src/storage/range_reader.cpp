#include "streams/src/storage/range_reader.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include <weir/streams/order.hpp>

#include "protocol/src/big_endian.hpp"
#include "streams/src/storage/gaps.hpp"

namespace weir::streams {
namespace {

using detail::KeyRange;
using detail::StoredEntry;

/// Stepping over this many deletes costs more than a seek past them.
constexpr std::uint64_t deletes_worth_a_seek = 32;
/// Bounds the memory of a reader that scans a whole store.
constexpr std::size_t most_gaps = 4'096;

/// A cursor that knows what it was last asked for, and so whether it can answer without a seek. Ranges are of the
/// database's keys, have an end and are not empty.
class Walker {
 public:
  enum class Distance { none, one_step, far };

  Distance distance_to(const KeyRange& range, Order order) const {
    if (order_ != order) return Distance::far;
    const bool ascends = order == Order::ascending;
    if (ascends ? range.from < from_ : *range.end > end_) return Distance::far;
    if (!cursor_->is_valid())
      return (ascends ? *range.end <= end_ : range.from >= from_) ? Distance::none : Distance::far;
    const std::string_view key = cursor_->key();
    if (ascends ? key >= range.from : key < *range.end) return Distance::none;
    const bool follows_on =
        ascends ? *range.end == end_ && is_next_after(key, range.from) : range.from == from_ && *range.end == key;
    return follows_on ? Distance::one_step : Distance::far;
  }

  /// Goes to the first key of the range in that order, and returns how many deletes were in the way.
  std::uint64_t move(const KeyRange& range, Order order, Distance distance) {
    if (distance == Distance::none) return 0;
    // If the move throws, the next one seeks.
    order_.reset();
    from_ = range.from;
    end_ = *range.end;
    if (distance == Distance::one_step) {
      order == Order::ascending ? cursor_->next() : cursor_->previous();
    } else {
      cursor_->set_range(from_, end_);
      order == Order::ascending ? cursor_->seek(from_) : cursor_->seek_last();
    }
    order_ = order;
    return cursor_->deletes_passed();
  }

  bool is_open() const { return cursor_ != nullptr; }
  void open(std::unique_ptr<Database::Cursor> opened) { cursor_ = std::move(opened); }
  const Database::Cursor& cursor() const { return *cursor_; }

 private:
  static bool is_next_after(std::string_view key, std::string_view other) {
    return other.size() == key.size() + 1 && other.back() == '\0' && other.starts_with(key);
  }

  std::unique_ptr<Database::Cursor> cursor_;
  /// The cursor is at the first key from `from_` to `end_` in this order, or invalid if there is none.
  std::optional<Order> order_;
  std::string from_;
  std::string end_;
};

class RangeReader final : public detail::ByteReader {
 public:
  RangeReader(Database& database, std::string prefix, std::string end)
      : database_(database), prefix_(std::move(prefix)), past_prefix_(std::move(end)) {}

  std::optional<StoredEntry> get(std::string_view key) const override {
    from_.assign(prefix_) += key;
    if (!database_.get(from_, value_)) return std::nullopt;
    return entry_of(from_, value_);
  }

  std::optional<StoredEntry> first_in(const KeyRange& range) const override {
    set_bounds(range);
    for (KeyRange part{from_, end_}; gaps_.skip_first(part); part = {from_, end_}) {
      gaps_.stop_at_first(part);
      const bool is_slow = walk_to(part, Order::ascending);
      const Database::Cursor& cursor = walker_.cursor();
      const bool is_found = cursor.is_valid() && cursor.key() < *part.end;
      if (!is_found) passed_ = *part.end;
      if (is_slow) gaps_.add({part.from, is_found ? cursor.key() : *part.end});
      if (is_found) return entry_of(cursor.key(), cursor.value());
      from_.swap(passed_);
    }
    return std::nullopt;
  }

  std::optional<StoredEntry> last_in(const KeyRange& range) const override {
    set_bounds(range);
    for (KeyRange part{from_, end_}; gaps_.skip_last(part); part = {from_, end_}) {
      gaps_.stop_at_last(part);
      const bool is_slow = walk_to(part, Order::descending);
      const Database::Cursor& cursor = walker_.cursor();
      const bool is_found = cursor.is_valid() && cursor.key() >= part.from;
      if (is_found) {
        if (is_slow) gaps_.add({passed_.assign(cursor.key()) += '\0', part.end});
        return entry_of(cursor.key(), cursor.value());
      }
      passed_ = part.from;
      if (is_slow) gaps_.add(part);
      end_.swap(passed_);
    }
    return std::nullopt;
  }

 private:
  void set_bounds(const KeyRange& range) const {
    if (gaps_.size() > most_gaps) gaps_.clear();
    from_.assign(prefix_) += range.from;
    range.end ? end_.assign(prefix_) += *range.end : end_.assign(past_prefix_);
  }

  /// Has `walker_` answer for the range. Returns whether it passed so many deletes that it should not do so again.
  bool walk_to(const KeyRange& range, Order order) const {
    auto distance = walker_.distance_to(range, order);
    if (distance == Walker::Distance::far) {
      std::swap(walker_, other_walker_);
      distance = walker_.distance_to(range, order);
    }
    if (!walker_.is_open()) walker_.open(database_.open_cursor(prefix_, past_prefix_));
    return walker_.move(range, order, distance) >= deletes_worth_a_seek;
  }

  StoredEntry entry_of(std::string_view key, std::string_view value) const {
    if (value.size() < sizeof(Timestamp)) throw Exception(database_.condemn("a value has no timestamp"));
    return {key.substr(prefix_.size()), value.substr(sizeof(Timestamp)),
            protocol::load_big_endian<Timestamp>(value.data())};
  }

  Database& database_;
  std::string prefix_;
  std::string past_prefix_;

  /// Two, so that two scans in turn each keep their place. The first was used last.
  mutable Walker walker_;
  mutable Walker other_walker_;
  mutable Gaps gaps_;
  /// What is left of the range that is being searched.
  mutable std::string from_;
  mutable std::string end_;
  mutable std::string passed_;
  mutable std::string value_;
};

}  // namespace

std::unique_ptr<detail::ByteReader> open_range_reader(Database& database, std::string prefix, std::string end) {
  return std::make_unique<RangeReader>(database, std::move(prefix), std::move(end));
}

}  // namespace weir::streams
