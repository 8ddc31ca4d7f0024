#pragma once

#include <chrono>
#include <map>
#include <string>

#include "client/src/logger.hpp"
#include "client/src/metadata/metadata_source.hpp"
#include "client/src/time.hpp"
#include "protocol/src/messages/metadata.hpp"

namespace weir::client {

/// Decides how much of a Metadata response to believe. Any broker may lag behind the cluster, so an answer that takes
/// something back (a topic, a partition, an epoch, a re-creation) counts only once it has persisted.
class ClusterMerger {
 public:
  static constexpr std::chrono::seconds benefit_of_doubt{5};

  explicit ClusterMerger(Logger logger) : logger_(std::move(logger)) {}

  /// The snapshot that follows `known`, with the topics of `interest`, which the response must have been asked for.
  Result<Cluster> merge(const Cluster& known, const protocol::MetadataResponse& response, const TopicInterest& interest,
                        Time now);

  /// Brings the topics of `asked` up to date in `cluster`, at a cost that does not depend on its other topics.
  Result<void> merge_into(Cluster& cluster, const protocol::MetadataResponse& response, const TopicInterest& asked,
                          Time now);

  /// Whether the broker's last word on some topic was overruled.
  bool has_doubts() const { return !doubted_since_.empty(); }

 private:
  /// Holds only the topics of `interest`.
  Result<Cluster> read(const Cluster& known, const protocol::MetadataResponse& response, const TopicInterest& interest,
                       Time now);
  /// Returns whether it overruled the broker.
  bool merge_topic(const TopicDescription& known, Result<TopicDescription>& answer, Time now);

  Logger logger_;
  std::map<std::string, Time> doubted_since_;
  /// The id that a topic had before it was last re-created.
  std::map<std::string, Uuid> former_ids_;
};

}  // namespace weir::client
