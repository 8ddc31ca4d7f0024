#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <weir/error.hpp>

#include "streams/src/group/topic_admin.hpp"

namespace weir::streams {

// What both the leader and the member that reads a partition may find.

/// `partitions` are in order, and not empty.
Error offsets_are_lost(const std::string& application_id, const std::vector<TopicPartition>& partitions);
Error input_was_replaced(const std::string& application_id, const std::string& topic);
/// The command also covers `others`, whose offsets lie outside on the same side.
Error offset_is_outside(const std::string& application_id, const TopicPartition& partition, std::int64_t offset,
                        OffsetRange range, std::vector<TopicPartition> others = {});

}  // namespace weir::streams
