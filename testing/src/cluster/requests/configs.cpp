#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "protocol/src/topic_name.hpp"
#include "testing/src/cluster/requests/handlers.hpp"

namespace weir::testing::model {
namespace {

using AlterRequest = protocol::IncrementalAlterConfigsRequest;

constexpr std::int8_t topic_resource = 2;
enum class Alteration : std::int8_t { set, remove, append, subtract };

Result<const Topic*> configured_topic(const Model& model, std::int8_t type, const std::string& name) {
  if (type != topic_resource) return Error(ErrorCode::invalid_request, "the model cluster has configs only for topics");
  if (const Topic* topic = model.controller.find(name)) return topic;
  if (!protocol::is_topic_name(name)) return Error(ErrorCode::invalid_topic, "the topic's name is not legal");
  return Error(ErrorCode::unknown_topic_or_partition, "the topic does not exist");
}

Result<void> alter_config(const TopicConfig& before, const AlterRequest::Config& change, Configs& own) {
  const Alteration alteration{change.config_operation};
  if (alteration == Alteration::remove) {
    own.erase(change.name);
    return {};
  }
  if (!change.value) return Error(ErrorCode::invalid_request, fmt::format("{} has no value", change.name));
  if (alteration == Alteration::set) {
    own[change.name] = *change.value;
    return {};
  }
  if (alteration != Alteration::append && alteration != Alteration::subtract) {
    return Error(ErrorCode::invalid_request, fmt::format("the operation on {} is unknown", change.name));
  }
  const auto key = find_topic_config_key(change.name);
  if (!key) return key.error();
  if ((*key)->type != ConfigType::list) {
    return Error(ErrorCode::invalid_config, fmt::format("{} is not a list", change.name));
  }
  std::vector<std::string> items = absl::StrSplit(*before.entry(**key).value, ',', absl::SkipEmpty());
  for (std::string& item : std::vector<std::string>(absl::StrSplit(*change.value, ','))) {
    if (alteration == Alteration::subtract) {
      std::erase(items, item);
    } else if (std::ranges::count(items, item) == 0) {
      items.push_back(std::move(item));
    }
  }
  own[change.name] = absl::StrJoin(items, ",");
  return {};
}

Result<void> alter_configs(Model& model, const AlterRequest::Resource& resource, bool only_checks) {
  const auto topic = configured_topic(model, resource.resource_type, resource.resource_name);
  if (!topic) return topic.error();
  Configs own = (*topic)->config.own();
  std::set<std::string> seen;
  for (const auto& change : resource.configs) {
    if (!seen.insert(change.name).second) {
      return Error(ErrorCode::invalid_request, fmt::format("{} is named twice", change.name));
    }
    if (Result<void> altered = alter_config((*topic)->config, change, own); !altered) return altered;
  }
  auto config = TopicConfig::parse(own, model.context.settings.topic_defaults);
  if (!config) return config.error();
  if (!only_checks) model.controller.configure(**topic, std::move(*config));
  return {};
}

}  // namespace

void handle(Model& model, Call& call, const protocol::DescribeConfigsRequest& request) {
  protocol::DescribeConfigsResponse response;
  for (const auto& resource : request.resources) {
    response.results.push_back({ErrorCode::none, std::nullopt, resource.resource_type, resource.resource_name});
    auto& answer = response.results.back();
    const auto topic = configured_topic(model, resource.resource_type, resource.resource_name);
    if (!topic) {
      answer.error_code = topic.error().code();
      answer.error_message = topic.error().cause();
      continue;
    }
    const auto& wanted = resource.configuration_keys;
    for (const ConfigKey& key : topic_config_keys()) {
      if (wanted && !wanted->empty() && std::ranges::count(*wanted, key.name) == 0) continue;
      const ConfigEntry entry = (*topic)->config.entry(key);
      answer.configs.push_back({.name = std::string(key.name),
                                .value = entry.value,
                                .config_source = static_cast<std::int8_t>(entry.source),
                                .config_type = static_cast<std::int8_t>(key.type),
                                .documentation = std::nullopt});
    }
  }
  call.reply.send(response);
}

void handle(Model& model, Call& call, const AlterRequest& request) {
  protocol::IncrementalAlterConfigsResponse response;
  for (const auto& resource : request.resources) {
    response.responses.push_back({ErrorCode::none, std::nullopt, resource.resource_type, resource.resource_name});
    const Result<void> altered = alter_configs(model, resource, request.validate_only);
    if (altered) continue;
    response.responses.back().error_code = altered.error().code();
    response.responses.back().error_message = altered.error().cause();
  }
  call.reply.send(response);
}

}  // namespace weir::testing::model
