#include <algorithm>
#include <iterator>
#include <utility>

#include <fmt/core.h>

#include "protocol/src/topic_name.hpp"
#include "testing/src/cluster/topics/controller.hpp"

namespace weir::testing::model {
namespace {

constexpr std::int32_t most_new_partitions = 10'000;

std::string metric_name(std::string name) {
  std::ranges::replace(name, '.', '_');
  return name;
}

Error too_many_partitions() {
  return {ErrorCode::policy_violation, fmt::format("at most {} partitions are created at once", most_new_partitions)};
}

Error is_the_clusters_own(const Topic& topic) {
  return {ErrorCode::invalid_request, fmt::format("the topic '{}' is the cluster's own", topic.name)};
}

}  // namespace

Result<TopicPlan> Controller::plan(const TopicRequest& request) const {
  const std::string& name = request.name;
  if (const auto legal = protocol::check_topic_name(name); !legal) return legal.error();
  if (topics_.contains(name)) {
    return Error(ErrorCode::topic_already_exists, fmt::format("the topic '{}' already exists", name));
  }
  if (metric_names_.contains(metric_name(name))) {
    return Error(ErrorCode::invalid_topic,
                 fmt::format("the name '{}' collides with a topic's that differs only in '.' and '_'", name));
  }
  const Settings& settings = context_.settings;
  auto config = TopicConfig::parse(request.configs, settings.topic_defaults);
  if (!config) return config.error();
  if (!request.placement.empty() && (request.partitions != -1 || request.replication_factor != -1)) {
    return Error(ErrorCode::invalid_request, "a topic with assigned replicas takes -1 for both of its counts");
  }
  auto placement =
      request.placement.empty()
          ? place(request.partitions == -1 ? settings.num_partitions : request.partitions,
                  request.replication_factor == -1 ? settings.replication_factor : request.replication_factor)
          : check_placement(request.placement, request.placement.front().size());
  if (!placement) return placement.error();
  return TopicPlan{name, std::move(*config), std::move(*placement)};
}

Result<Placement> Controller::place(std::int32_t partitions, std::int32_t replication_factor) const {
  if (replication_factor < 1 || replication_factor > std::ssize(brokers_)) {
    return Error(ErrorCode::invalid_replication_factor,
                 fmt::format("the replication factor must be from 1 to {}, the number of brokers, not {}",
                             brokers_.size(), replication_factor));
  }
  if (partitions < 1) {
    return Error(ErrorCode::invalid_partitions, fmt::format("a topic needs at least 1 partition, not {}", partitions));
  }
  if (partitions > most_new_partitions) return too_many_partitions();
  std::vector<std::int32_t> alive;
  std::vector<std::int32_t> others;
  for (const Broker& each : brokers_) (each.is_alive ? alive : others).push_back(each.id);
  if (alive.empty()) return Error(ErrorCode::invalid_replication_factor, "no broker is running");

  Placement placement(static_cast<std::size_t>(partitions), alive);
  std::size_t turn = partitions_placed_;
  for (std::vector<std::int32_t>& replicas : placement) {
    std::ranges::rotate(replicas, replicas.begin() + static_cast<std::ptrdiff_t>(turn++ % alive.size()));
    replicas.insert(replicas.end(), others.begin(), others.end());
    replicas.resize(static_cast<std::size_t>(replication_factor));
  }
  return placement;
}

Result<Placement> Controller::check_placement(Placement placement, std::size_t replication_factor) const {
  if (std::ssize(placement) > most_new_partitions) return too_many_partitions();
  for (const std::vector<std::int32_t>& replicas : placement) {
    const std::set<std::int32_t> ids(replicas.begin(), replicas.end());
    if (ids.empty() || ids.size() != replicas.size() || ids.size() != replication_factor || *ids.begin() < 1 ||
        *ids.rbegin() > std::ssize(brokers_) ||
        std::ranges::none_of(ids, [&](std::int32_t id) { return broker(id).is_alive; })) {
      return Error(ErrorCode::invalid_replica_assignment,
                   "each partition needs the same number of different brokers, of which one is running");
    }
  }
  return placement;
}

const Topic& Controller::create(TopicPlan planned) {
  const Topic& topic =
      topics_.emplace(planned.name, Topic{planned.name, context_.new_id(), std::move(planned.config)}).first->second;
  by_id_[topic.id] = &topic;
  metric_names_.insert(metric_name(topic.name));
  grow(topic, std::move(planned.placement));
  return topic;
}

Result<Placement> Controller::plan_growth(const Topic& topic, std::int32_t total,
                                          const std::optional<Placement>& wanted) const {
  if (topic.is_internal) return is_the_clusters_own(topic);
  const auto count = static_cast<std::int32_t>(topic.partitions.size());
  if (total <= count) {
    return Error(ErrorCode::invalid_partitions,
                 fmt::format("the topic '{}' has {} partitions, so {} would add none", topic.name, count, total));
  }
  const std::size_t replication_factor = topic.partitions.front()->replicas().size();
  if (!wanted) return place(total - count, static_cast<std::int32_t>(replication_factor));
  if (std::ssize(*wanted) != total - count) {
    return Error(ErrorCode::invalid_replica_assignment, "each new partition needs one list of replicas");
  }
  return check_placement(*wanted, replication_factor);
}

void Controller::grow(const Topic& topic, Placement placement) {
  auto& partitions = topics_.at(topic.name).partitions;
  for (std::vector<std::int32_t>& replicas : placement) {
    TopicPartition name{topic.name, static_cast<std::int32_t>(partitions.size())};
    Partition& added = *partitions.emplace_back(
        std::make_shared<Partition>(context_, codec_, std::move(name), std::move(replicas), topic.config.log()));
    if (!broker(added.leader()).is_alive) added.elect(in_sync_replicas(added).front());
  }
  partitions_placed_ += placement.size();
  ++topics_version_;
}

void Controller::configure(const Topic& topic, TopicConfig config) {
  for (const auto& partition : topic.partitions) partition->configure(config.log());
  topics_.at(topic.name).config = std::move(config);
}

Result<void> Controller::remove(const Topic& topic) {
  if (topic.is_internal) return is_the_clusters_own(topic);
  for (const auto& partition : topic.partitions) partition->wake_watchers();
  const std::string name = topic.name;
  by_id_.erase(topic.id);
  metric_names_.erase(metric_name(name));
  topics_.erase(name);
  ++topics_version_;
  observer_.topic_deleted(name);
  return {};
}

}  // namespace weir::testing::model
