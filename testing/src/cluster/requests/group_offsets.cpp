#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "testing/src/cluster/requests/handlers.hpp"

namespace weir::testing::model {
namespace {

using protocol::OffsetFetchRequest;
using protocol::OffsetFetchResponse;

/// Refuses the partitions that do not exist, and hands the others to `store`, whose error concerns them all.
template <class Request>
void commit_offsets(Model& model, Call& call, const Request& request, bool by_id, const auto& store) {
  typename Request::Response response;
  response.topics.reserve(request.topics.size());
  std::vector<NewOffset> offsets;
  for (const auto& asked : request.topics) {
    const Topic* topic = by_id ? model.controller.find(asked.topic_id) : model.controller.find(asked.name);
    auto& answers = response.topics.emplace_back();
    answers.name = asked.name;
    answers.topic_id = asked.topic_id;
    answers.partitions.reserve(asked.partitions.size());
    for (const auto& part : asked.partitions) {
      answers.partitions.push_back({part.partition_index});
      ErrorCode& outcome = answers.partitions.back().error_code;
      if (topic == nullptr || topic->find(part.partition_index) == nullptr) {
        outcome = topic == nullptr && by_id ? ErrorCode::unknown_topic_id : ErrorCode::unknown_topic_or_partition;
        continue;
      }
      offsets.push_back({{topic->name, part.partition_index},
                         topic->id,
                         {part.committed_offset, part.committed_leader_epoch, part.committed_metadata.value_or("")},
                         &outcome});
    }
  }
  if (!offsets.empty()) {
    ErrorCode error = model.groups.check(request.group_id, call.broker);
    if (error == ErrorCode::none) error = store(offsets);
    if (error != ErrorCode::none) {
      for (const NewOffset& offset : offsets) *offset.outcome = error;
    }
  }
  call.reply.send(response);
}

ErrorCode commit_in_transaction(Model& model, const Call& call, const protocol::TxnOffsetCommitRequest& request,
                                std::span<const NewOffset> offsets) {
  if (request.group_id.empty()) return ErrorCode::invalid_group_id;
  Partition& home = model.controller.home_of(Coordinator::group, request.group_id);
  const ProducerEpoch producer{request.producer_id, request.producer_epoch};
  if (!home.producers().is_in_transaction(producer)) {
    const ErrorCode error =
        model.transactions.verify(request.transactional_id, producer, home.name(), call.version >= 5);
    if (error == ErrorCode::transaction_abortable && call.version < 4) return ErrorCode::invalid_txn_state;
    if (error != ErrorCode::none) return error;
  }
  const Committer committer{request.member_id, request.group_instance_id, request.generation_id_or_member_epoch,
                            producer.id, call.version >= 6};
  const ErrorCode error = model.groups.commit(request.group_id, committer, offsets);
  if (error == ErrorCode::none) home.producers().begin_transaction(producer, home.log().end());
  return error;
}

OffsetFetchResponse::Partition fetched_offset(const Group* group, const TopicPartition& name, bool needs_stable) {
  OffsetFetchResponse::Partition answer{.partition_index = name.partition, .committed_offset = -1};
  if (group == nullptr) return answer;
  if (needs_stable && group->offsets.is_pending(name)) {
    answer.error_code = ErrorCode::unstable_offset_commit;
  } else if (const OffsetAndMetadata* found = group->offsets.find(name)) {
    answer = {name.partition, found->offset, found->leader_epoch, found->metadata};
  }
  return answer;
}

OffsetFetchResponse::Group fetch_offsets(Model& model, const Call& call, const OffsetFetchRequest::Group& asked,
                                         bool needs_stable) {
  OffsetFetchResponse::Group answer{.group_id = asked.group_id,
                                    .error_code = model.groups.check(asked.group_id, call.broker)};
  const Group* group = model.groups.find(asked.group_id);
  if (answer.error_code == ErrorCode::none && group != nullptr && group->consumer) {
    answer.error_code = group->consumer->admit_fetch(asked.member_id, asked.member_epoch);
  }
  // The first version has errors only for partitions.
  if (answer.error_code != ErrorCode::none && call.version > 1) return answer;

  if (!asked.topics) {
    for (const auto& [name, offset] : group == nullptr ? Offsets() : group->offsets.all()) {
      if (answer.topics.empty() || answer.topics.back().name != name.topic) {
        answer.topics.push_back({name.topic, model.controller.find(name.topic)->id});
      }
      answer.topics.back().partitions.push_back(fetched_offset(group, name, needs_stable));
    }
    return answer;
  }
  const bool by_id = call.version >= 10;
  for (const auto& wanted : *asked.topics) {
    const Topic* topic = by_id ? model.controller.find(wanted.topic_id) : nullptr;
    const ErrorCode error = by_id && topic == nullptr ? ErrorCode::unknown_topic_id : answer.error_code;
    answer.topics.push_back({topic == nullptr ? wanted.name : topic->name, wanted.topic_id});
    auto& entry = answer.topics.back();
    for (const std::int32_t index : wanted.partition_indexes) {
      entry.partitions.push_back(
          error == ErrorCode::none
              ? fetched_offset(group, {entry.name, index}, needs_stable)
              : OffsetFetchResponse::Partition{.partition_index = index, .committed_offset = -1, .error_code = error});
    }
  }
  return answer;
}

}  // namespace

void handle(Model& model, Call& call, const protocol::OffsetCommitRequest& request) {
  const Committer committer{request.member_id, request.group_instance_id, request.generation_id_or_member_epoch,
                            std::nullopt, call.version >= 9};
  commit_offsets(model, call, request, call.version >= 10, [&](std::span<const NewOffset> offsets) {
    return model.groups.commit(request.group_id, committer, offsets);
  });
}

void handle(Model& model, Call& call, const protocol::TxnOffsetCommitRequest& request) {
  commit_offsets(model, call, request, call.version >= 6, [&](std::span<const NewOffset> offsets) {
    return commit_in_transaction(model, call, request, offsets);
  });
}

void handle(Model& model, Call& call, const OffsetFetchRequest& request) {
  OffsetFetchResponse response;
  if (call.version < 8) {
    auto answer =
        fetch_offsets(model, call, {.group_id = request.group_id, .topics = request.topics}, request.require_stable);
    response.topics = std::move(answer.topics);
    response.error_code = answer.error_code;
  }
  for (const auto& asked : request.groups) {
    response.groups.push_back(fetch_offsets(model, call, asked, request.require_stable));
  }
  call.reply.send(response);
}

}  // namespace weir::testing::model
