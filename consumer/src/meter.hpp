#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <weir/consumer.hpp>

#include "client/src/host/host.hpp"
#include "client/src/metrics/latencies.hpp"
#include "consumer/src/subscription_state.hpp"

namespace weir::consumer {

/// Keeps a consumer's metrics. Any thread may take a snapshot, and the rest is for the application's thread.
class Meter {
 public:
  using CommitDone = std::function<void(Result<void>)>;

  /// Ends each turn of `poll()`.
  void on_poll(const Records& records, const SubscriptionState& subscriptions, std::int64_t buffered_bytes,
               client::Time now);
  /// When a poll that waits has to take another turn, to keep the figures fresh.
  client::Time next_deadline() const;

  void on_fetch(const FetchResult& result);
  void on_partitions_changed(const SubscriptionState& subscriptions);
  void on_rebalance();
  void on_lost(std::size_t partitions);

  /// Times a commit from now until the result is called, on any thread.
  CommitDone timing_commit(CommitDone done);

  Metrics snapshot(const std::string& client_id) const;

 private:
  struct Partition {
    std::shared_ptr<const TopicPartition> name{};
    std::optional<std::int64_t> lag{};
  };

  struct Figures {
    std::size_t records = 0;
    std::size_t fetched_bytes = 0;
    std::int64_t buffered_bytes = 0;
    std::int64_t rebalances = 0;
    std::size_t lost_partitions = 0;
    std::int64_t failed_commits = 0;
    client::Latencies commits{};
    client::Time last_poll = client::host().now();
    /// Sorted.
    std::vector<Partition> partitions{};
  };

  void read_all_lags(const SubscriptionState& subscriptions);

  client::Time next_reading_{};
  bool lags_may_be_stale_ = false;

  mutable std::mutex mutex_;
  Figures figures_;
};

}  // namespace weir::consumer
