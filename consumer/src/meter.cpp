#include "consumer/src/meter.hpp"

#include <algorithm>
#include <utility>

#include "client/src/host/host.hpp"
#include "client/src/metrics/metrics_writer.hpp"

namespace weir::consumer {
namespace {

/// A poll updates only the lags of the partitions that it returns, since there may be thousands of others.
constexpr client::Millis lag_reading_interval{100};
/// A poll that waits for long must not look like an application that has stopped polling.
constexpr client::Millis longest_unnoted_wait{1'000};

}  // namespace

void Meter::on_poll(const Records& records, const SubscriptionState& subscriptions, std::int64_t buffered_bytes,
                    client::Time now) {
  const std::scoped_lock lock(mutex_);
  figures_.records += records.size();
  figures_.buffered_bytes = buffered_bytes;
  figures_.last_poll = now;
  lags_may_be_stale_ = now < next_reading_;
  if (!lags_may_be_stale_) {
    next_reading_ = now + lag_reading_interval;
    return read_all_lags(subscriptions);
  }
  const auto name_of = [](const Partition& partition) -> const TopicPartition& { return *partition.name; };
  for (const PartitionRecords& share : records.partitions()) {
    const auto shown = std::ranges::lower_bound(figures_.partitions, share.partition, {}, name_of);
    if (shown != figures_.partitions.end() && *shown->name == share.partition)
      shown->lag = subscriptions.partitions().at(share.partition).lag();
  }
}

client::Time Meter::next_deadline() const {
  return lags_may_be_stale_ ? next_reading_ : next_reading_ + longest_unnoted_wait;
}

void Meter::on_fetch(const FetchResult& result) {
  const std::scoped_lock lock(mutex_);
  for (const CompletedFetch& fetch : result.partitions) figures_.fetched_bytes += fetch.records.size();
}

void Meter::on_partitions_changed(const SubscriptionState& subscriptions) {
  const std::scoped_lock lock(mutex_);
  read_all_lags(subscriptions);
}

void Meter::on_rebalance() {
  const std::scoped_lock lock(mutex_);
  ++figures_.rebalances;
}

void Meter::on_lost(std::size_t partitions) {
  const std::scoped_lock lock(mutex_);
  figures_.lost_partitions += partitions;
}

Meter::CommitDone Meter::timing_commit(CommitDone done) {
  return [this, start = client::host().now(), done = std::move(done)](Result<void> result) {
    std::unique_lock lock(mutex_);
    if (result) {
      figures_.commits.add(client::host().now() - start);
    } else {
      ++figures_.failed_commits;
    }
    lock.unlock();
    done(std::move(result));
  };
}

void Meter::read_all_lags(const SubscriptionState& subscriptions) {
  figures_.partitions.clear();
  for (const auto& [name, partition] : subscriptions.partitions())
    figures_.partitions.push_back({partition.name, partition.lag()});
}

Metrics Meter::snapshot(const std::string& client_id) const {
  std::unique_lock lock(mutex_);
  const Figures figures = figures_;
  lock.unlock();

  Metrics metrics;
  const client::MetricsWriter out(metrics, "weir_consumer_", client_id);
  out.counter("records_total", figures.records, "Records that poll() has returned.");
  out.counter("fetched_bytes_total", figures.fetched_bytes, "Bytes of batches received, before decompression.");
  out.gauge("buffered_bytes", figures.buffered_bytes, "Bytes of fetches that the last poll left unread.");
  out.gauge("last_poll_age_seconds", std::chrono::duration<double>(metrics.taken_at - figures.last_poll).count(),
            "Time since poll() was last at work.");
  out.gauge("assigned_partitions", figures.partitions.size(), "Partitions that the consumer has.");
  out.counter("rebalances_total", figures.rebalances, "Rebalances that the member has completed.");
  out.counter("lost_partitions_total", figures.lost_partitions, "Partitions taken away without a last commit.");
  out.histogram("commit_seconds", figures.commits, "Time from making a commit to its success.");
  out.counter("failed_commits_total", figures.failed_commits, "Commits that have failed.");
  for (const auto& [name, lag] : figures.partitions) {
    if (!lag) continue;
    out.with("topic", name->topic)
        .with("partition", std::to_string(name->partition))
        .gauge("lag", *lag, "Offsets between the position and the end in the last fetch.");
  }
  return metrics;
}

}  // namespace weir::consumer
