#include <algorithm>
#include <iostream>
#include <iterator>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/conformance/differential/generated/calls.hpp"
#include "tests/conformance/differential/runs.hpp"
#include "tests/support/catch.hpp"

namespace weir::differential {
namespace {

using Strings = std::vector<std::string>;

Strings only_in(Strings these, Strings those) {
  std::ranges::sort(these);
  std::ranges::sort(those);
  Strings rest;
  std::ranges::set_difference(these, those, std::back_inserter(rest));
  return rest;
}

/// Catch would wrap the lines of `details`.
void report(const Scenario& scenario, int seed, const std::string& details) {
  FAIL_CHECK("repeat this with WEIR_TOPOLOGY='" << scenario.name << "$' WEIR_SEED=" << seed);
  for (const std::string& call : make_script(scenario, seed).calls) std::cout << "call " << call << "\n";
  std::cout << details << std::endl;
}

void compare_with_java(const Scenario& scenario, const std::map<int, Transcript>& java) {
  bool gave_output = false;
  for (const int seed : selected_seeds()) {
    const Transcript ours = run_in_weir(scenario, seed);
    std::vector<JavaFault> faults = scenario.java_faults;
    if (compounds_java_faults(make_script(scenario, seed).calls)) faults.push_back(JavaFault::compounds_them);
    if (const auto difference = first_difference(comparable(ours, faults), comparable(java.at(seed), faults))) {
      report(scenario, seed, *difference);
      // Further seeds tell something new only where they change the topology.
      if (make_script(scenario, seed).calls.empty()) return;
    }
    gave_output |= has_output(ours);
  }
  CHECK(gave_output);
}

void compare_with_caches_off(const Scenario& scenario) {
  Strings all_rows;
  for (const int seed : selected_seeds()) {
    CAPTURE(seed);
    const Strings plain = final_tables(scenario, seed, false);
    const Strings cached = final_tables(scenario, seed, true);
    if (plain != cached) {
      return report(scenario, seed,
                    fmt::format("only with caches off:\n{}\nonly with caches on:\n{}",
                                fmt::join(only_in(plain, cached), "\n"), fmt::join(only_in(cached, plain), "\n")));
    }
    all_rows.insert(all_rows.end(), plain.begin(), plain.end());
  }
  for (const std::string& table : scenario.tables) {
    INFO("the table " << table << " must have a row for some seed");
    CHECK(std::ranges::any_of(all_rows, [&](const std::string& row) { return row.starts_with(table + " "); }));
  }
}

TEST_CASE("Every topology has the names that Java has, and writes the same records for each key", "[java]") {
  const auto scenarios = selected_scenarios();
  REQUIRE_FALSE(scenarios.empty());
  const JavaResults java = run_in_java(scenarios, selected_seeds());

  Strings names;
  for (const Scenario& scenario : all_scenarios()) names.push_back(scenario.name);
  CHECK(only_in(names, java.names) == Strings{});
  CHECK(only_in(java.names, names) == Strings{});

  for (const Scenario& scenario : scenarios) {
    INFO(scenario.name);
    compare_with_java(scenario, java.transcripts.at(scenario.name));
  }
}

TEST_CASE("Caches, commit points and restarts leave the final tables as they are", "[caches]") {
  for (const Scenario& scenario : selected_scenarios()) {
    INFO(scenario.name);
    if (!scenario.tables.empty()) CHECK_NOTHROW(compare_with_caches_off(scenario));
  }
}

TEST_CASE("The comparison finds a changed, a missing and an extra line, and a topology without output", "[harness]") {
  const Transcript lines{"pipe in 1 null null", "    app-s-changelog 1 \"a\" null", "    out 1 \"a\" \"x\""};
  const Transcript shorter(lines.begin(), lines.end() - 1);
  CHECK_FALSE(first_difference(lines, lines));
  CHECK_THAT(first_difference(lines, shorter).value(), test::mentions("Java | (nothing)"));
  CHECK_THAT(first_difference(shorter, lines).value(), test::mentions("Weir | (nothing)"));
  CHECK_THAT(first_difference(lines, {lines[0], lines[2], lines[1]}).value(), test::mentions("line 2 differs"));
  CHECK(comparable(lines, {}) == comparable({lines[0], lines[2], lines[1]}, {}));
  CHECK(comparable(lines, {}) != comparable(shorter, {}));
  CHECK(has_output(lines));
  CHECK_FALSE(has_output(shorter));
}

}  // namespace
}  // namespace weir::differential
