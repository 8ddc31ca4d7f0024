#pragma once

#include <memory>

#include <weir/streams/streams_config.hpp>

#include "streams/src/group/stored/topology_facts.hpp"
#include "streams/src/ports/clients.hpp"

namespace weir::streams {

/// Real clients, all on one network thread, and the system's clocks.
Result<std::unique_ptr<Environment>> open_kafka_environment(Config config, TopologyFacts facts);

}  // namespace weir::streams
