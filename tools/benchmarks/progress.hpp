#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <latch>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "tools/benchmarks/measurement.hpp"

namespace weir::bench {

/// Follows the records through a topology, and starts the stopwatch after the lead-in. Each stream thread counts by
/// itself, so that they share no memory for it. A process can have only one.
class Progress {
 public:
  explicit Progress(const Job& job) : lead_in_(job.lead_in), shares_(std::max(job.threads, 1)) {}

  /// Until this, each thread waits at its first record.
  void open_gate() { gate_.count_down(); }

  /// For each input record.
  void read(std::string_view key, std::string_view value) {
    Tally& tally = own_share().tally;
    if (tally.records == lead_in_) std::call_once(started_, [this] { stopwatch_.emplace(); });
    tally.add(key, value);
  }

  /// For each input record, once it has reached the last sub-topology.
  void finish() {
    auto& count = own_share().finished;
    count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }

  std::uint64_t finished() const {
    std::uint64_t sum = 0;
    for (const Share& share : shares_) sum += share.finished.load(std::memory_order_relaxed);
    return sum;
  }

  /// Call it when the threads have ended.
  void report() const {
    Tally sum;
    for (const Share& share : shares_) {
      if (share.tally.records == 0) throw std::runtime_error("a stream thread had no work");
      sum.records += share.tally.records;
      sum.checksum += share.tally.checksum;
    }
    stopwatch_.value().stop(sum);
  }

 private:
  struct alignas(64) Share {
    Tally tally{};
    std::atomic<std::uint64_t> finished{0};
  };

  Share& own_share() {
    thread_local Share* own = nullptr;
    if (own == nullptr) {
      gate_.wait();
      own = &shares_.at(claimed_++);
    }
    return *own;
  }

  std::uint64_t lead_in_;
  std::vector<Share> shares_;
  std::atomic<std::size_t> claimed_{0};
  std::latch gate_{1};
  std::once_flag started_;
  std::optional<Stopwatch> stopwatch_;
};

}  // namespace weir::bench
