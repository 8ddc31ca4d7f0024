#include "streams/src/group/stored/config_verdict.hpp"

#include <cstdint>

#include <absl/strings/numbers.h>

namespace weir::streams {
namespace {

/// Early Java releases wrote the largest number for "for ever".
bool is_limit(const std::string& value) {
  constexpr std::int64_t as_good_as_none = std::int64_t{1} << 60;
  std::int64_t number = 0;
  return absl::SimpleAtoi(value, &number) && number >= 0 && number < as_good_as_none;
}

}  // namespace

bool has_policy(const TopicConfigs& configs, std::string_view policy) {
  const auto found = configs.find("cleanup.policy");
  return found != configs.end() && found->second.find(policy) != std::string::npos;
}

ConfigVerdict judge_configs(TopicUse use, const TopicConfigs& wanted, const TopicConfigs& chosen,
                            const std::map<std::string, ConfigEntry>& actual) {
  TopicConfigs values;
  for (const auto& [key, entry] : actual) values[key] = entry.value.value_or("");
  ConfigVerdict verdict;
  const auto change = [&](const std::string& key, const std::string& value) {
    (actual.at(key).source == ConfigSource::topic ? verdict.faults : verdict.repairs)[key] = value;
  };

  const std::string& policy = wanted.at("cleanup.policy");
  const bool compacts = has_policy(values, "compact");
  const bool deletes = has_policy(values, "delete");
  const bool has_limit = is_limit(values["retention.ms"]) || is_limit(values["retention.bytes"]);
  const bool loses_rows = deletes && !has_policy(wanted, "delete") && (has_limit || !compacts);
  if ((compacts && !has_policy(wanted, "compact")) || loses_rows) {
    verdict.faults["cleanup.policy"] = policy;
  } else if (use == TopicUse::windowed_changelog && compacts && !deletes && has_policy(wanted, "delete")) {
    verdict.repairs["cleanup.policy"] = policy;
  }

  for (const char* key : {"retention.ms", "retention.bytes"}) {
    if (use == TopicUse::key_value_changelog || chosen.contains(key) || !is_limit(values[key])) continue;
    if (use == TopicUse::windowed_changelog && std::string_view(key) == "retention.ms") {
      verdict.repairs[key] = "-1";
    } else {
      change(key, "-1");
    }
  }

  const std::string stamps = "message.timestamp.type";
  if (values[stamps] == "LogAppendTime" && wanted.at(stamps) != "LogAppendTime") change(stamps, "CreateTime");
  return verdict;
}

}  // namespace weir::streams
