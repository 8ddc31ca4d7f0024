#include <string>

#include "testing/src/cluster/requests/handlers.hpp"

namespace weir::testing::model {
namespace {

ErrorCode check_named_group(const Model& model, const Call& call, const std::string& id) {
  return id.empty() ? ErrorCode::invalid_group_id : model.groups.check(id, call.broker);
}

ErrorCode join_classic_group(Model& model, Call& call, const protocol::JoinGroupRequest& request) {
  const Settings& settings = model.context.settings;
  if (request.session_timeout_ms < settings.min_session_timeout_ms ||
      request.session_timeout_ms > settings.max_session_timeout_ms) {
    return ErrorCode::invalid_session_timeout;
  }
  if (const ErrorCode error = check_named_group(model, call, request.group_id); error != ErrorCode::none) return error;
  if (!request.member_id.empty() && model.groups.find_classic(request.group_id) == nullptr) {
    return ErrorCode::unknown_member_id;
  }
  if (request.protocol_type.empty() || request.protocols.empty()) return ErrorCode::inconsistent_group_protocol;
  ClassicGroup* group = model.groups.open_classic(request.group_id);
  if (group == nullptr) return ErrorCode::inconsistent_group_protocol;
  group->join(call, request);
  return ErrorCode::none;
}

Result<ConsumerGroup::Response> consumer_heartbeat(Model& model, const Call& call,
                                                   const ConsumerGroup::Request& request) {
  if (const Result<void> checked = ConsumerGroup::check(request); !checked) return checked.error();
  if (const ErrorCode error = model.groups.check(request.group_id, call.broker); error != ErrorCode::none) {
    return ConsumerGroup::Response{.error_code = error};
  }
  const bool joins = request.member_epoch == ConsumerGroup::Request::join_epoch;
  ConsumerGroup* group =
      joins ? model.groups.open_consumer(request.group_id) : model.groups.find_consumer(request.group_id);
  if (group != nullptr) return group->heartbeat(request, call.client_id);
  return Error(ErrorCode::group_id_not_found,
               joins ? "the group has members of the classic protocol, and the model cluster does not mix the two"
                     : "there is no such group of the consumer protocol");
}

}  // namespace

void handle(Model& model, Call& call, const protocol::JoinGroupRequest& request) {
  const ErrorCode error = join_classic_group(model, call, request);
  if (error == ErrorCode::none) return;
  call.reply.send(protocol::JoinGroupResponse{.error_code = error, .member_id = request.member_id});
}

void handle(Model& model, Call& call, const protocol::SyncGroupRequest& request) {
  ErrorCode error = check_named_group(model, call, request.group_id);
  if (error == ErrorCode::none) {
    if (ClassicGroup* group = model.groups.find_classic(request.group_id)) return group->sync(call.reply, request);
    error = ErrorCode::unknown_member_id;
  }
  // The rebalance that it belongs to has not survived the move.
  if (error == ErrorCode::coordinator_load_in_progress) error = ErrorCode::rebalance_in_progress;
  call.reply.send(protocol::SyncGroupResponse{.error_code = error});
}

void handle(Model& model, Call& call, const protocol::HeartbeatRequest& request) {
  ErrorCode error = check_named_group(model, call, request.group_id);
  if (error == ErrorCode::none) {
    ClassicGroup* group = model.groups.find_classic(request.group_id);
    error = group == nullptr ? ErrorCode::unknown_member_id : group->heartbeat(request);
  }
  // A coordinator that is loading takes any member's word.
  if (error == ErrorCode::coordinator_load_in_progress) error = ErrorCode::none;
  call.reply.send(protocol::HeartbeatResponse{.error_code = error});
}

void handle(Model& model, Call& call, const protocol::LeaveGroupRequest& request) {
  protocol::LeaveGroupResponse response{.error_code = check_named_group(model, call, request.group_id)};
  if (response.error_code != ErrorCode::none) return call.reply.send(response);
  const bool names_one = call.version < 3;
  if (names_one) response.members.push_back({request.member_id, std::nullopt});
  for (const auto& member : request.members) response.members.push_back({member.member_id, member.group_instance_id});

  if (ClassicGroup* classic = model.groups.find_classic(request.group_id)) {
    classic->leave(response.members);
  } else {
    ConsumerGroup* group = model.groups.find_consumer(request.group_id);
    for (auto& member : response.members) {
      member.error_code = group == nullptr ? ErrorCode::unknown_member_id
                                           : group->remove_member(member.member_id, member.group_instance_id);
    }
  }
  if (names_one) response.error_code = response.members.front().error_code;
  call.reply.send(response);
}

void handle(Model& model, Call& call, const protocol::ConsumerGroupHeartbeatRequest& request) {
  const auto response = consumer_heartbeat(model, call, request);
  if (response) return call.reply.send(*response);
  call.reply.send(
      ConsumerGroup::Response{.error_code = response.error().code(), .error_message = response.error().cause()});
}

}  // namespace weir::testing::model
