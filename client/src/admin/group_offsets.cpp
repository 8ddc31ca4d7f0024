#include "client/src/admin/admin_impl.hpp"
#include "client/src/commit_metadata.hpp"
#include "protocol/src/messages/by_topic.hpp"
#include "protocol/src/messages/offset_commit.hpp"
#include "protocol/src/messages/offset_fetch.hpp"

namespace weir {
namespace {

using client::Operation;

// Later versions name topics by id only.
constexpr protocol::Version last_version_with_names = 9;
constexpr protocol::Version first_version_for_all_topics = 2;

Error partition_refusal(ErrorCode code, const TopicPartition& partition) {
  const bool is_missing = code == ErrorCode::unknown_topic_or_partition;
  return client::refusal(code, is_missing ? "the partition does not exist" : "").with_partition(partition);
}

Result<Offsets> read_offsets(const protocol::OffsetFetchResponse& response) {
  const bool is_batched = !response.groups.empty();
  const ErrorCode code = is_batched ? response.groups.front().error_code : response.error_code;
  if (code == ErrorCode::group_id_not_found) return Offsets{};
  if (code != ErrorCode::none) return client::refusal(code);
  Offsets offsets;
  for (const auto& topic : is_batched ? response.groups.front().topics : response.topics) {
    for (const auto& entry : topic.partitions) {
      const TopicPartition partition{topic.name, entry.partition_index};
      if (entry.error_code != ErrorCode::none) return partition_refusal(entry.error_code, partition);
      if (entry.committed_offset < 0) continue;
      offsets[partition] = {entry.committed_offset, entry.committed_leader_epoch, entry.metadata.value_or("")};
    }
  }
  return offsets;
}

Result<void> check_committed(const protocol::OffsetCommitResponse& response, Offsets unconfirmed) {
  for (const auto& topic : response.topics) {
    for (const auto& entry : topic.partitions) {
      const TopicPartition partition{topic.name, entry.partition_index};
      if (entry.error_code != ErrorCode::none) return partition_refusal(entry.error_code, partition);
      unconfirmed.erase(partition);
    }
  }
  if (unconfirmed.empty()) return {};
  return Error(ErrorCode::malformed_response, "the answer omits the partition")
      .with_partition(unconfirmed.begin()->first);
}

}  // namespace

Result<Offsets> Admin::list_group_offsets(const std::string& group_id, const Wait& wait) {
  if (!impl_) return Impl::moved_from();
  const protocol::OffsetFetchRequest request{
      .group_id = group_id, .topics = std::nullopt, .groups = {{.group_id = group_id, .topics = std::nullopt}}};
  Operation operation = impl_->begin(wait, "list the offsets of group " + group_id);
  return operation.retry([&]() -> Result<Offsets> {
    const auto response =
        operation.send_to_coordinator(group_id, {first_version_for_all_topics, last_version_with_names}, request);
    if (!response) return response.error();
    return read_offsets(*response);
  });
}

Result<void> Admin::alter_group_offsets(const std::string& group_id, const Offsets& offsets, const Wait& wait) {
  if (!impl_) return Impl::moved_from();
  using Request = protocol::OffsetCommitRequest;
  if (offsets.empty()) return {};
  const std::string purpose = "alter the offsets of group " + group_id;
  Request request{.group_id = group_id};
  for (const auto& [partition, position] : offsets) {
    if (position.offset < 0) {
      const Error negative(ErrorCode::invalid_argument, "cannot " + purpose + ": the offset is negative");
      return negative.with_partition(partition).with_offset(position.offset);
    }
    if (auto fits = client::check_commit_metadata(partition, position); !fits) {
      return fits.error().with_context("cannot " + purpose);
    }
    entry_for(request.topics, &Request::Topic::name, partition.topic)
        .partitions.push_back({partition.partition, position.offset, position.leader_epoch, position.metadata});
  }

  Operation operation = impl_->begin(wait, purpose);
  return operation.retry([&]() -> Result<void> {
    const auto response = operation.send_to_coordinator(group_id, {.max = last_version_with_names}, request);
    if (!response) return response.error();
    return check_committed(*response, offsets);
  });
}

}  // namespace weir
