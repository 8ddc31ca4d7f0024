#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "streams/src/operators/time/operator_clock.hpp"

namespace weir::detail {

/// What an operator holds back.
struct Hold {
  /// Nothing that it has yet to forward is earlier.
  Timestamp from = end_of_time;
  /// It then holds up no clock downstream, so that a quiet one stalls nothing.
  bool is_empty = true;
};

/// An operator has released all its rows before `time`, and the first `rows` of that time.
struct ReleasePlace {
  Timestamp time = 0;
  std::int64_t rows = 0;
};

struct ClockUse {
  enum class Kind : std::uint8_t {
    plain,
    /// It decides which windows still take records.
    windows,
    /// It releases windows for good, so those of the aggregations before it close with it.
    closes_windows,
  };

  /// The nodes that give one name share a clock. It is that of a store, which outlasts edits to the topology.
  std::string name{};
  Kind kind = Kind::plain;
  /// The highest timestamp that the operator can have seen, judging by its state. Java and release 0.1 commit no
  /// clock, so after them it starts at its inputs' time, but no later than this.
  Timestamp may_have_seen = no_timestamp;
  /// For an operator that has yet to read its state. The task calls it, and does nothing else, until it gives what
  /// `may_have_seen` would have been. Each call reads a slice.
  std::function<std::optional<Timestamp>()> load{};
  /// Forwards what is due, or a slice of it, and returns whether there was any. The task calls it between records.
  std::function<bool()> release{};
  /// Takes what is due as forwarded. For an operator that knows only from the commit metadata how far it has got.
  std::function<void()> skip_due{};
  /// For such an operator too. Each commit records its `rows`.
  std::function<ReleasePlace()> place{};
  std::optional<Idling> idling{};
};

/// A node's part in its task's time. All calls but the last are only for the node's `init()`.
class NodeTime {
 public:
  /// The clock lives as long as the node.
  virtual OperatorClock& use_clock(ClockUse use) = 0;
  /// `hold` may be called at any time, also while the node is forwarding.
  virtual void hold_back(std::function<Hold()> hold) = 0;
  /// The `rows` of the committed place of the clock's operator, or 0 if that is not at `time`.
  virtual std::int64_t rows_released_at(const std::string& clock, Timestamp time) const = 0;
  /// Says that something is due that the node has not released. It then gets the next turn, so that no other operator's
  /// results come between its slices.
  virtual void ask_for_another_turn() = 0;

 protected:
  ~NodeTime() = default;
};

}  // namespace weir::detail
