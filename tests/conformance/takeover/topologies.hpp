#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include <weir/streams/topology.hpp>

namespace weir::test {

struct Topics {
  std::string left{};
  std::string right{};
  std::string output{};
};

/// The port of a topology in tests/java/Takeover.java. It adds each input record to `read`, which must outlive it.
/// The word count "misnamed-word-count" has another store name than Java's.
streams::Topology port_of(const std::string& name, const Topics& topics, std::atomic<std::int64_t>& read);

}  // namespace weir::test
