#pragma once

#include <cstdint>

#include "client/src/time.hpp"

namespace weir::consumer {

/// Chooses how much to ask of one broker. Small answers stay in the processor's cache and keep the process small, but
/// each costs a round trip. So the size doubles only while the application waits for a backlog, and only as far as the
/// link's latency calls for.
///
/// A large answer's time does not tell latency from bandwidth. Before each doubling, one small request measures it.
class FetchSizer {
 public:
  struct Answer {
    std::int64_t asked_bytes = 0;
    std::int64_t bytes = 0;
    client::Duration took{};
    /// Whether the application had read all earlier answers when it came.
    bool was_awaited = false;

    /// An answer ends with a whole batch, which may leave much unused.
    bool is_full() const { return bytes > 0 && bytes >= asked_bytes / 2; }
  };

  void set_least(std::int64_t bytes) { least_ = bytes; }
  std::int64_t size() const { return least_ << doublings_; }
  std::int64_t next_request_size() const;

  void note(const Answer& answer);
  /// The next connection may take another route.
  void forget_latency() { latency_ = unknown_latency; }

 private:
  static constexpr client::Millis unknown_latency{1'000};

  std::int64_t least_ = 1;
  int doublings_ = 0;
  bool is_probing_ = false;
  /// The shortest time that an answer has taken.
  client::Duration latency_ = unknown_latency;
};

}  // namespace weir::consumer
