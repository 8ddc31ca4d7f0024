#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <source_location>
#include <string_view>

#include "protocol/src/invariant.hpp"

namespace weir::client {

/// The legal moves of a state machine: a row for each state that can be left, with the states that may follow it.
/// `State` is an enum with values from 0 to 31.
///
///     constexpr Moves<State> moves{{closed, {connecting}}, {connecting, {ready, closed}}, {ready, {closed}}};
template <class State>
class Moves {
 public:
  class Row {
   public:
    constexpr Row(State from, std::initializer_list<State> followers) : from_(from) {
      for (const State follower : followers) followers_ |= bit(follower);
    }

   private:
    friend Moves;
    State from_;
    std::uint32_t followers_ = 0;
  };

  constexpr Moves(std::initializer_list<Row> rows) {
    for (const Row& row : rows) followers_[index(row.from_)] |= row.followers_;
  }

  constexpr bool allows(State from, State to) const { return (followers_[index(from)] & bit(to)) != 0; }

  /// Sets `state` to `next`. An illegal move stops the process, which names `what` as the broken invariant.
  void make(State& state, State next, std::string_view what,
            std::source_location where = std::source_location::current()) const {
    invariant(allows(state, next), what, where);
    state = next;
  }

 private:
  static constexpr std::size_t index(State state) { return static_cast<std::size_t>(state); }
  static constexpr std::uint32_t bit(State state) { return std::uint32_t{1} << index(state); }

  std::array<std::uint32_t, 32> followers_{};
};

}  // namespace weir::client
