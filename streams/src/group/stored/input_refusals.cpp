#include "streams/src/group/stored/input_refusals.hpp"

#include <fmt/core.h>

namespace weir::streams {
namespace {

/// The options of `weir groups reset` for these partitions, which are in order. It begins with a space.
std::string selection_of(const std::vector<TopicPartition>& partitions) {
  std::string selection;
  const std::string* topic = nullptr;
  for (const TopicPartition& each : partitions) {
    selection += topic != nullptr && *topic == each.topic ? "," : fmt::format(" -t {}:", each.topic);
    selection += std::to_string(each.partition);
    topic = &each.topic;
  }
  return selection;
}

}  // namespace

Error offsets_are_lost(const std::string& application_id, const std::vector<TopicPartition>& partitions) {
  // The list comes last, since a long cause is cut short.
  const std::string cause = fmt::format(
      "the committed offsets of '{0}' on {1}{2} have expired or were deleted, so input would be processed twice or "
      "skipped; to start over with empty stores, run `weir streams reset {0} --execute`. If you know where it had got "
      "to, keep the stores with `weir groups reset {0} --execute -o OFFSET{3}`",
      application_id, to_string(partitions.front()),
      partitions.size() > 1 ? fmt::format(" and {} more", partitions.size() - 1) : "", selection_of(partitions));
  return Error(ErrorCode::no_offset, cause).with_topic(partitions.front().topic).with_recovery(Recovery::fatal);
}

Error input_was_replaced(const std::string& application_id, const std::string& topic) {
  const std::string cause = fmt::format(
      "the topic {1} has been deleted and created again, so what '{0}' had not read of it is gone, and its offsets "
      "mean nothing; to keep the stores and read the new topic, run `weir groups reset {0} -t {1} -o beginning "
      "--execute`",
      application_id, topic);
  return Error(ErrorCode::inconsistent_topic_id, cause).with_topic(topic).with_recovery(Recovery::fatal);
}

Error offset_is_outside(const std::string& application_id, const TopicPartition& partition, std::int64_t offset,
                        OffsetRange range, std::vector<TopicPartition> others) {
  others.insert(others.begin(), partition);
  const bool is_behind = offset < range.beginning;
  const std::string problem =
      is_behind ? fmt::format("begins at {}, so records were deleted before they were read", range.beginning)
                : fmt::format("ends at {}, so it is not the log that was read", range.end);
  const std::string cause = fmt::format(
      "'{0}' has got to offset {1} of {2}, which {3}; to go on from there, run "
      "`weir groups reset {0}{4} -o {5} --execute`",
      application_id, offset, to_string(partition), problem, selection_of(others), is_behind ? "beginning" : "end");
  return Error(ErrorCode::offset_out_of_range, cause).with_topic(partition.topic).with_recovery(Recovery::fatal);
}

}  // namespace weir::streams
