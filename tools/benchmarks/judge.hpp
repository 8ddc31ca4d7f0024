#pragma once

#include "tools/benchmarks/measurement.hpp"

// Each of these prints a tally that covers every byte. Of a table's updates, only each key's last counts.

namespace weir::bench {

/// What `read_back` must print after a run.
void expect(const Job& job);
void read_back(const Job& job);

/// What `read_changelogs` must print after a run. Both leave out the history that a store starts from.
void expect_changelogs(const Job& job);
void read_changelogs(const Job& job);

}  // namespace weir::bench
