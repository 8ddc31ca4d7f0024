#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string>

#include "client/src/metrics/latencies.hpp"
#include "producer/src/base/batch.hpp"

namespace weir::producer {

/// Keeps a producer's metrics. Thread-safe.
class Meter {
 public:
  /// For batches that have their outcome, and still their bytes.
  void on_finished(std::span<const BatchPtr> batches);
  /// These pass the outcome on.
  Result<void> on_commit(Time start, Result<void> outcome);
  Result<void> on_abort(Result<void> outcome);

  /// Adds the topic's counts to those of the name "", so that sums never fall.
  void forget(const std::string& topic);

  Metrics snapshot(const ProducerConfig& config, std::size_t buffered_bytes, std::int64_t retries) const;

 private:
  struct Topic {
    std::int64_t records = 0;
    std::int64_t failed_records = 0;
    std::int64_t batches = 0;
    std::size_t bytes = 0;
  };

  struct Figures {
    std::map<std::string, Topic> topics{};
    client::Latencies deliveries{};
    client::Latencies commits{};
    std::int64_t aborts = 0;
  };

  mutable std::mutex mutex_;
  Figures figures_;
};

}  // namespace weir::producer
