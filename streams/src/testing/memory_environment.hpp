#pragma once

#include <memory>

#include "streams/src/testing/memory_cluster.hpp"

namespace weir::streams {

/// Clients of `cluster`, which must outlive them. There is no group: the consumer keeps only the committed offsets,
/// and the driver hands records to the tasks itself.
std::unique_ptr<Environment> memory_environment(MemoryCluster& cluster);
std::unique_ptr<InputConsumer> memory_consumer(MemoryCluster& cluster);

}  // namespace weir::streams
