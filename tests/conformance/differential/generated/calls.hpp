#pragma once

#include <string>
#include <vector>

#include "tests/conformance/differential/family.hpp"

// A topology as a list of calls, which Generated.java makes too. A call is a line of five words:
//
//     OPERATOR FIRST SECOND NAME STORE
//
// FIRST and SECOND choose its operands among the streams, groupings or tables so far, counting back from the latest and
// round again. NAME is "-" for none. STORE is "-" for none, and "+" for one without a name.

namespace weir::differential {

/// There are streams of the topics "in" and "more", tables of "t0" to "t3", and a global table of "global".
inline constexpr int source_tables = 4;

/// Empty unless the scenario is of the family "generated", which has neither `build` nor `topology`.
std::vector<std::string> draw_calls(const Scenario& scenario, Random& random);

/// Whether the calls have an operator in which Java is wrong, in a place where no choice of input avoids that.
bool compounds_java_faults(const std::vector<std::string>& calls);

/// In the end, each stream that the calls have made is written to "stream-N", and each table to "table-N".
void make_calls(ws::Builder& builder, const std::vector<std::string>& calls);

}  // namespace weir::differential
