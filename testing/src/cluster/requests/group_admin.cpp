#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/match.h>

#include "testing/src/cluster/requests/handlers.hpp"

namespace weir::testing::model {
namespace {

bool passes_filter(const std::vector<std::string>& filter, const std::string& value) {
  return filter.empty() ||
         std::ranges::any_of(filter, [&](const std::string& wanted) { return absl::EqualsIgnoreCase(wanted, value); });
}

}  // namespace

void handle(Model& model, Call& call, const protocol::ListGroupsRequest& request) {
  using Response = protocol::ListGroupsResponse;
  for (const auto& home : model.controller.topic_of(Coordinator::group).partitions) {
    const ErrorCode error = model.controller.check_coordinator(*home, call.broker);
    if (error == ErrorCode::coordinator_load_in_progress) return call.reply.send(Response{.error_code = error});
  }
  Response response;
  for (const auto& [id, group] : model.groups.all()) {
    if (group.home->leader() != call.broker) continue;
    Response::Group listed =
        group.classic ? Response::Group{id, group.classic->protocol_type(), group.classic->state_name(), "classic"}
                      : Response::Group{id, "consumer", group.consumer->state_name(), "consumer"};
    if (passes_filter(request.states_filter, listed.group_state) &&
        passes_filter(request.types_filter, listed.group_type)) {
      response.groups.push_back(std::move(listed));
    }
  }
  call.reply.send(response);
}

void handle(Model& model, Call& call, const protocol::DescribeGroupsRequest& request) {
  protocol::DescribeGroupsResponse response;
  for (const std::string& id : request.groups) {
    response.groups.push_back({.error_code = model.groups.check(id, call.broker), .group_id = id});
    auto& answer = response.groups.back();
    if (answer.error_code != ErrorCode::none) continue;
    if (const ClassicGroup* group = model.groups.find_classic(id)) {
      group->describe(answer);
    } else {
      answer.group_state = "Dead";
      if (call.version >= 6) answer.error_code = ErrorCode::group_id_not_found;
    }
  }
  call.reply.send(response);
}

void handle(Model& model, Call& call, const protocol::ConsumerGroupDescribeRequest& request) {
  protocol::ConsumerGroupDescribeResponse response;
  for (const std::string& id : request.group_ids) {
    response.groups.push_back({.error_code = model.groups.check(id, call.broker), .group_id = id});
    auto& answer = response.groups.back();
    if (answer.error_code != ErrorCode::none) continue;
    if (const ConsumerGroup* group = model.groups.find_consumer(id)) {
      group->describe(answer);
    } else {
      answer.error_code = ErrorCode::group_id_not_found;
    }
  }
  call.reply.send(response);
}

void handle(Model& model, Call& call, const protocol::DeleteGroupsRequest& request) {
  protocol::DeleteGroupsResponse response;
  for (const std::string& id : request.groups_names) {
    const ErrorCode error = model.groups.check(id, call.broker);
    response.results.push_back({id, error == ErrorCode::none ? model.groups.remove(id) : error});
  }
  call.reply.send(response);
}

}  // namespace weir::testing::model
