#pragma once

#include <functional>
#include <memory>

#include <weir/streams/streams_config.hpp>

#include "streams/src/testing/memory_cluster.hpp"

namespace weir::streams {

/// Clients of `cluster`. The arguments must outlive them. There is no group: the consumer keeps only the committed
/// offsets, and the driver hands records to the tasks itself.
std::unique_ptr<Environment> memory_environment(MemoryCluster& cluster, const Config& config);
/// `lag_of` says how many records of a partition a task has to wait for.
std::unique_ptr<InputConsumer> memory_consumer(MemoryCluster& cluster,
                                               std::function<std::int64_t(const TopicPartition&)> lag_of);

}  // namespace weir::streams
