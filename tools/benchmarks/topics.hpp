#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/consumer.hpp>

#include "tools/benchmarks/measurement.hpp"

// For the programs that make inputs and judge runs.

namespace weir::bench {

inline ClientConfig client_of(const Job& job) { return {.bootstrap_servers = {job.bootstrap}}; }

/// Covers every byte, in any order of the records.
inline void digest(Tally& tally, std::string_view key, std::string_view value) {
  const std::hash<std::string_view> hash;
  tally.checksum += (hash(key) | 1) * hash(value);
  ++tally.records;
}

std::vector<TopicPartition> partitions_of(const Job& job, const std::string& topic);

/// Reads what is committed, from the start of every partition.
Consumer reader_of(const Job& job, const std::string& topic);

/// Visits what is committed, up to the present end.
void read_topic(const Job& job, const std::string& topic, const std::function<void(const RecordView&)>& visit);

}  // namespace weir::bench
