#pragma once

#include <weir/streams.hpp>

#include "tools/benchmarks/measurement.hpp"
#include "tools/benchmarks/progress.hpp"

namespace weir::bench {

/// Adds the job's topology, which tells `progress` of its records.
void add_topology(const Job& job, streams::Builder& builder, Progress& progress);

}  // namespace weir::bench
