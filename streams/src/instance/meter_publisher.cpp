#include "streams/src/instance/meter_publisher.hpp"

namespace weir::streams {
namespace {

constexpr client::Millis publication_interval{100};

}  // namespace

MeterPublisher::MeterPublisher(InstanceMeter* instance, std::int32_t index)
    : instance_(instance), index_(index), meter_(instance != nullptr ? instance->figures_of(index) : ThreadFigures{}) {}

void MeterPublisher::publish(const TaskManager& tasks, const StandbyTasks& standbys, const ErrorPolicy& errors,
                             client::Time now) {
  next_publication_ = client::after(now, publication_interval);
  if (instance_ == nullptr) return;

  const detail::CacheBudget& caches = tasks.cache_budget();
  ThreadFigures::Gauges gauges{.standby_tasks = standbys.size(), .cache_bytes = caches.used()};
  for (const auto& [id, task] : tasks.tasks()) {
    meter_.collect(task.context());
    if (task.status() == TaskStatus::running) ++gauges.running_tasks;
    if (task.status() == TaskStatus::created || task.status() == TaskStatus::restoring) ++gauges.restoring_tasks;
    for (const auto& [partition, input] : task.inputs()) gauges.buffered_records += input.queue.size();
    gauges.uncommitted_bytes += task.uncommitted_bytes();
  }

  // Of these four, the meter has only what the thread has inherited.
  ThreadFigures figures = meter_.figures();
  figures.cache_hits += caches.hits();
  figures.cache_misses += caches.misses();
  figures.skipped_records += errors.skipped_records();
  figures.dead_letters += errors.dead_letters();
  figures.gauges = gauges;
  instance_->publish(index_, figures);
}

}  // namespace weir::streams
