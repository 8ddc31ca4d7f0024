#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/conformance/differential/script.hpp"

namespace weir::differential {

/// Those whose names match the regular expression in WEIR_TOPOLOGY, or else all.
std::vector<Scenario> selected_scenarios();
/// The one in WEIR_SEED, or else from 1 to WEIR_SEEDS, which is 20 if it is not set.
std::vector<int> selected_seeds();

/// The topology's description, and then each step followed by the records that it caused, indented. A failure is
/// the last line.
using Transcript = std::vector<std::string>;

/// Caches are off, every topic has one partition, and every record is committed.
Transcript run_in_weir(const Scenario& scenario, int seed);

struct JavaResults {
  /// Every topology that Java has, selected or not.
  std::vector<std::string> names{};
  /// By name and seed.
  std::map<std::string, std::map<int, Transcript>> transcripts{};
};

JavaResults run_in_java(const std::vector<Scenario>& scenarios, const std::vector<int>& seeds);

/// Shows where they part, after the lines that lead there. Empty if they are equal.
std::optional<std::string> first_difference(const Transcript& weir, const Transcript& java);

/// Whether any record went to a topic that is not internal.
bool has_output(const Transcript& transcript);

/// The last value of each key in the scenario's `tables`, over three partitions, as sorted lines. If `disturbed`, the
/// run has a tiny cache, seeded commits, and restarts where the scenario allows them.
std::vector<std::string> final_tables(const Scenario& scenario, int seed, bool disturbed);

}  // namespace weir::differential
