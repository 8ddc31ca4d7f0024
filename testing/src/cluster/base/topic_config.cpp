#include "testing/src/cluster/base/topic_config.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

namespace weir::testing::model {
namespace {

constexpr std::string_view unlimited = "9223372036854775807";
constexpr std::int64_t any_integer = std::numeric_limits<std::int64_t>::min();

constexpr auto config_keys = [] {
  using enum ConfigType;
  return std::to_array<ConfigKey>({
      {"cleanup.policy", list, "delete", "log.cleanup.policy", 0, "compact,delete"},
      {"compression.gzip.level", int32, "-1", "", -1},
      {"compression.lz4.level", int32, "9", "", 1},
      {"compression.type", string, "producer", "", 0, "uncompressed,zstd,lz4,snappy,gzip,producer"},
      {"compression.zstd.level", int32, "3", "", -131072},
      {"delete.retention.ms", int64, "86400000", "log.cleaner.delete.retention.ms"},
      {"errors.deadletterqueue.group.enable", boolean, "false"},
      {"file.delete.delay.ms", int64, "60000"},
      {"flush.messages", int64, unlimited, "", 1},
      {"flush.ms", int64, unlimited},
      {"follower.replication.throttled.replicas", list, ""},
      {"index.interval.bytes", int32, "4096"},
      {"leader.replication.throttled.replicas", list, ""},
      {"local.retention.bytes", int64, "-2", "", -2},
      {"local.retention.ms", int64, "-2", "", -2},
      {"max.compaction.lag.ms", int64, unlimited, "log.cleaner.max.compaction.lag.ms", 1},
      {"max.decompressed.message.bytes", int32, "2147483639", "", 1},
      {"max.message.bytes", int32, "1048588", "message.max.bytes"},
      {"message.timestamp.after.max.ms", int64, "3600000", "log.message.timestamp.after.max.ms"},
      {"message.timestamp.before.max.ms", int64, unlimited, "log.message.timestamp.before.max.ms"},
      {"message.timestamp.type", string, "CreateTime", "log.message.timestamp.type", 0, "CreateTime,LogAppendTime"},
      {"min.cleanable.dirty.ratio", real, "0.5", "log.cleaner.min.cleanable.ratio"},
      {"min.compaction.lag.ms", int64, "0", "log.cleaner.min.compaction.lag.ms"},
      {"min.insync.replicas", int32, "1", "min.insync.replicas", 1},
      {"preallocate", boolean, "false"},
      {"remote.copy.lag.bytes", int64, "-1", "", -1},
      {"remote.copy.lag.ms", int64, "0", "", -1},
      {"remote.log.copy.disable", boolean, "false"},
      {"remote.log.delete.on.disable", boolean, "false"},
      {"remote.storage.enable", boolean, "false"},
      {"retention.bytes", int64, "-1", "log.retention.bytes", any_integer},
      {"retention.ms", int64, "604800000", "log.retention.ms", -1},
      {"segment.bytes", int32, "1073741824", "log.segment.bytes", 1 << 20},
      {"segment.index.bytes", int32, "10485760", "", 4},
      {"segment.jitter.ms", int64, "0"},
      {"segment.ms", int64, "604800000", "log.roll.ms", 1},
      {"unclean.leader.election.enable", boolean, "false"},
  });
}();

std::vector<std::string> items_of(std::string_view text) {
  std::vector<std::string> items = absl::StrSplit(std::string(text), ',', absl::SkipWhitespace());
  for (std::string& item : items) absl::StripAsciiWhitespace(&item);
  return items;
}

bool has_item(std::string_view list, const std::string& item) { return std::ranges::count(items_of(list), item) > 0; }

}  // namespace

std::span<const ConfigKey> topic_config_keys() { return config_keys; }

Result<const ConfigKey*> find_topic_config_key(std::string_view name) {
  const auto found = std::ranges::find(config_keys, name, &ConfigKey::name);
  if (found != config_keys.end()) return &*found;
  return Error(ErrorCode::invalid_config, fmt::format("topics have no config '{}'", name));
}

Result<std::string> parse_config_value(const ConfigKey& key, std::string_view name, std::string_view value) {
  const auto refuse = [&](std::string_view wanted) {
    return Error(ErrorCode::invalid_config, fmt::format("{} must be {}, not '{}'", name, wanted, value));
  };
  std::string text(value);
  absl::StripAsciiWhitespace(&text);
  switch (key.type) {
    case ConfigType::boolean:
      absl::AsciiStrToLower(&text);
      if (text == "true" || text == "false") return text;
      return refuse("true or false");
    case ConfigType::int32:
    case ConfigType::int64: {
      const std::int64_t max = key.type == ConfigType::int32 ? std::numeric_limits<std::int32_t>::max()
                                                             : std::numeric_limits<std::int64_t>::max();
      std::int64_t number = 0;
      if (absl::SimpleAtoi(text, &number) && key.min <= number && number <= max) return std::to_string(number);
      return refuse(fmt::format("a whole number from {} to {}", key.min, max));
    }
    case ConfigType::real: {
      double ratio = 0;
      if (!absl::SimpleAtod(text, &ratio) || std::isnan(ratio) || ratio < 0 || ratio > 1) {
        return refuse("a number from 0 to 1");
      }
      return ratio == 0 || ratio == 1 ? fmt::format("{:.1f}", ratio) : fmt::format("{}", ratio);
    }
    case ConfigType::string:
      if (has_item(key.choices, text)) return text;
      return refuse(fmt::format("one of {}", key.choices));
    case ConfigType::list:
      break;
  }
  const std::vector<std::string> items = items_of(text);
  const auto is_choice = [&](const std::string& item) { return key.choices.empty() || has_item(key.choices, item); };
  if (std::ranges::all_of(items, is_choice)) return absl::StrJoin(items, ",");
  return refuse(fmt::format("a list of {}", key.choices));
}

Result<TopicConfig> TopicConfig::parse(const Configs& own, const Configs& inherited) {
  TopicConfig config(inherited);
  for (const auto& [name, value] : own) {
    const auto key = find_topic_config_key(name);
    if (!key) return key.error();
    auto parsed = parse_config_value(**key, name, value);
    if (!parsed) return parsed.error();
    config.own_[name] = std::move(*parsed);
  }

  const auto text = [&](std::string_view name) { return *config.entry(**find_topic_config_key(name)).value; };
  const auto number = [&](std::string_view name) { return std::stoll(text(name)); };
  LogConfig& log = config.log_;
  log = {.compacts = has_item(text("cleanup.policy"), "compact"),
         .deletes = has_item(text("cleanup.policy"), "delete"),
         .stamps_append_time = text("message.timestamp.type") == "LogAppendTime",
         .max_message_bytes = number("max.message.bytes"),
         .min_insync_replicas = number("min.insync.replicas"),
         .max_ms_before = number("message.timestamp.before.max.ms"),
         .max_ms_after = number("message.timestamp.after.max.ms"),
         .segment_bytes = number("segment.bytes"),
         .segment_ms = number("segment.ms"),
         .retention_bytes = number("retention.bytes"),
         .retention_ms = number("retention.ms"),
         .delete_retention_ms = number("delete.retention.ms"),
         .min_compaction_lag_ms = number("min.compaction.lag.ms"),
         .max_compaction_lag_ms = number("max.compaction.lag.ms")};
  std::ignore = absl::SimpleAtod(text("min.cleanable.dirty.ratio"), &log.min_dirty_ratio);
  if (log.min_compaction_lag_ms > log.max_compaction_lag_ms) {
    return Error(ErrorCode::invalid_config, "min.compaction.lag.ms must not be above max.compaction.lag.ms");
  }
  return config;
}

ConfigEntry TopicConfig::entry(const ConfigKey& key) const {
  if (const auto set = own_.find(key.name); set != own_.end()) return {set->second, ConfigSource::topic};
  if (const auto set = inherited_->find(key.name); set != inherited_->end()) {
    return {set->second, ConfigSource::static_broker};
  }
  return {std::string(key.default_value), ConfigSource::default_value};
}

}  // namespace weir::testing::model
