#pragma once

#include <cstddef>
#include <map>
#include <stop_token>
#include <utility>
#include <vector>

#include <weir/consumer.hpp>

#include "streams/src/group/topic_admin.hpp"

namespace weir::streams {

/// Reads short stretches of partitions, with a consumer that lives only for the call.
class TopicReader {
 public:
  using Stretches = std::map<TopicPartition, std::vector<weir::Record>>;

  /// `config` is that of a consumer without a group, and with `auto.offset.reset=none`.
  TopicReader(ConsumerConfig config, std::stop_token stop) : config_(std::move(config)), stop_(std::move(stop)) {}

  /// Reads each partition until it has `limit` records or has passed the end of its range, which under `read_committed`
  /// is at most the first open transaction. A partition without records is absent. Failures throw.
  Stretches read(OffsetRanges ranges, IsolationLevel isolation, std::size_t limit) const;

 private:
  ConsumerConfig config_;
  std::stop_token stop_;
};

}  // namespace weir::streams
