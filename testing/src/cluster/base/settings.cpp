#include "testing/src/cluster/base/settings.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/core.h>

namespace weir::testing::model {
namespace {

constexpr std::int32_t most_brokers = 100;

struct NumberSetting {
  std::string_view name;
  std::int32_t Settings::* member;
  std::int32_t min;
};

constexpr auto number_settings = std::to_array<NumberSetting>({
    {"add.partitions.to.txn.retry.backoff.max.ms", &Settings::add_partitions_max_backoff_ms, 0},
    {"add.partitions.to.txn.retry.backoff.ms", &Settings::add_partitions_backoff_ms, 1},
    {"broker.session.timeout.ms", &Settings::broker_session_timeout_ms, 0},
    {"default.replication.factor", &Settings::replication_factor, 1},
    {"fetch.max.bytes", &Settings::fetch_max_bytes, 1024},
    {"group.consumer.heartbeat.interval.ms", &Settings::consumer_heartbeat_interval_ms, 1},
    {"group.consumer.session.timeout.ms", &Settings::consumer_session_timeout_ms, 1},
    {"group.initial.rebalance.delay.ms", &Settings::initial_rebalance_delay_ms, 0},
    {"group.max.session.timeout.ms", &Settings::max_session_timeout_ms, 1},
    {"group.min.session.timeout.ms", &Settings::min_session_timeout_ms, 1},
    {"log.cleaner.backoff.ms", &Settings::cleaner_backoff_ms, 1},
    {"log.retention.check.interval.ms", &Settings::retention_check_interval_ms, 1},
    {"max.incremental.fetch.session.cache.slots", &Settings::fetch_sessions, 0},
    {"model.coordinator.load.ms", &Settings::coordinator_load_ms, 0},
    {"model.marker.delay.max.ms", &Settings::max_marker_delay_ms, 0},
    {"num.partitions", &Settings::num_partitions, 1},
    {"offset.metadata.max.bytes", &Settings::offset_metadata_max_bytes, 0},
    {"socket.request.max.bytes", &Settings::max_request_bytes, 1},
    {"transaction.abort.timed.out.transaction.cleanup.interval.ms", &Settings::transaction_check_interval_ms, 1},
    {"transaction.max.timeout.ms", &Settings::transaction_max_timeout_ms, 1},
    {"transaction.version", &Settings::transaction_version, 1},
});

Result<void> apply_setting(Settings& settings, const std::string& name, const std::string& value) {
  if (const auto number = std::ranges::find(number_settings, name, &NumberSetting::name);
      number != number_settings.end()) {
    const auto parsed = parse_config_value({.type = ConfigType::int32, .min = number->min}, name, value);
    if (!parsed) return parsed.error();
    settings.*number->member = std::stoi(*parsed);
    return {};
  }
  if (name == "auto.create.topics.enable" || name == "delete.topic.enable") {
    const auto parsed = parse_config_value({.type = ConfigType::boolean}, name, value);
    if (!parsed) return parsed.error();
    (name == "delete.topic.enable" ? settings.delete_topics : settings.auto_create_topics) = *parsed == "true";
    return {};
  }
  const auto keys = topic_config_keys();
  const auto key = std::ranges::find(keys, name, &ConfigKey::broker_name);
  if (name.empty() || key == keys.end()) {
    return Error(ErrorCode::invalid_config, fmt::format("the model cluster has no setting '{}'", name));
  }
  const auto parsed = parse_config_value(*key, name, value);
  if (!parsed) return parsed.error();
  settings.topic_defaults[std::string(key->name)] = *parsed;
  return {};
}

Result<void> check_together(const Settings& settings) {
  const auto refuse = [](const char* cause) { return Error(ErrorCode::invalid_config, cause); };
  if (settings.transaction_version > 2) return refuse("transaction.version must be 1 or 2");
  if (settings.replication_factor > settings.brokers) {
    return refuse("default.replication.factor must not be above the number of brokers");
  }
  if (settings.min_session_timeout_ms > settings.max_session_timeout_ms) {
    return refuse("group.min.session.timeout.ms must not be above group.max.session.timeout.ms");
  }
  if (settings.consumer_heartbeat_interval_ms >= settings.consumer_session_timeout_ms) {
    return refuse("group.consumer.heartbeat.interval.ms must be below group.consumer.session.timeout.ms");
  }
  if (const auto plain = TopicConfig::parse({}, settings.topic_defaults); !plain) return plain.error();
  return {};
}

}  // namespace

Result<Settings> Settings::parse(std::int32_t count, const std::map<std::string, std::string>& configs) {
  if (count < 1 || count > most_brokers) {
    return Error(ErrorCode::invalid_config,
                 fmt::format("a model cluster has 1 to {} brokers, not {}", most_brokers, count));
  }
  Settings settings{.brokers = count};
  settings.replication_factor = std::min(settings.replication_factor, count);
  for (const auto& [name, value] : configs) {
    if (const Result<void> applied = apply_setting(settings, name, value); !applied) return applied.error();
  }
  if (const Result<void> checked = check_together(settings); !checked) return checked.error();
  return settings;
}

}  // namespace weir::testing::model
