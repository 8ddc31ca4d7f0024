#include "streams/src/metrics/thread_meter.hpp"

#include <utility>

#include "streams/src/metrics/instance_meter.hpp"
#include "streams/src/runtime/standby_tasks.hpp"
#include "streams/src/runtime/task_manager.hpp"

namespace weir::streams {
namespace {

constexpr client::Millis publication_interval{100};

}  // namespace

ThreadMeter::ThreadMeter(InstanceMeter* instance, std::int32_t index)
    : instance_(instance),
      index_(index),
      inherited_(instance != nullptr ? instance->figures_of(index) : ThreadFigures{}),
      figures_(inherited_) {}

void ThreadMeter::collect(const TaskContext& task) {
  for (const auto& [name, node] : task.nodes) {
    detail::Node::Wiring& wiring = wiring_of(*node);
    if (wiring.dropped_records == 0 && wiring.late_records == 0) continue;
    ThreadFigures::Node& counts = figures_.nodes[name];
    counts.dropped_records += std::exchange(wiring.dropped_records, 0);
    counts.late_records += std::exchange(wiring.late_records, 0);
  }
}

void ThreadMeter::publish(const TaskManager& tasks, const StandbyTasks& standbys, const ErrorPolicy& errors,
                          client::Time now) {
  next_publication_ = client::after(now, publication_interval);
  if (instance_ == nullptr) return;

  const detail::CacheBudget& caches = tasks.cache_budget();
  figures_.cache_hits = inherited_.cache_hits + caches.hits();
  figures_.cache_misses = inherited_.cache_misses + caches.misses();
  figures_.skipped_records = inherited_.skipped_records + errors.skipped_records();
  figures_.dead_letters = inherited_.dead_letters + errors.dead_letters();

  ThreadFigures::Gauges gauges{.standby_tasks = standbys.size(), .cache_bytes = caches.used()};
  for (const auto& [id, task] : tasks.tasks()) {
    collect(task.context());
    if (task.status() == TaskStatus::running) ++gauges.running_tasks;
    if (task.status() == TaskStatus::created || task.status() == TaskStatus::restoring) ++gauges.restoring_tasks;
    for (const auto& [partition, input] : task.inputs()) gauges.buffered_records += input.queue.size();
    gauges.uncommitted_bytes += task.uncommitted_bytes();
  }
  figures_.gauges = gauges;
  instance_->publish(index_, figures_);
}

}  // namespace weir::streams
