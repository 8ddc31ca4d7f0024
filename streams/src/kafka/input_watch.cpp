#include "streams/src/kafka/input_watch.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "client/src/host/host.hpp"
#include "streams/src/base/arithmetic.hpp"
#include "streams/src/config/streams_config.hpp"

namespace weir::streams {
namespace {

using namespace std::chrono_literals;

constexpr auto step_interval = 250ms;
constexpr auto shortest_pause = 10ms;
constexpr auto request_timeout = 2s;
constexpr client::Millis shortest_quiet = 1s;
constexpr auto first_warning_after = 10s;
constexpr auto warning_interval = 60s;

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

  Result<Offsets> committed() override { return admin_.list_group_offsets(application_id_, wait_); }

  Result<Positions> beginnings(const std::vector<TopicPartition>& partitions) override {
    return admin_.beginning_offsets(partitions, wait_);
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

InputWatch::InputWatch(Admin& admin, const Config& config)
    : admin_(admin), config_(config), log_(config.client, config.client.client_id) {}

std::shared_ptr<const Horizon> InputWatch::horizon(const Plan& plan, std::int32_t subtopology) {
  const std::lock_guard lock(mutex_);
  if (const auto found = watched_.find(subtopology); found != watched_.end()) return found->second.latest;
  auto stages = sources_leading_to(plan, subtopology);
  const std::int64_t patience = patience_for(stages.size(), config_);
  watched_.emplace(subtopology, Watched{InputProbe(std::move(stages), patience, client::host().wall_time())});
  start();
  return nullptr;
}

std::shared_ptr<const ApplicationProgress> InputWatch::progress(const Plan& plan) {
  const std::lock_guard lock(mutex_);
  is_wanted_ = true;
  if (!probe_) {
    probe_.emplace(plan, std::max(shortest_quiet, config_.max_task_idle));
    start();
  }
  return progress_;
}

std::int64_t InputWatch::request_look() {
  const std::lock_guard lock(mutex_);
  is_wanted_ = is_urgent_ = true;
  pause_.notify();
  return looks_ + 1;
}

void InputWatch::start() {
  if (!thread_) thread_ = client::Thread({"weir-watch"}, [this](const std::stop_token& stop) { run(stop); });
}

void InputWatch::run(const std::stop_token& stop) {
  ClusterOffsets offsets(admin_, config_.application_id, stop);
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const client::Time began = client::host().now();
    is_urgent_ = false;
    if (probe_ && std::exchange(is_wanted_, false)) look(offsets, lock);
    step_horizons(offsets, lock);
    // With many partitions, asking takes long, and must not keep the brokers busy.
    const auto rest = std::clamp<client::Duration>(2 * (client::host().now() - began), shortest_pause, 1s);
    pause_.wait(lock, client::host().now() + rest, stop, [] { return false; });
    pause_.wait(lock, began + step_interval, stop, [this] { return is_urgent_; });
  }
}

void InputWatch::step_horizons(OffsetSource& offsets, std::unique_lock<std::mutex>& lock) {
  // Entries are never removed, so the walk survives the unlocking.
  for (auto& [subtopology, watched] : watched_) {
    lock.unlock();
    auto horizon = watched.probe.step(offsets, client::host().wall_time());
    lock.lock();
    if (horizon) watched.latest = std::move(horizon);
  }
}

void InputWatch::look(OffsetSource& offsets, std::unique_lock<std::mutex>& lock) {
  const std::int64_t number = ++looks_;
  lock.unlock();
  const Timestamp latest_timestamp =
      detail::time_after(client::host().wall_time(), config_.max_timestamp_ahead.count());
  auto [progress, error] = probe_->look(offsets, number, client::host().now(), latest_timestamp);
  note_outcome(error);
  lock.lock();
  if (progress) progress_ = std::move(progress);
}

void InputWatch::note_outcome(const std::optional<Error>& error) {
  const client::Time now = client::host().now();
  if (!error) {
    next_warning_ = client::never;
    return;
  }
  if (next_warning_ == client::never) next_warning_ = now + first_warning_after;
  if (now < next_warning_) return;
  next_warning_ = now + warning_interval;
  log_.warn("stream time stands still after a repartition: {}", error->cause());
}

}  // namespace weir::streams
