#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/error_code.hpp>
#include <weir/topic_description.hpp>

#include "client/src/endpoint.hpp"

namespace weir::client {

struct Broker {
  Endpoint endpoint{};
  std::optional<std::string> rack{};

  friend bool operator==(const Broker&, const Broker&) = default;
};

/// What the brokers last said about the cluster and the topics that a client uses. A snapshot does not change while
/// anyone holds a share of it.
struct Cluster {
  /// Rises with each new snapshot; 0 is the empty one before any answer.
  std::uint64_t revision = 0;
  std::optional<std::string> cluster_id{};
  NodeId controller = no_node;
  std::map<NodeId, Broker> brokers{};
  std::map<std::string, TopicDescription, std::less<>> topics{};
  /// Whether `topics` is the whole list, as far as the client may see it.
  bool has_all_topics = false;
  /// Topics that were asked for and refused. One that is neither here nor in `topics` has had no answer yet.
  std::map<std::string, ErrorCode, std::less<>> topic_errors{};
  /// If set, no other topic differs from the revision before.
  std::optional<std::vector<std::string>> changed_topics{};

  const TopicDescription* find_topic(std::string_view name) const {
    const auto found = topics.find(name);
    return found == topics.end() ? nullptr : &found->second;
  }

  const PartitionDescription* find_partition(const TopicPartition& partition) const {
    const TopicDescription* topic = find_topic(partition.topic);
    if (!topic || partition.partition < 0 || partition.partition >= std::ssize(topic->partitions)) return nullptr;
    return &topic->partitions[partition.partition];
  }
};

}  // namespace weir::client
