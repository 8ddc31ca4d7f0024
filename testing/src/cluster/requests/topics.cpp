#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "testing/src/cluster/requests/handlers.hpp"

namespace weir::testing::model {
namespace {

using protocol::CreateTopicsRequest;
using protocol::CreateTopicsResponse;

Error no_such_topic() { return {ErrorCode::unknown_topic_or_partition, "the topic does not exist"}; }

/// Answers each name once, and refuses those that the request repeats.
template <class Asked, class Answer>
void answer_each_topic(const std::vector<Asked>& topics, std::vector<Answer>& answers, const auto& act) {
  std::map<std::string, int> counts;
  for (const Asked& asked : topics) ++counts[asked.name];
  for (const Asked& asked : topics) {
    const int count = std::exchange(counts[asked.name], 0);
    if (count == 0) continue;
    Answer& answer = answers.emplace_back(Answer{.name = asked.name, .error_message = std::nullopt});
    const Result<void> done = count == 1 ? act(asked, answer) : Error(ErrorCode::invalid_request, "it is named twice");
    if (done) continue;
    answer.error_code = done.error().code();
    answer.error_message = done.error().cause();
  }
}

Result<TopicRequest> topic_request(const CreateTopicsRequest::Topic& asked) {
  TopicRequest wanted{asked.name, asked.num_partitions, asked.replication_factor, Placement(asked.assignments.size())};
  for (const auto& assignment : asked.assignments) {
    const auto index = static_cast<std::size_t>(assignment.partition_index);
    if (index >= wanted.placement.size()) {
      return Error(ErrorCode::invalid_replica_assignment, "the partitions must be numbered from 0 without gaps");
    }
    wanted.placement[index] = assignment.broker_ids;
  }
  for (const auto& config : asked.configs) {
    if (!config.value) return Error(ErrorCode::invalid_config, fmt::format("{} has no value", config.name));
    wanted.configs[config.name] = *config.value;
  }
  return wanted;
}

Result<void> delete_topic(Model& model, protocol::DeleteTopicsResponse::Topic& named) {
  if (!model.context.settings.delete_topics) {
    return Error(ErrorCode::topic_deletion_disabled, "the brokers have delete.topic.enable=false");
  }
  if (named.name.has_value() != named.topic_id.is_zero()) {
    return Error(ErrorCode::invalid_request, "a topic takes either its name or its id");
  }
  const Topic* topic = named.name ? model.controller.find(*named.name) : model.controller.find(named.topic_id);
  if (topic == nullptr)
    return named.name ? no_such_topic() : Error(ErrorCode::unknown_topic_id, "no topic has that id");
  named.name = topic->name;
  named.topic_id = topic->id;
  return model.controller.remove(*topic);
}

}  // namespace

void handle(Model& model, Call& call, const CreateTopicsRequest& request) {
  const auto create = [&](const CreateTopicsRequest::Topic& asked,
                          CreateTopicsResponse::Topic& answer) -> Result<void> {
    const Result<TopicRequest> wanted = topic_request(asked);
    if (!wanted) return wanted.error();
    Result<TopicPlan> planned = model.controller.plan(*wanted);
    if (!planned) return planned.error();
    answer.num_partitions = static_cast<std::int32_t>(planned->placement.size());
    answer.replication_factor = static_cast<std::int16_t>(planned->placement.front().size());
    for (const ConfigKey& key : topic_config_keys()) {
      const ConfigEntry entry = planned->config.entry(key);
      answer.configs->push_back({std::string(key.name), entry.value, false, static_cast<std::int8_t>(entry.source)});
    }
    if (!request.validate_only) answer.topic_id = model.controller.create(std::move(*planned)).id;
    return {};
  };
  CreateTopicsResponse response;
  answer_each_topic(request.topics, response.topics, create);
  call.reply.send(response);
}

void handle(Model& model, Call& call, const protocol::CreatePartitionsRequest& request) {
  const auto grow = [&](const protocol::CreatePartitionsRequest::Topic& asked, const auto& /*answer*/) -> Result<void> {
    const Topic* topic = model.controller.find(asked.name);
    if (topic == nullptr) return no_such_topic();
    std::optional<Placement> wanted;
    if (asked.assignments) {
      wanted.emplace();
      for (const auto& assignment : *asked.assignments) wanted->push_back(assignment.broker_ids);
    }
    Result<Placement> placement = model.controller.plan_growth(*topic, asked.count, wanted);
    if (!placement) return placement.error();
    if (!request.validate_only) model.controller.grow(*topic, std::move(*placement));
    return {};
  };
  protocol::CreatePartitionsResponse response;
  answer_each_topic(request.topics, response.results, grow);
  call.reply.send(response);
}

void handle(Model& model, Call& call, const protocol::DeleteTopicsRequest& request) {
  protocol::DeleteTopicsResponse response;
  for (const std::string& name : request.topic_names) response.responses.push_back({name});
  for (const auto& topic : request.topics) response.responses.push_back({topic.name, topic.topic_id});
  for (auto& answer : response.responses) {
    const Result<void> deleted = delete_topic(model, answer);
    if (deleted) continue;
    answer.error_code = deleted.error().code();
    answer.error_message = deleted.error().cause();
  }
  call.reply.send(response);
}

}  // namespace weir::testing::model
