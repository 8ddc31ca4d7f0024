#include "producer/src/delivery/meter.hpp"

#include "client/src/host/host.hpp"
#include "client/src/metrics/metrics_writer.hpp"

namespace weir::producer {

void Meter::on_finished(std::span<const BatchPtr> batches) {
  const Time now = client::host().now();
  const std::scoped_lock lock(mutex_);
  for (const BatchPtr& batch : batches) {
    Topic& topic = figures_.topics[batch->destination->partition.topic];
    if (batch->outcome.error) {
      topic.failed_records += batch->record_count;
      continue;
    }
    topic.records += batch->record_count;
    ++topic.batches;
    topic.bytes += batch->bytes->size();
    figures_.deliveries.add(now - batch->created);
  }
}

Result<void> Meter::on_commit(Time start, Result<void> outcome) {
  const std::scoped_lock lock(mutex_);
  if (outcome) figures_.commits.add(client::host().now() - start);
  return outcome;
}

Result<void> Meter::on_abort(Result<void> outcome) {
  const std::scoped_lock lock(mutex_);
  if (outcome) ++figures_.aborts;
  return outcome;
}

void Meter::forget(const std::string& topic) {
  const std::scoped_lock lock(mutex_);
  const auto entry = figures_.topics.extract(topic);
  if (!entry) return;
  Topic& rest = figures_.topics[""];
  rest.records += entry.mapped().records;
  rest.failed_records += entry.mapped().failed_records;
  rest.batches += entry.mapped().batches;
  rest.bytes += entry.mapped().bytes;
}

Metrics Meter::snapshot(const ProducerConfig& config, std::size_t buffered_bytes, std::int64_t retries) const {
  std::unique_lock lock(mutex_);
  const Figures figures = figures_;
  lock.unlock();

  Metrics metrics;
  const client::MetricsWriter out(metrics, "weir_producer_", config.client.client_id);
  for (const auto& [name, topic] : figures.topics) {
    const client::MetricsWriter of_topic = out.with("topic", name);
    of_topic.counter("records_total", topic.records, "Records delivered.");
    of_topic.counter("failed_records_total", topic.failed_records, "Records that were queued and then failed.");
    of_topic.counter("batches_total", topic.batches, "Batches delivered.");
    of_topic.counter("bytes_total", topic.bytes, "Bytes of batches delivered, after compression.");
  }
  out.counter("retries_total", retries, "Times that a batch was sent and had to be tried again.");
  out.histogram("delivery_seconds", figures.deliveries, "Time from a batch's first record to its delivery.");
  out.gauge("buffered_bytes", buffered_bytes, "How much of buffer.memory is in use.");
  out.gauge("buffer_limit_bytes", config.buffer_memory, "The value of buffer.memory.");
  if (config.transactional_id.empty()) return metrics;
  out.histogram("commit_seconds", figures.commits, "Time in calls of commit_transaction() that succeeded.");
  out.counter("aborts_total", figures.aborts, "Calls of abort_transaction() that succeeded.");
  return metrics;
}

}  // namespace weir::producer
