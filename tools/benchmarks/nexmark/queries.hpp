#pragma once

#include <functional>
#include <string>

#include <weir/streams/topology.hpp>

namespace weir::bench::nexmark {

struct Ends {
  std::string input{};
  std::string output{};
  /// Called for each event, and for each result on its way to the sink.
  std::function<void()> on_event{};
  std::function<void()> on_result{};
};

/// `query` is a name such as `q5`. Throws if there is none. NexmarkPeer.java has the same topologies.
streams::Topology topology_of(const std::string& query, const Ends& ends);

}  // namespace weir::bench::nexmark
