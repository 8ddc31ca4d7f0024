#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include <weir/admin_types.hpp>
#include <weir/result.hpp>

namespace weir::testing::model {

using Configs = std::map<std::string, std::string, std::less<>>;

/// Numbered as on the wire.
enum class ConfigType : std::int8_t { boolean = 1, string = 2, int32 = 3, int64 = 5, real = 6, list = 7 };

struct ConfigKey {
  std::string_view name{};
  ConfigType type{};
  std::string_view default_value{};
  /// The brokers' setting that replaces the default, where the model has it.
  std::string_view broker_name{};
  /// Of an integer.
  std::int64_t min = 0;
  /// Of a string or a list's items, separated by commas. Empty allows any.
  std::string_view choices{};
};

/// Every config of a Kafka topic, in name order.
std::span<const ConfigKey> topic_config_keys();
Result<const ConfigKey*> find_topic_config_key(std::string_view name);

/// The value as brokers spell it, or `invalid_config`, which calls the key `name`.
Result<std::string> parse_config_value(const ConfigKey& key, std::string_view name, std::string_view value);

/// The configs that the model acts on. The others it only checks and stores.
struct LogConfig {
  bool compacts = false;
  bool deletes = true;
  bool stamps_append_time = false;
  std::int64_t max_message_bytes = 0;
  std::int64_t min_insync_replicas = 0;
  std::int64_t max_ms_before = 0;
  std::int64_t max_ms_after = 0;
  std::int64_t segment_bytes = 0;
  std::int64_t segment_ms = 0;
  std::int64_t retention_bytes = 0;
  std::int64_t retention_ms = 0;
  std::int64_t delete_retention_ms = 0;
  std::int64_t min_compaction_lag_ms = 0;
  std::int64_t max_compaction_lag_ms = 0;
  double min_dirty_ratio = 0;
};

/// A topic's configs, checked.
class TopicConfig {
 public:
  /// `inherited` holds checked values from the brokers' settings, and must outlive the result.
  static Result<TopicConfig> parse(const Configs& own, const Configs& inherited);

  const Configs& own() const { return own_; }
  const LogConfig& log() const { return log_; }
  ConfigEntry entry(const ConfigKey& key) const;

 private:
  explicit TopicConfig(const Configs& inherited) : inherited_(&inherited) {}

  Configs own_;
  const Configs* inherited_;
  LogConfig log_;
};

}  // namespace weir::testing::model
