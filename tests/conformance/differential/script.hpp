#pragma once

#include <string>
#include <vector>

#include "tests/conformance/differential/family.hpp"

namespace weir::differential {

/// A record to pipe, or, if that has no topic, a move of the wall clock.
struct Step {
  Record record{};
  Timestamp advance = 0;
};

struct Script {
  Timestamp wall_clock_start = 0;
  std::vector<Step> steps{};
  /// They make the topology of a generated scenario.
  std::vector<std::string> calls{};
};

Script make_script(const Scenario& scenario, int seed);

// The lines that both sides read and write. A record is its topic, timestamp, key, value and headers, with spaces
// between them. Bytes are `null`, or in quotes with \xHH for all but letters, digits and punctuation.

std::string to_line(const Record& record);
/// "pipe RECORD" or "advance MILLISECONDS".
std::string to_line(const Step& step);
std::string to_word(const Text& bytes);

}  // namespace weir::differential
