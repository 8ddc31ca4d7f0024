#include "streams/src/runtime/input_watch.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "streams/src/streams_config.hpp"

namespace weir::streams {
namespace {

using namespace std::chrono_literals;

constexpr auto step_interval = 250ms;
constexpr auto request_timeout = 2s;

Timestamp wall_clock() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now()).time_since_epoch().count();
}

/// Each stage but the last has to commit, which may just have happened.
std::int64_t patience_for(std::size_t stages, const Config& config) {
  const std::chrono::milliseconds commit = std::min<std::chrono::milliseconds>(commit_interval_of(config), 24h);
  return (5s + config.poll + 2 * (static_cast<std::int64_t>(stages) - 1) * (commit + step_interval)).count();
}

class ClusterOffsets final : public OffsetSource {
 public:
  ClusterOffsets(Admin& admin, const std::string& application_id, const std::stop_token& stop)
      : admin_(admin), application_id_(application_id), wait_(request_timeout, stop) {}

  Result<Positions> ends(const SourceTopics& sources) override {
    const auto topics = describe(sources);
    if (!topics) return topics.error();
    std::vector<TopicPartition> partitions;
    for (const TopicDescription& topic : *topics) {
      for (std::int32_t i = 0; i < std::ssize(topic.partitions); ++i) partitions.push_back({topic.name, i});
    }
    return admin_.end_offsets(partitions, wait_);
  }

  Result<Positions> consumed(const std::vector<TopicPartition>& partitions) override {
    const auto committed = admin_.list_group_offsets(application_id_, wait_);
    if (!committed) return committed.error();
    auto positions = admin_.beginning_offsets(partitions, wait_);
    if (!positions) return positions;
    for (auto& [partition, position] : *positions) {
      const auto found = committed->find(partition);
      if (found != committed->end()) position = std::max(position, found->second.offset);
    }
    return positions;
  }

 private:
  Result<std::vector<TopicDescription>> describe(const SourceTopics& sources) {
    std::vector<TopicDescription> topics;
    if (!sources.patterns.empty()) {
      auto all = admin_.list_topics(wait_);
      if (!all) return all;
      topics = std::move(*all);
      std::erase_if(topics, [&](const auto& topic) { return is_internal(topic) || !sources.includes(topic.name); });
    }
    for (const std::string& name : sources.names) {
      if (std::ranges::count(topics, name, &TopicDescription::name) > 0) continue;
      auto topic = admin_.describe_topic(name, wait_);
      if (!topic) return topic.error();
      topics.push_back(std::move(*topic));
    }
    return topics;
  }

  /// No pattern reads such a topic.
  bool is_internal(const TopicDescription& topic) const {
    return topic.is_internal || (topic.name.starts_with(application_id_ + "-") &&
                                 (topic.name.ends_with("-changelog") || topic.name.ends_with("-repartition")));
  }

  Admin& admin_;
  const std::string& application_id_;
  Wait wait_;
};

}  // namespace

std::shared_ptr<const Horizon> InputWatch::horizon(const Plan& plan, std::int32_t subtopology) {
  const std::lock_guard lock(mutex_);
  if (const auto found = watched_.find(subtopology); found != watched_.end()) return found->second.latest;
  auto stages = sources_leading_to(plan, subtopology);
  const std::int64_t patience = patience_for(stages.size(), config_);
  watched_.emplace(subtopology, Watched{InputProbe(std::move(stages), patience, wall_clock())});
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  return nullptr;
}

void InputWatch::run(const std::stop_token& stop) {
  ClusterOffsets offsets(admin_, config_.application_id, stop);
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    // Entries are never removed, so the walk survives the unlocking.
    for (auto& [subtopology, watched] : watched_) {
      lock.unlock();
      auto horizon = watched.probe.step(offsets, wall_clock());
      lock.lock();
      if (horizon) watched.latest = std::move(horizon);
    }
    pause_.wait_for(lock, stop, step_interval, [] { return false; });
  }
}

}  // namespace weir::streams
