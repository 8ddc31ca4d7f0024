#include "tools/cli/admin/streams_reset.hpp"

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <string_view>

#include <fmt/core.h>

namespace weir::cli {
namespace {

/// Whether an application of this id could have created the topic.
bool is_internal_name(std::string_view topic, std::string_view application) {
  if (!topic.starts_with(application) || !topic.substr(application.size()).starts_with('-')) return false;
  std::string_view name = topic.substr(application.size() + 1);
  for (const std::string_view suffix :
       {"-changelog", "-repartition", "-subscription-registration-topic", "-subscription-response-topic"}) {
    if (name.size() > suffix.size() && name.ends_with(suffix)) return true;
  }

  // A foreign-key join without a name numbers its topics.
  constexpr std::string_view suffix = "-topic";
  if (!name.ends_with(suffix)) return false;
  name.remove_suffix(suffix.size());
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return stem.size() < name.size() && (stem.ends_with("KTABLE-FK-JOIN-SUBSCRIPTION-REGISTRATION-") ||
                                       stem.ends_with("KTABLE-FK-JOIN-SUBSCRIPTION-RESPONSE-"));
}

struct Verdict {
  std::string topic;
  /// Empty if the topic is to be deleted.
  std::string reason_to_skip;
};

std::string reason_to_skip(const std::string& topic, const std::string& application,
                           const std::vector<GroupListing>& groups, const StreamsResetOptions& options) {
  const auto is_this_input = [&](const std::string& input) { return input.substr(0, input.find(':')) == topic; };
  if (std::ranges::any_of(options.input_topics, is_this_input)) return "it is an input topic";
  if (!options.internal_topics.empty()) {
    return std::ranges::count(options.internal_topics, topic) > 0 ? "" : "it is not among --internal-topic";
  }
  // "word-count-x-changelog" may hold the store "count-x" of "word", or the store "x" of "word-count".
  for (const GroupListing& group : groups) {
    if (group.group_id.size() > application.size() && is_internal_name(topic, group.group_id)) {
      return "it may belong to " + group.group_id;
    }
  }
  return {};
}

std::vector<Verdict> judge_topics(Session& session, const std::string& application,
                                  const StreamsResetOptions& options) {
  // Topics first: whoever has created one of them is among the groups by then.
  const std::vector<TopicDescription> topics = session.admin().list_topics(session.wait()).value();
  const std::vector<GroupListing> groups = session.admin().list_groups(session.wait()).value();
  std::vector<Verdict> verdicts;
  for (const TopicDescription& topic : topics) {
    if (!is_internal_name(topic.name, application)) continue;
    verdicts.push_back({topic.name, reason_to_skip(topic.name, application, groups, options)});
  }
  for (const std::string& named : options.internal_topics) {
    if (std::ranges::count(verdicts, named, &Verdict::topic) > 0) continue;
    throw std::invalid_argument(fmt::format("--internal-topic: '{}' has no internal topic '{}'", application, named));
  }
  return verdicts;
}

Table verdict_table(const std::vector<Verdict>& verdicts) {
  Table table{"internal_topics", {"topic", "action", "reason"}};
  for (const auto& [topic, reason] : verdicts) {
    table.rows.push_back({topic, std::string(reason.empty() ? "delete" : "skip"), unless_empty(reason)});
  }
  return table;
}

}  // namespace

void reset_application(Session& session, const std::string& application, const StreamsResetOptions& options) {
  if (application.empty()) throw std::invalid_argument("the application id is empty");
  GroupReset reset(session, application);
  const std::vector<Verdict> verdicts = judge_topics(session, application, options);

  std::vector<std::string> inputs = options.input_topics;
  if (inputs.empty()) {
    inputs = reset.committed_topics();
    // Rewinding a repartition topic that stays would have its records processed twice.
    std::erase_if(inputs, [&](const std::string& topic) { return is_internal_name(topic, application); });
  }
  if (!reset.group_exists() && inputs.empty() && verdicts.empty()) {
    throw std::runtime_error(fmt::format("there is no application '{}': no group and no internal topics", application));
  }
  reset.plan(inputs, options.target);

  const Report plan{.fields = {{"application", application}}, .tables = {reset.table(), verdict_table(verdicts)}};
  session.carry_out(plan, [&] {
    // The offsets go first, because the broker refuses them if the application has started meanwhile.
    reset.execute();
    for (const auto& [topic, reason] : verdicts) {
      if (reason.empty()) session.admin().delete_topic(topic, session.wait()).value();
    }
    std::fputs("weir: local state remains: delete the application's folder in each instance's state.dir\n", stderr);
  });
}

}  // namespace weir::cli
