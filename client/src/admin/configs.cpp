#include <algorithm>
#include <chrono>
#include <tuple>

#include "client/src/admin/admin_impl.hpp"
#include "protocol/src/messages/describe_configs.hpp"
#include "protocol/src/messages/incremental_alter_configs.hpp"

namespace weir {
namespace {

using client::Operation;
using client::Route;
using Configs = std::map<std::string, ConfigEntry>;

constexpr std::int8_t topic_resource = 2;
constexpr std::int8_t set_operation = 0;
constexpr std::int8_t delete_operation = 1;

Configs configs_in(const protocol::DescribeConfigsResponse::Resource& resource) {
  Configs configs;
  for (const auto& config : resource.configs) configs[config.name] = {config.value, ConfigSource{config.config_source}};
  return configs;
}

Result<Configs> read_configs(Operation& operation, const Route& broker, const std::string& topic) {
  using Request = protocol::DescribeConfigsRequest;
  const auto resource =
      operation.ask(broker, Request{.resources = {{topic_resource, topic, std::nullopt}}}, &Request::Response::results);
  if (!resource) return resource.error().with_topic(topic);
  return configs_in(*resource);
}

ConfigEntry entry_of(const Configs& configs, const std::string& name) {
  const auto found = configs.find(name);
  return found == configs.end() ? ConfigEntry{} : found->second;
}

/// Brokers respell values, "0.50" as "0.5", so any new value counts.
bool shows(const ConfigChanges& changes, const Configs& before, const Configs& now) {
  return std::ranges::all_of(changes, [&](const ConfigChanges::value_type& change) {
    const ConfigEntry entry = entry_of(now, change.first);
    if (entry.source != ConfigSource::topic) return !change.second;
    return change.second && (entry.value == change.second || entry != entry_of(before, change.first));
  });
}

}  // namespace

Result<Configs> Admin::describe_topic_configs(const std::string& topic, const Wait& wait) {
  if (!impl_) return Impl::moved_from();
  Operation operation = impl_->begin(wait, "describe the configs of topic " + topic);
  return operation.retry([&] { return read_configs(operation, {}, topic); });
}

Result<std::map<std::string, Result<Configs>>> Admin::describe_configs_of_topics(const std::vector<std::string>& topics,
                                                                                 const Wait& wait) {
  if (!impl_) return Impl::moved_from();
  using Answers = std::map<std::string, Result<Configs>>;
  if (topics.empty()) return Answers{};
  protocol::DescribeConfigsRequest request;
  for (const std::string& topic : topics) request.resources.push_back({topic_resource, topic, std::nullopt});
  Operation operation = impl_->begin(wait, "describe the configs of topics");
  return operation.retry([&]() -> Result<Answers> {
    const auto response = operation.send({}, request);
    if (!response) return response.error();
    Answers answers;
    for (const auto& resource : response->results) {
      if (resource.error_code == ErrorCode::none) {
        answers.emplace(resource.resource_name, configs_in(resource));
        continue;
      }
      const Error error =
          client::refusal(resource.error_code, resource.error_message).with_topic(resource.resource_name);
      if (error.recovery() != Recovery::fatal) return error;
      answers.emplace(resource.resource_name, error);
    }
    for (const std::string& topic : topics) {
      if (answers.contains(topic)) continue;
      return Error(ErrorCode::malformed_response, "the answer omits the topic").with_topic(topic);
    }
    return answers;
  });
}

Result<void> Admin::alter_topic_configs(const std::string& topic, const ConfigChanges& changes, const Wait& wait) {
  if (!impl_) return Impl::moved_from();
  using Request = protocol::IncrementalAlterConfigsRequest;
  Request::Resource resource{.resource_type = topic_resource, .resource_name = topic};
  for (const auto& [name, value] : changes) {
    resource.configs.push_back({name, value ? set_operation : delete_operation, value});
  }

  Operation operation = impl_->begin(wait, "alter the configs of topic " + topic);
  const auto before = operation.retry([&] { return read_configs(operation, {}, topic); });
  if (!before) return before.error();
  const auto altered = operation.retry([&] {
    return operation.ask(operation.find_controller(), Request{.resources = {resource}}, &Request::Response::responses);
  });
  if (!altered) {
    // Brokers on ZooKeeper call a bad value an invalid request.
    const Error& error = altered.error();
    const bool is_bad_value = error.code() == ErrorCode::invalid_request;
    return (is_bad_value ? Error(ErrorCode::invalid_config, error.cause()) : error).with_topic(topic);
  }

  // The change is made, yet may never show: another client can undo it, or it only respells the old value.
  const auto shows_changes = [&](const Route& broker) -> Result<bool> {
    const auto now = read_configs(operation, broker, topic);
    if (!now) return now.error();
    return shows(changes, *before, *now);
  };
  std::ignore = operation.await_all_brokers(shows_changes, std::chrono::seconds(5));
  return {};
}

}  // namespace weir
