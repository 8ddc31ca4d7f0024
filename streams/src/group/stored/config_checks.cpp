// Whether the brokers will keep what is written to the internal topics.

#include <fmt/core.h>

#include "streams/src/group/stored/config_verdict.hpp"
#include "streams/src/group/stored/survey.hpp"

namespace weir::streams {
namespace {

TopicUse use_of(const TopologyFacts& facts, const std::string& topic) {
  if (!facts.stores.contains(topic)) return TopicUse::repartition;
  const bool is_plain = facts.stores.at(topic).kind == detail::StoreKind::key_value;
  return is_plain ? TopicUse::key_value_changelog : TopicUse::windowed_changelog;
}

/// A repartition topic has only the application's settings. What those make it lose is noticed by its reader.
const TopicConfigs& chosen_configs(const StoredContext& context, const std::string& topic) {
  return context.facts.stores.contains(topic) ? context.facts.stores.at(topic).configs : context.config.topic_configs;
}

void check_general_policy(const StoredContext& context, const NewTopic& wanted) {
  const TopicUse use = use_of(context.facts, wanted.name);
  const bool is_harmful = use == TopicUse::repartition
                              ? has_policy(wanted.configs, "compact")
                              : use == TopicUse::key_value_changelog && has_policy(wanted.configs, "delete") &&
                                    !chosen_configs(context, wanted.name).contains("cleanup.policy");
  if (!is_harmful) return;
  const std::string cause = fmt::format(
      "topic.cleanup.policy={} would make the internal topic {} lose records; remove that setting. A store can have a "
      "policy of its own in its changelog_configs",
      wanted.configs.at("cleanup.policy"), wanted.name);
  throw Exception(Error(ErrorCode::invalid_config, cause).with_topic(wanted.name));
}

[[noreturn]] void refuse_configs(const std::string& topic, const TopicConfigs& cure,
                                 const std::map<std::string, ConfigEntry>& actual, const std::string& remark) {
  std::string found;
  std::string options;
  for (const auto& [key, value] : cure) {
    found += fmt::format("{}{}={}", found.empty() ? "" : " and ", key, actual.at(key).value.value_or(""));
    options += fmt::format(" --config {}={}", key, value);
  }
  const std::string cause = fmt::format(
      "the internal topic {0} has {1}, under which it loses data{2}; run `weir topics alter {0}{3} --execute`", topic,
      found, remark, options);
  throw Exception(Error(ErrorCode::invalid_config, cause).with_topic(topic));
}

void mend_configs(Survey& survey, const NewTopic& wanted, const std::map<std::string, ConfigEntry>& actual) {
  StoredContext& context = survey.context;
  const std::string& topic = wanted.name;
  auto [changes, faults] =
      judge_configs(use_of(context.facts, topic), wanted.configs, chosen_configs(context, topic), actual);
  changes.insert(faults.begin(), faults.end());
  if (changes.empty()) return;
  const RecordedTopic* entry = survey.next.find(topic);
  const bool is_refilled = entry != nullptr && !entry->unfilled.empty();
  if (!faults.empty() && !is_refilled) refuse_configs(topic, changes, actual, "");
  if (is_refilled) changes.insert(wanted.configs.begin(), wanted.configs.end());

  const auto altered = context.admin.alter_topic_configs(topic, {changes.begin(), changes.end()}, context.stop);
  if (!altered && altered.error().recovery() == Recovery::fatal && !context.stop.stop_requested()) {
    refuse_configs(topic, changes, actual,
                   fmt::format(", and this login cannot change that ({})", altered.error().cause()));
  }
  altered.value();
  for (const auto& [key, value] : changes) context.log.info("set {}={} on the internal topic {}", key, value, topic);
}

}  // namespace

void check_topic_configs(Survey& survey) {
  std::vector<std::string> existing;
  for (const NewTopic& wanted : survey.plan.internal_topics) {
    check_general_policy(survey.context, wanted);
    if (survey.topics.contains(wanted.name)) existing.push_back(wanted.name);
  }
  const auto answers = survey.context.admin.describe_configs_of_topics(existing, survey.context.stop).value();
  for (const NewTopic& wanted : survey.plan.internal_topics) {
    const auto answer = answers.find(wanted.name);
    if (answer == answers.end()) continue;
    if (answer->second) {
      mend_configs(survey, wanted, *answer->second);
    } else if (survey.owned.empty()) {
      survey.context.log.warn("cannot check the configs of an internal topic: {}", answer->second.error().message());
    }
  }
}

}  // namespace weir::streams
