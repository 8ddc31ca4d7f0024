#pragma once

#include <string>

#include <weir/streams/topology.hpp>

namespace price_bars {

/// Reads trades and writes each one-minute bar once, both as JSON with the symbol as the key.
weir::streams::Topology make_topology(const std::string& trades_topic, const std::string& bars_topic);

}  // namespace price_bars
