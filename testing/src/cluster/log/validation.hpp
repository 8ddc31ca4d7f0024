#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <weir/result.hpp>

#include "testing/src/cluster/base/topic_config.hpp"
#include "testing/src/cluster/log/batch.hpp"

namespace weir::testing::model {

/// Of the records that a Produce request has for one partition, which must be exactly one batch.
Result<BatchHeader> read_produced_header(std::string_view records);

/// A record for which its whole batch is refused.
struct Culprit {
  std::int32_t index = 0;
  std::string cause{};
};

/// Checks a producer's batch against the format and the topic's configs, and returns it as it is to be stored.
Result<Batch> admit(const BatchHeader& header, std::string_view bytes, const LogConfig& config, Timestamp now,
                    const BatchCodec& codec, std::vector<Culprit>& culprits);

}  // namespace weir::testing::model
