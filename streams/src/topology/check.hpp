#pragma once

#include <string>

#include <weir/result.hpp>
#include <weir/streams/detail/graph/graph.hpp>

namespace weir::streams {

/// Empty if the store has none.
std::string changelog_of(const detail::StoreSpec& store, const std::string& application_id);

/// Fails with `invalid_topology`, naming the node or store at fault. The graph's topic names must be complete.
Result<void> check_graph(const detail::Graph& graph, const std::string& application_id);

}  // namespace weir::streams
