#include "consumer/src/arguments.hpp"

#include "protocol/src/topic_name.hpp"

namespace weir::consumer {

Result<void> check_topic(const std::string& topic) {
  return protocol::check_topic_name(topic, ErrorCode::invalid_argument);
}

Result<void> check_partition(const TopicPartition& partition) {
  if (partition.partition >= 0) return check_topic(partition.topic);
  return Error(ErrorCode::invalid_argument, "a partition's number cannot be negative").with_partition(partition);
}

Result<void> check_offset(const TopicPartition& partition, std::int64_t offset) {
  if (offset >= 0) return check_partition(partition);
  return Error(ErrorCode::invalid_argument, "an offset cannot be negative")
      .with_partition(partition)
      .with_offset(offset);
}

}  // namespace weir::consumer
