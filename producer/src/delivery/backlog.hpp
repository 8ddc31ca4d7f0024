#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <stop_token>

#include "client/src/host/condition.hpp"
#include "client/src/time.hpp"

namespace weir::producer {

/// The full batches that have yet to be sent. Thread-safe.
///
/// A few megabytes of them keep every connection busy. More would only cost memory and cache misses, so a caller that
/// is further ahead waits. But once a batch has waited for `patience`, a broker is down or slow, which is what
/// `buffer.memory` is for: then nobody waits here.
class Backlog {
 public:
  static constexpr client::Millis patience{500};

  explicit Backlog(std::size_t buffer_memory);

  /// Returns a ticket, which is never 0. Keys spread evenly, so all partitions may fill a batch at once: `burst`
  /// bytes are no reason to wait.
  std::uint64_t add(std::size_t bytes, std::size_t burst, client::Time now);
  /// Does nothing for 0, or for a ticket that has been removed.
  void remove(std::uint64_t ticket);

  /// Whether a batch has come that calls for `wait`. Cheap enough to ask for each record.
  bool is_long() const { return is_long_.load(std::memory_order_relaxed); }
  /// Returns once half of it has been sent, or the oldest batch has waited for `patience`. It blocks no longer than
  /// that, and not at all for a call that has little time left before its `deadline`.
  void wait(client::Time deadline, const std::stop_token& stop);

 private:
  struct Entry {
    std::size_t bytes = 0;
    client::Time since{};
  };

  const std::size_t least_allowed_;
  std::atomic<bool> is_long_ = false;

  std::mutex mutex_;
  client::Condition shortened_;
  /// By ticket, and so by age.
  std::map<std::uint64_t, Entry> entries_;
  std::uint64_t last_ticket_ = 0;
  std::size_t bytes_ = 0;
  std::size_t allowed_ = 0;
};

}  // namespace weir::producer
