#pragma once

#include <cstddef>

#include "client/src/time.hpp"
#include "streams/src/ports/clients.hpp"

namespace weir::streams {

/// How long a thread's tasks may go on before it sees to its commit and its group. It knows only what the clock showed
/// at the last look, so asking costs nothing.
class TimeSlice {
 public:
  /// Even the coarse clock would show in the cost of a quick record.
  static constexpr std::size_t records_per_look = 8;

  /// `clock` must outlive it.
  TimeSlice(const Environment& clock, client::Millis length) : clock_(clock), length_(length) {}

  void begin() { end_ = client::after(look(), length_); }
  client::Time look() { return seen_ = clock_.coarse_now(); }
  client::Time last_look() const { return seen_; }
  bool is_over() const { return seen_ >= end_; }

 private:
  const Environment& clock_;
  client::Millis length_;
  client::Time seen_{};
  client::Time end_ = client::never;
};

}  // namespace weir::streams
