#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "streams/src/topology/plan.hpp"

namespace weir::streams {

// What the test driver and the simulation both ask of a topology. Mistakes are thrown as `invalid_argument`.

template <class... Args>
[[noreturn]] void misuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Exception({ErrorCode::invalid_argument, fmt::format(format, std::forward<Args>(args)...)});
}

void check_partition_counts(std::int32_t partitions, const std::map<std::string, std::int32_t>& topics);

/// Each source with a pattern gets the `topics` that it matches and that no other source reads.
Plan plan_for_test(const Topology& topology, const std::string& application_id,
                   const std::map<std::string, std::int32_t>& topics);

/// Those of global stores and the repartition topics too.
std::set<std::string> topics_read_by(const Plan& plan);
bool is_global_topic(const Plan& plan, const std::string& topic);
void check_is_input(const std::set<std::string>& inputs, std::string_view topic);
/// A mistyped name must not pass for a topic without records.
void check_is_output(const Plan& plan, const std::string& dead_letters, const std::string& topic);

}  // namespace weir::streams
