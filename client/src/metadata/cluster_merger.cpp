#include "client/src/metadata/cluster_merger.hpp"

#include <utility>

#include "client/src/metadata/metadata_response.hpp"

namespace weir::client {
namespace {

using Answers = std::map<std::string, Result<TopicDescription>>;

Answers read_answers(const Cluster& known, const protocol::MetadataResponse& response, const TopicInterest& interest,
                     const std::map<NodeId, Broker>& brokers) {
  Answers answers;
  for (const auto& topic : response.topics) {
    if (topic.name && (interest.all_topics || interest.topics.contains(*topic.name))) {
      answers.emplace(*topic.name, read_topic(topic, brokers));
    }
  }
  const Error absent(ErrorCode::unknown_topic_or_partition, "the broker does not list the topic");
  for (const std::string& name : interest.topics) answers.try_emplace(name, absent);
  if (interest.all_topics) {
    for (const auto& [name, topic] : known.topics) answers.try_emplace(name, absent);
  }
  return answers;
}

/// Puts back the partitions that `answer` lacks or has at an older epoch, and returns whether there were any.
bool keep_newer_partitions(const TopicDescription& known, TopicDescription& answer) {
  bool kept = false;
  for (const PartitionDescription& partition : known.partitions) {
    if (partition.partition >= std::ssize(answer.partitions)) {
      answer.partitions.push_back(partition);
      kept = true;
    } else if (PartitionDescription& told = answer.partitions[partition.partition];
               told.leader_epoch >= 0 && told.leader_epoch < partition.leader_epoch) {
      told = partition;
      kept = true;
    }
  }
  return kept;
}

void keep_addresses_of_leaders(const Cluster& known, const TopicDescription& topic, Cluster& next) {
  for (const PartitionDescription& partition : topic.partitions) {
    if (const auto leader = known.brokers.find(partition.leader); leader != known.brokers.end()) {
      next.brokers.insert(*leader);
    }
  }
}

}  // namespace

Result<Cluster> ClusterMerger::merge(const Cluster& known, const protocol::MetadataResponse& response,
                                     const TopicInterest& interest, Time now) {
  Result<Cluster> next = read(known, response, interest, now);
  if (!next) return next;
  const auto is_gone = [&](const auto& entry) { return !next->topics.contains(entry.first); };
  std::erase_if(doubted_since_, is_gone);
  std::erase_if(former_ids_, is_gone);
  return next;
}

Result<void> ClusterMerger::merge_into(Cluster& cluster, const protocol::MetadataResponse& response,
                                       const TopicInterest& asked, Time now) {
  Result<Cluster> part = read(cluster, response, asked, now);
  if (!part) return part.error();
  for (const std::string& name : asked.topics) {
    cluster.topics.erase(name);
    cluster.topic_errors.erase(name);
  }
  // The other topics' leaders keep their addresses.
  part->brokers.merge(cluster.brokers);
  cluster.topics.merge(part->topics);
  cluster.topic_errors.merge(part->topic_errors);
  cluster.brokers = std::move(part->brokers);
  cluster.revision = part->revision;
  cluster.cluster_id = part->cluster_id;
  cluster.controller = part->controller;
  cluster.changed_topics.emplace(asked.topics.begin(), asked.topics.end());
  return {};
}

Result<Cluster> ClusterMerger::read(const Cluster& known, const protocol::MetadataResponse& response,
                                    const TopicInterest& interest, Time now) {
  auto brokers = read_brokers(response);
  if (!brokers) return brokers.error();
  Cluster next{.revision = known.revision + 1,
               .cluster_id = response.cluster_id,
               .controller = brokers->contains(response.controller_id) ? response.controller_id : no_node,
               .brokers = std::move(*brokers),
               .has_all_topics = interest.all_topics};
  for (auto& [name, answer] : read_answers(known, response, interest, next.brokers)) {
    const TopicDescription* before = known.find_topic(name);
    if (before && merge_topic(*before, answer, now)) {
      doubted_since_.try_emplace(name, now);
      keep_addresses_of_leaders(known, *answer, next);
    } else {
      doubted_since_.erase(name);
    }
    if (answer) {
      next.topics.emplace(name, std::move(*answer));
    } else if (interest.topics.contains(name)) {
      next.topic_errors.emplace(name, answer.error().code());
    }
  }
  return next;
}

bool ClusterMerger::merge_topic(const TopicDescription& known, Result<TopicDescription>& answer, Time now) {
  const auto since = doubted_since_.find(known.name);
  const bool has_persisted = since != doubted_since_.end() && now - since->second >= benefit_of_doubt;

  if (!answer) {
    if (has_persisted || answer.error().recovery() != Recovery::retry) return false;
    answer = known;
    return true;
  }
  // Without ids, lower epochs that persist are the only sign that a topic was re-created.
  if (known.id.is_zero() || answer->id.is_zero()) return !has_persisted && keep_newer_partitions(known, *answer);
  if (answer->id == known.id) return keep_newer_partitions(known, *answer);

  if (Uuid& former = former_ids_[known.name]; answer->id != former || has_persisted) {
    logger_.warn("topic {} was deleted and created again: its id changed from {} to {}", known.name,
                 to_string(known.id), to_string(answer->id));
    former = known.id;
    return false;
  }
  answer = known;
  return true;
}

}  // namespace weir::client
