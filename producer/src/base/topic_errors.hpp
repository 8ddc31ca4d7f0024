#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <weir/result.hpp>

#include "client/src/metadata/cluster.hpp"

namespace weir::producer {

/// Why the brokers have not described the topic.
Error topic_refusal(std::string_view topic, ErrorCode code);
Error partition_out_of_range(std::string_view topic, std::int32_t partition, std::int64_t partition_count);

/// Why the brokers' last answer lacks this partition. Empty if it has it, or if there is no answer about the topic.
/// The error is fatal if waiting will not help.
std::optional<Error> why_missing(const client::Cluster& cluster, std::string_view topic, std::int32_t partition);

}  // namespace weir::producer
