#include "streams/src/instance/instance_meter.hpp"

#include <algorithm>

#include "client/src/metrics/metrics_writer.hpp"

namespace weir::streams {
namespace {

void write_thread(const client::MetricsWriter& out, const ThreadFigures& thread) {
  out.counter("records_total", thread.records, "Records processed, from source and repartition topics.");
  out.counter("skipped_records_total", thread.skipped_records, "Failures that an error handler has skipped.");
  out.counter("dead_letters_total", thread.dead_letters, "Failures that an error handler has made dead letters.");
  out.counter("cache_hits_total", thread.cache_hits, "Reads of a key that a cache answered.");
  out.counter("cache_misses_total", thread.cache_misses, "Reads of a key that went to the store below.");
  out.histogram("commit_seconds", thread.commits, "Time in commits that succeeded, with their flushes.");
  out.counter("failed_commits_total", thread.failed_commits, "Commits that were refused or timed out.");
  out.counter("rollbacks_total", thread.rollbacks, "Times that the thread went back to its last commit.");
  for (const auto& [name, node] : thread.nodes) {
    const client::MetricsWriter of_node = out.with("node", name);
    of_node.counter("dropped_records_total", node.dropped_records, "Records that an operator could not use.");
    of_node.counter("late_records_total", node.late_records, "Records that came after their windows had closed.");
  }

  const ThreadFigures::Gauges& gauges = thread.gauges;
  for (const auto& [status, count] :
       {std::pair{"running", gauges.running_tasks}, std::pair{"restoring", gauges.restoring_tasks},
        std::pair{"standby", gauges.standby_tasks}}) {
    out.with("status", status).gauge("tasks", count, "Tasks that the thread has.");
  }
  out.gauge("buffered_records", gauges.buffered_records, "Records that are polled and not yet processed.");
  out.gauge("cache_bytes", gauges.cache_bytes, "Memory in the stores' caches.");
  out.gauge("uncommitted_bytes", gauges.uncommitted_bytes, "Memory in writes to stores that await a commit.");
}

}  // namespace

void InstanceMeter::publish(std::int32_t thread_index, const ThreadFigures& figures) {
  const std::scoped_lock lock(mutex_);
  figures_.threads[thread_index] = figures;
}

ThreadFigures InstanceMeter::figures_of(std::int32_t thread_index) const {
  const std::scoped_lock lock(mutex_);
  const auto found = figures_.threads.find(thread_index);
  return found == figures_.threads.end() ? ThreadFigures{} : found->second;
}

void InstanceMeter::on_thread_failure() {
  const std::scoped_lock lock(mutex_);
  ++figures_.thread_failures;
}

InstanceMeter::RestoreListener InstanceMeter::noting_restores(RestoreListener next) {
  return [this, next = std::move(next)](const RestoreProgress& progress) {
    note(progress);
    if (next) next(progress);
  };
}

void InstanceMeter::note(const RestoreProgress& progress) {
  using Step = RestoreProgress::Stage;
  const std::scoped_lock lock(mutex_);
  const auto last = figures_.restores.try_emplace({progress.store, progress.changelog}, progress).first;
  std::int64_t& restored = figures_.restored_records[progress.store];
  if (progress.stage != Step::started) restored += progress.records - last->second.records;
  if (progress.stage == Step::finished || progress.stage == Step::suspended) {
    figures_.restores.erase(last);
  } else {
    last->second = progress;
  }
}

Metrics InstanceMeter::snapshot(const std::string& client_id, State state, std::int32_t thread_count) const {
  std::unique_lock lock(mutex_);
  const Figures figures = figures_;
  lock.unlock();

  Metrics metrics;
  const client::MetricsWriter out(metrics, "weir_streams_", client_id);
  for (const State each : {State::created, State::rebalancing, State::running, State::pending_shutdown,
                           State::not_running, State::error}) {
    out.with("state", to_string(each)).gauge("state", each == state, "1 for the instance's state, and 0 for others.");
  }
  out.gauge("threads", thread_count, "Stream threads that the instance is meant to have.");
  out.counter("thread_failures_total", figures.thread_failures, "Times that a stream thread has failed.");
  for (const auto& [index, thread] : figures.threads) write_thread(out.with("thread", std::to_string(index)), thread);

  std::map<std::string, std::int64_t> remaining;
  for (const auto& [key, progress] : figures.restores)
    remaining[progress.store] += std::max<std::int64_t>(progress.end_offset - progress.offset, 0);
  for (const auto& [store, records] : figures.restored_records) {
    const client::MetricsWriter of_store = out.with("store", store);
    of_store.counter("restored_records_total", records, "Records read to restore active and global stores.");
    of_store.gauge("restore_remaining_offsets", remaining[store], "Offsets that those restores have yet to read.");
  }
  return metrics;
}

}  // namespace weir::streams
