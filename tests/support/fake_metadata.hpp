#pragma once

#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "client/src/metadata/metadata_source.hpp"

namespace weir::test {

/// Metadata that the test writes, and a record of what a state machine asked of it.
class FakeMetadata final : public client::MetadataSource {
 public:
  /// Publishes a snapshot that `change` has edited.
  void update(auto&& change) {
    auto next = std::make_shared<client::Cluster>(*cluster_);
    change(*next);
    ++next->revision;
    cluster_ = std::move(next);
  }

  /// Publishes a topic with one partition per entry of `leaders`.
  void set_topic(const std::string& name, const std::vector<client::NodeId>& leaders, std::int32_t leader_epoch = 0,
                 Uuid id = {}) {
    update([&](client::Cluster& cluster) {
      TopicDescription topic{.name = name, .id = id};
      for (const client::NodeId leader : leaders) {
        const auto index = static_cast<std::int32_t>(topic.partitions.size());
        topic.partitions.push_back({index, leader, leader_epoch, {leader}, {leader}});
        if (leader != client::no_node) cluster.brokers[leader] = {.endpoint = {"127.0.0.1", 9000 + leader}};
      }
      cluster.topics[name] = std::move(topic);
      cluster.topic_errors.erase(name);
    });
  }

  void refuse_topic(const std::string& name, ErrorCode code) {
    update([&](client::Cluster& cluster) {
      cluster.topics.erase(name);
      cluster.topic_errors[name] = code;
    });
  }

  const std::shared_ptr<const client::Cluster>& cluster() const override { return cluster_; }
  void watch(client::TopicInterest next) override { interest = std::move(next); }
  void look_up(const std::string& topic, bool may_create) override {
    interest.topics.insert(topic);
    if (may_create) creatable.insert(topic);
    ++refreshes;
  }
  void forget(const std::vector<std::string>& topics) override {
    update([&](client::Cluster& cluster) {
      for (const std::string& topic : topics) {
        interest.topics.erase(topic);
        cluster.topics.erase(topic);
        cluster.topic_errors.erase(topic);
      }
    });
  }
  void request_refresh() override { ++refreshes; }
  void apply(const client::LeaderHint& hint) override {
    hints.push_back(hint);
    ++refreshes;
  }
  const std::optional<Error>& failure() const override { return refresh_failure; }

  client::TopicInterest interest;
  std::set<std::string> creatable;
  int refreshes = 0;
  std::vector<client::LeaderHint> hints;
  std::optional<Error> refresh_failure;

 private:
  std::shared_ptr<const client::Cluster> cluster_ = std::make_shared<client::Cluster>();
};

}  // namespace weir::test
