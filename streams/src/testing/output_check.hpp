#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weir/streams/simulation.hpp>

#include "streams/src/topology/plan.hpp"

namespace weir::streams {

struct OutputKind {
  Comparison comparison = Comparison::records;
  /// Whether it comes from a table, whose cache merges updates as the commits happen to fall.
  bool follows_a_table = false;
};

/// For each topic of the user's that a sink writes. The empty name stands for those whose names a sink computes.
std::map<std::string, OutputKind> kinds_of_outputs(const Plan& plan);

/// The first way in which a topic differs from that of the run without faults, if any.
std::optional<std::string> find_difference(const std::vector<weir::Record>& actual,
                                           const std::vector<weir::Record>& expected, Comparison comparison,
                                           bool may_repeat);

}  // namespace weir::streams
