#include "testing/src/cluster/topics/partition.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace weir::testing::model {

Partition::Partition(Context& context, BatchCodec& codec, TopicPartition name, std::vector<std::int32_t> replicas,
                     const LogConfig& config)
    : context_(context),
      codec_(codec),
      name_(std::move(name)),
      replicas_(std::move(replicas)),
      leader_(replicas_.front()),
      log_(config),
      cleaning_(context.agenda, [this] { clean(Cleaning::by_segment); }) {}

bool Partition::has_replica(std::int32_t broker) const { return std::ranges::count(replicas_, broker) > 0; }

void Partition::elect(std::int32_t broker) {
  if (broker != no_node && !has_replica(broker)) {
    *(leader_ == no_node ? replicas_.begin() : std::ranges::find(replicas_, leader_)) = broker;
  }
  leader_ = broker;
  loaded_at_ = context_.agenda.in(Millis(context_.settings.coordinator_load_ms));
  log_.begin_epoch(log_.epoch() + 1);
  wake_watchers();
}

ErrorCode Partition::check_replica(std::int32_t broker, std::int32_t known_epoch) const {
  if (!has_replica(broker)) return ErrorCode::not_leader_or_follower;
  if (known_epoch < 0 || known_epoch == leader_epoch()) return ErrorCode::none;
  return known_epoch < leader_epoch() ? ErrorCode::fenced_leader_epoch : ErrorCode::unknown_leader_epoch;
}

ErrorCode Partition::check_leader(std::int32_t broker, std::int32_t known_epoch) const {
  const ErrorCode error = check_replica(broker, known_epoch);
  return error == ErrorCode::none && broker != leader_ ? ErrorCode::not_leader_or_follower : error;
}

std::int64_t Partition::append(Batch batch) {
  const std::int64_t offset = log_.append(std::move(batch), context_.agenda.wall_time());
  wake_watchers();
  plan_cleaning();
  return offset;
}

void Partition::append_marker(ProducerEpoch producer, bool commits, std::int32_t coordinator_epoch) {
  log_.append_marker(producer, commits, coordinator_epoch, context_.agenda.wall_time());
  wake_watchers();
  plan_cleaning();
}

void Partition::delete_before(std::int64_t offset) {
  log_.delete_before(offset);
  wake_watchers();
}

void Partition::configure(const LogConfig& config) {
  log_.configure(config);
  plan_cleaning();
}

void Partition::clean(Cleaning cleaning) {
  const Timestamp now = context_.agenda.wall_time();
  const auto return_at = [&](std::optional<Timestamp> time, std::int32_t interval_ms) {
    if (time) cleaning_.start_within(Millis(std::max<Timestamp>(*time - now, interval_ms)));
  };
  const std::int64_t start = log_.start();
  return_at(log_.apply_retention(cleaning, now), context_.settings.retention_check_interval_ms);
  return_at(log_.compact(cleaning, now, codec_), context_.settings.cleaner_backoff_ms);
  if (log_.start() != start) wake_watchers();
}

void Partition::wake_watchers() {
  for (Timer* watcher : watchers_) watcher->start_within(Millis(0));
}

void Partition::plan_cleaning() {
  if (log_.has_retention()) cleaning_.start_within(Millis(context_.settings.retention_check_interval_ms));
  if (log_.has_dirty_segments()) cleaning_.start_within(Millis(context_.settings.cleaner_backoff_ms));
}

}  // namespace weir::testing::model
