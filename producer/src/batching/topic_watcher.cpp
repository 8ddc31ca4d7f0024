#include "producer/src/batching/topic_watcher.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "producer/src/base/topic_errors.hpp"

namespace weir::producer {
namespace {

constexpr int sweeps_per_idle_time = 4;
constexpr client::Millis min_sweep_interval{100};

bool is_same(const std::optional<Error>& a, const std::optional<Error>& b) {
  return a && b ? a->code() == b->code() && a->cause() == b->cause() : !a && !b;
}

}  // namespace

TopicWatcher::TopicWatcher(const ProducerConfig& config, client::MetadataSource& metadata, Accumulator& accumulator,
                           Progress& progress)
    : max_idle_(config.metadata_max_idle),
      allows_creation_(config.allow_auto_create_topics),
      metadata_(metadata),
      accumulator_(accumulator),
      progress_(progress) {}

void TopicWatcher::look_up(const std::string& topic, Asker asker) {
  idle_since_[topic] = client::never;
  metadata_.look_up(topic, allows_creation_ && asker == Asker::record);
}

Uuid TopicWatcher::id_of(const std::string& topic) {
  if (idle_since_.insert_or_assign(topic, client::never).second) metadata_.look_up(topic, false);
  const TopicDescription* known = metadata_.cluster()->find_topic(topic);
  return known != nullptr ? known->id : Uuid{};
}

void TopicWatcher::resume(const std::string& topic) {
  accumulator_.resume(topic);
  progress_.announce();
}

Time TopicWatcher::forget_idle(Time now, const std::function<bool(const std::string&)>& release) {
  if (idle_since_.empty()) return client::never;
  if (now < next_sweep_) return next_sweep_;
  next_sweep_ = client::after(now, std::max(max_idle_ / sweeps_per_idle_time, min_sweep_interval));

  std::vector<std::string> forgotten;
  for (auto& [topic, since] : idle_since_) {
    if (accumulator_.take_use(topic) || since == client::never || awaits_answer(topic)) {
      since = now;
    } else if (now >= client::after(since, max_idle_) && release(topic)) {
      forgotten.push_back(topic);
    }
  }
  if (forgotten.empty()) return next_sweep_;
  for (const std::string& topic : forgotten) idle_since_.erase(topic);
  metadata_.forget(forgotten);
  return next_sweep_;
}

bool TopicWatcher::awaits_answer(const std::string& topic) const {
  const client::Cluster& cluster = *metadata_.cluster();
  return !metadata_.failure() && !cluster.find_topic(topic) && !cluster.topic_errors.contains(topic);
}

TopicWatcher::View TopicWatcher::view(std::string_view topic, std::int32_t partition) const {
  const std::scoped_lock lock(mutex_);
  View seen{revision_, accumulator_.partition_count(topic), failure_};
  if (seen.cause || partition < seen.partition_count) return seen;
  if (seen.partition_count > 0) {
    seen.cause = partition_out_of_range(topic, partition, seen.partition_count);
  } else if (const auto refusal = refusals_.find(topic); refusal != refusals_.end()) {
    seen.cause = topic_refusal(topic, refusal->second);
  }
  return seen;
}

void TopicWatcher::poll(Time /*now*/, client::Outbox& /*outbox*/) {
  const client::Cluster& cluster = *metadata_.cluster();
  const bool has_new_failure = !is_same(metadata_.failure(), failure_);
  if (cluster.revision == revision_ && !has_new_failure) return;
  {
    const std::scoped_lock lock(mutex_);
    if (cluster.revision != revision_) follow(cluster);
    failure_ = metadata_.failure();
  }
  if (has_new_failure && failure_ && failure_->code() == ErrorCode::inconsistent_cluster_id) {
    accumulator_.close(*failure_);
  }
  progress_.announce();
}

void TopicWatcher::follow(const client::Cluster& cluster) {
  const bool is_next = std::exchange(revision_, cluster.revision) + 1 == cluster.revision;
  if (!is_next || !cluster.changed_topics) {
    accumulator_.update(cluster);
    refusals_ = cluster.topic_errors;
    return;
  }
  for (const std::string& topic : *cluster.changed_topics) {
    accumulator_.update(topic, cluster.find_topic(topic));
    refusals_.erase(topic);
    if (const auto refusal = cluster.topic_errors.find(topic); refusal != cluster.topic_errors.end()) {
      refusals_.insert(*refusal);
    }
  }
}

}  // namespace weir::producer
