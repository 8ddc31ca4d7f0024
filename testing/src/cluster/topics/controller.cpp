#include "testing/src/cluster/topics/controller.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace weir::testing::model {

Controller::Controller(Context& context, BatchCodec& codec, std::span<const std::int32_t> ports, Observer observer)
    : context_(context), codec_(codec), observer_(std::move(observer)), cluster_id_(to_string(context.new_id())) {
  for (const std::int32_t port : ports) {
    const auto id = static_cast<std::int32_t>(brokers_.size() + 1);
    brokers_.push_back({.id = id, .port = port});
    sessions_.emplace_back(context.agenda, [this, id] { set_alive(id, false); });
  }
  offsets_ = &create_internal("__consumer_offsets", {{"compression.type", "producer"}});
  transactions_ = &create_internal("__transaction_state", {{"compression.type", "uncompressed"}});
}

const Topic& Controller::create_internal(std::string name, Configs configs) {
  configs.insert({{"cleanup.policy", "compact"}, {"segment.bytes", "104857600"}});
  const std::int32_t count = context_.settings.brokers;
  const Topic& topic = create(plan({name, count, count, {}, std::move(configs)}).value());
  topics_.at(name).is_internal = true;
  return topic;
}

void Controller::set_status(std::int32_t id, Broker::Status status) {
  const auto index = static_cast<std::size_t>(id - 1);
  if (std::exchange(brokers_[index].status, status) == status) return;
  if (status == Broker::Status::paused) {
    return sessions_[index].start_in(Millis(context_.settings.broker_session_timeout_ms));
  }
  sessions_[index].stop();
  if (status == Broker::Status::stopped) ++brokers_[index].stops;
  set_alive(id, status == Broker::Status::running);
}

void Controller::set_alive(std::int32_t id, bool is_alive) {
  brokers_[static_cast<std::size_t>(id - 1)].is_alive = is_alive;
  std::vector<Partition*> changed;
  for (const auto& [name, topic] : topics_) {
    for (const auto& partition : topic.partitions) {
      if (partition->leader() != no_node && broker(partition->leader()).is_alive) continue;
      const std::vector<std::int32_t> heirs = in_sync_replicas(*partition);
      const std::int32_t heir = heirs.empty() ? no_node : heirs.front();
      if (heir == partition->leader()) continue;
      partition->elect(heir);
      changed.push_back(partition.get());
    }
  }
  observer_.leaders_changed(changed);
}

void Controller::move_leaders(std::span<const std::shared_ptr<Partition>> partitions, std::int32_t id) {
  std::vector<Partition*> changed;
  for (const auto& partition : partitions) {
    if (partition->leader() == id) continue;
    partition->elect(id);
    changed.push_back(partition.get());
  }
  observer_.leaders_changed(changed);
}

std::vector<std::int32_t> Controller::in_sync_replicas(const Partition& partition) const {
  std::vector<std::int32_t> alive = partition.replicas();
  std::erase_if(alive, [&](std::int32_t id) { return !broker(id).is_alive; });
  return alive;
}

bool Controller::has_enough_replicas(const Partition& partition) const {
  const std::vector<std::int32_t>& replicas = partition.replicas();
  const std::int64_t alive = std::ranges::count_if(replicas, [&](std::int32_t id) { return broker(id).is_alive; });
  return alive >= std::min<std::int64_t>(partition.log().config().min_insync_replicas, std::ssize(replicas));
}

Partition& Controller::home_of(Coordinator kind, std::string_view key) const {
  // For ASCII it is Java's hash of a string, which Kafka uses.
  std::uint32_t hash = 0;
  for (const char byte : key) hash = hash * 31 + static_cast<unsigned char>(byte);
  if (hash > 0x7fffffff) hash = 0 - hash;
  const auto& homes = topic_of(kind).partitions;
  return *homes[hash % homes.size()];
}

ErrorCode Controller::check_coordinator(const Partition& home, std::int32_t id) const {
  if (home.leader() != id) return ErrorCode::not_coordinator;
  return context_.agenda.now() < home.loaded_at() ? ErrorCode::coordinator_load_in_progress : ErrorCode::none;
}

const Topic* Controller::find(std::string_view name) const {
  const auto found = topics_.find(name);
  return found == topics_.end() ? nullptr : &found->second;
}

const Topic* Controller::find(const Uuid& id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

Partition* Controller::find(std::string_view topic, std::int32_t index) const {
  const Topic* found = find(topic);
  return found == nullptr ? nullptr : found->find(index);
}

}  // namespace weir::testing::model
