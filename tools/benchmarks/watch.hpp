#pragma once

#include "tools/benchmarks/measurement.hpp"

// Times a run's committed output from outside, while the harness starts and kills its instances.

namespace weir::bench {

/// From the harness's reply to `ready` until the first record.
void time_first_output(const Job& job);

/// Follows a count that starts from a history, until all input shows in it. It says `ready` after a third, and reports
/// the longest time that a partition then went without a record.
void time_longest_pause(const Job& job);

}  // namespace weir::bench
