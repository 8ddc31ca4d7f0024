#pragma once

#include <functional>
#include <string_view>

#include "tools/benchmarks/measurement.hpp"

namespace weir::bench {

using Arrival = std::function<void(std::string_view key, std::string_view value)>;

/// Calls `send` at the job's rate on a thread of its own, and `poll` until every record has arrived. It prints the
/// result with the median and the 99th percentile of the time from when a record was due until it arrived, so that a
/// `send` that is slow counts against those behind it. The first fifth is left out.
void measure_latency(const Job& job, const Arrival& send, const std::function<void(const Arrival&)>& poll);

}  // namespace weir::bench
