#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "consumer/src/topic_watcher.hpp"

namespace weir::consumer {

/// Remembers how each topic looked when the consumer first heard of it. A partition that has appeared since holds only
/// records that were written while the consumer ran, so `auto.offset.reset=latest` must not skip them.
class FirstSight {
 public:
  void note(const TopicView& view);
  /// `topic_id` is that of the topic as it is now.
  bool is_newer(const TopicPartition& partition, const Uuid& topic_id) const;

 private:
  struct Topic {
    std::int32_t partitions = 0;
    Uuid id{};
  };

  std::map<std::string, Topic> topics_;
};

}  // namespace weir::consumer
