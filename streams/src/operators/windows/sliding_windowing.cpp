#include <algorithm>
#include <optional>
#include <ranges>

#include "streams/src/base/arithmetic.hpp"
#include "streams/src/operators/windows/window_operator.hpp"

namespace weir::detail {
namespace {

/// The set of records in a window changes only where its end reaches a record, or its start leaves one behind. So each
/// record has a left window, which ends on it, and a right window, which starts just after it and exists once it holds
/// anything. A row's timestamp is that of its latest record. Windows are written in the order that Java forwards them.
class SlidingWindowing final : public WindowOperator {
 public:
  explicit SlidingWindowing(const WindowingParts& parts)
      : WindowOperator(parts, time_after(parts.rules.length, parts.rules.grace)) {}

 private:
  using Rows = std::span<const Stored>;

  /// The key's windows, as they were before the record.
  struct Neighbourhood {
    /// Start of the record's left window.
    Timestamp left_start = 0;
    /// The latest window that ends before the record.
    const Stored* before = nullptr;
    const Stored* left = nullptr;
    /// The other windows that contain the record.
    Rows containing{};
    bool has_right = false;
  };

  bool update_windows(Timestamp timestamp) override {
    if (timestamp < first_open()) return false;
    taken_ = false;
    const Neighbourhood around = look_around(timestamp);
    if (is_early(timestamp)) {
      add_early(around, timestamp);
    } else {
      add_ordinary(around, timestamp);
    }
    if (taken_ && around.left_start < first_open()) count_partly_late();
    return taken_;
  }

  /// No window starts before time 0, so the first one stands in for the left windows of all such records.
  bool is_early(Timestamp timestamp) const { return timestamp < rules().length; }

  Neighbourhood look_around(Timestamp timestamp) {
    Neighbourhood around{.left_start = std::max<Timestamp>(timestamp - rules().length, 0)};
    before_ = find_last(around.left_start - rules().length, around.left_start - 1);
    if (before_) around.before = &*before_;
    Rows rows = find(around.left_start, time_after(timestamp, 1));
    around.has_right = !rows.empty() && rows.back().time > timestamp;
    if (around.has_right) rows = rows.first(rows.size() - 1);
    if (!rows.empty() && rows.front().time == around.left_start) {
      around.left = &rows.front();
      rows = rows.subspan(1);
    }
    around.containing = rows;
    return around;
  }

  void add_ordinary(const Neighbourhood& around, Timestamp timestamp) {
    const Stored* right =
        hold_right(around, around.containing.empty() ? nullptr : &around.containing.back(), timestamp);
    for (const Stored& window : std::views::reverse(around.containing)) add_if_open(window.time);
    if (around.left != nullptr) {
      add_if_open(around.left_start);
      // An earlier record at the same time has made all the windows that this one would.
      if (around.left->timestamp >= timestamp) return;
    }
    const Stored* previous = around.before != nullptr ? around.before : around.left;
    if (previous != nullptr) add_to_right_window_of(previous->timestamp, around);
    if (around.left == nullptr && around.left_start >= first_open()) {
      taken_ = true;
      // This may be the right window that was just made.
      extend(around.left_start, previous != nullptr && previous->timestamp >= around.left_start ? previous : nullptr);
    }
    if (right != nullptr) put_held(timestamp + 1, 0, right->timestamp);
  }

  void add_early(const Neighbourhood& around, Timestamp timestamp) {
    const Stored* right =
        hold_right(around, around.containing.empty() ? around.left : &around.containing.back(), timestamp);
    for (const Stored& window : around.containing) add_if_open(window.time);
    if (right != nullptr) put_held(timestamp + 1, 0, right->timestamp);
    if (around.left != nullptr && around.left->timestamp < timestamp) {
      add_to_right_window_of(around.left->timestamp, around);
    }
    add_if_open(0);
  }

  /// If the record needs a right window, that holds what `nearest` does without the record. Returns `nearest` then.
  const Stored* hold_right(const Neighbourhood& around, const Stored* nearest, Timestamp timestamp) {
    if (around.has_right || nearest == nullptr || nearest->timestamp <= timestamp) return nullptr;
    values().hold_copy(source(*nearest));
    return nearest;
  }

  /// Makes the right window of the record before this one, if this one is the first in it.
  void add_to_right_window_of(Timestamp previous, const Neighbourhood& around) {
    const Timestamp start = previous + 1;
    if (start < around.left_start || (start == around.left_start && around.left != nullptr)) return;
    if (!std::ranges::binary_search(around.containing, start, {}, &Stored::time)) add_if_open(start);
  }

  void add_if_open(Timestamp start) {
    if (start < first_open()) return;
    add_to(start);
    taken_ = true;
  }

  std::optional<Stored> before_;
  bool taken_ = false;
};

}  // namespace

std::unique_ptr<Windowing> make_sliding_windowing(const WindowingParts& parts) {
  return std::make_unique<SlidingWindowing>(parts);
}

}  // namespace weir::detail
