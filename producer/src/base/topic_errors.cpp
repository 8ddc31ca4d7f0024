#include "producer/src/base/topic_errors.hpp"

#include <string>

#include <fmt/core.h>

namespace weir::producer {

Error topic_refusal(std::string_view topic, ErrorCode code) {
  const bool is_unknown = code == ErrorCode::unknown_topic_or_partition;
  return Error(code, is_unknown ? "the topic does not exist" : "the broker refused to describe the topic")
      .with_topic(std::string(topic));
}

Error partition_out_of_range(std::string_view topic, std::int32_t partition, std::int64_t partition_count) {
  return Error(ErrorCode::unknown_topic_or_partition,
               fmt::format("partition {} is out of range: the topic has {}", partition, partition_count))
      .with_topic(std::string(topic));
}

std::optional<Error> why_missing(const client::Cluster& cluster, std::string_view topic, std::int32_t partition) {
  if (const TopicDescription* known = cluster.find_topic(topic)) {
    if (partition < std::ssize(known->partitions)) return std::nullopt;
    return partition_out_of_range(topic, partition, std::ssize(known->partitions));
  }
  const auto refusal = cluster.topic_errors.find(topic);
  if (refusal == cluster.topic_errors.end()) return std::nullopt;
  return topic_refusal(topic, refusal->second);
}

}  // namespace weir::producer
