#include <optional>

#include "testing/src/cluster/log/lookups.hpp"
#include "testing/src/cluster/requests/handlers.hpp"

namespace weir::testing::model {
namespace {

// What ListOffsets takes in place of a time. Those below concern tiered storage.
constexpr Timestamp latest_offset = -1;
constexpr Timestamp earliest_offset = -2;
constexpr Timestamp newest_timestamp = -3;
constexpr Timestamp earliest_local_offset = -4;

TimedOffset offset_for(const Log& log, Timestamp asked, bool reads_committed, const BatchCodec& codec) {
  const std::int64_t end = reads_committed ? log.stable_end() : log.end();
  if (asked == latest_offset) return {end, no_timestamp, log.epoch()};
  if (asked == earliest_offset || asked == earliest_local_offset) return {log.start(), no_timestamp, log.first_epoch()};
  if (asked < earliest_local_offset) return {};
  const auto found = asked == newest_timestamp ? newest_record(log, codec) : first_record_since(log, asked, codec);
  return found && found->offset < end ? *found : TimedOffset{};
}

ErrorCode delete_records(Partition* partition, std::int32_t broker, std::int64_t offset) {
  if (partition == nullptr) return ErrorCode::unknown_topic_or_partition;
  if (const ErrorCode error = partition->check_leader(broker); error != ErrorCode::none) return error;
  const Log& log = partition->log();
  if (log.config().compacts && !log.config().deletes) return ErrorCode::policy_violation;
  if (offset < latest_offset || offset > log.end()) return ErrorCode::offset_out_of_range;
  partition->delete_before(offset == latest_offset ? log.end() : offset);
  return ErrorCode::none;
}

}  // namespace

void handle(Model& model, Call& call, const protocol::FetchRequest& request) { model.fetches.serve(call, request); }

void handle(Model& model, Call& call, const protocol::ListOffsetsRequest& request) {
  protocol::ListOffsetsResponse response;
  for (const auto& topic : request.topics) {
    response.topics.push_back({topic.name});
    for (const auto& asked : topic.partitions) {
      const Partition* partition = model.controller.find(topic.name, asked.partition_index);
      const ErrorCode error = partition == nullptr ? ErrorCode::unknown_topic_or_partition
                                                   : partition->check_leader(call.broker, asked.current_leader_epoch);
      TimedOffset found;
      if (error == ErrorCode::none) {
        found = offset_for(partition->log(), asked.timestamp, request.isolation_level == 1, model.codec);
      }
      response.topics.back().partitions.push_back(
          {asked.partition_index, error, found.timestamp, found.offset, found.leader_epoch});
    }
  }
  call.reply.send(response);
}

void handle(Model& model, Call& call, const protocol::DeleteRecordsRequest& request) {
  protocol::DeleteRecordsResponse response;
  for (const auto& topic : request.topics) {
    response.topics.push_back({topic.name});
    for (const auto& asked : topic.partitions) {
      Partition* partition = model.controller.find(topic.name, asked.partition_index);
      const ErrorCode error = delete_records(partition, call.broker, asked.offset);
      response.topics.back().partitions.push_back(
          {asked.partition_index, error == ErrorCode::none ? partition->log().start() : -1, error});
    }
  }
  call.reply.send(response);
}

}  // namespace weir::testing::model
