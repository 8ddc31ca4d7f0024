#include "tools/cli/admin/streams_reset.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <set>
#include <stdexcept>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "tools/cli/admin/streams_record.hpp"
#include "tools/cli/admin/streams_waiver.hpp"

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

/// Whether only Streams can have made up the name, which then also shows where the application's id ends.
bool has_generated_name(const std::string& topic, const std::string& application) {
  return std::ranges::any_of(std::array{"-KSTREAM-", "-KTABLE-", "-COGROUPKSTREAM-"},
                             [&](const char* start) { return topic.starts_with(application + start); });
}

/// Tells an application's internal topics from the others whose names fit.
class Ownership {
 public:
  Ownership(Session& session, std::string application, std::vector<std::string> read,
            const StreamsResetOptions& options)
      : session_(session), application_(std::move(application)), read_(std::move(read)), options_(options) {
    // Topics first: whoever has created one of them is among the groups by then.
    for (TopicDescription& topic : session.admin().list_topics(session.wait()).value()) {
      const std::string name = topic.name;
      topics_.emplace(name, std::move(topic));
    }
    for (const GroupListing& group : session.admin().list_groups(session.wait()).value())
      others_.insert(group.group_id);
    for (const auto& [name, topic] : topics_) {
      if (name.ends_with(streams_record_suffix))
        others_.insert(name.substr(0, name.size() - streams_record_suffix.size()));
    }
    others_.erase(application_);
    record_ = record_of(application_);
    inputs_ = find_inputs();
  }

  /// The record's own topic comes last, so that a reset which is cut short can be repeated.
  std::vector<Verdict> verdicts() const {
    const std::string home = application_ + std::string(streams_record_suffix);
    std::vector<Verdict> all;
    for (const auto& [name, topic] : topics_) {
      if (name != home && (is_internal_name(name, application_) || is_recorded_as_internal(name))) {
        all.push_back({name, reason_to_skip(name)});
      }
    }
    if (topics_.contains(home)) all.push_back({home, ""});
    for (const std::string& named : options_.internal_topics) {
      if (std::ranges::count(all, named, &Verdict::topic) > 0) continue;
      throw std::invalid_argument(
          fmt::format("--internal-topic: '{}' has no internal topic '{}'", application_, named));
    }
    return all;
  }

  const std::vector<std::string>& inputs() const { return inputs_; }

 private:
  /// They leave out repartition topics: rewinding one that stays would have its records processed twice.
  std::vector<std::string> find_inputs() const {
    std::set<std::string> found;
    for (const std::string& topic : read_) {
      if (!topics_.contains(topic) || is_recorded_as_internal(topic)) continue;
      const bool may_be_internal = is_internal_name(topic, application_) && !topic.ends_with("-changelog");
      if (!may_be_internal || !(has_generated_name(topic, application_) || is_made_by_streams(topic)))
        found.insert(topic);
    }
    const StreamsRecord record = record_.value_or(StreamsRecord{});
    for (const auto& [topic, entry] : record) {
      if (entry.is_input && !entry.is_retired && topics_.contains(topic)) found.insert(topic);
    }
    return {found.begin(), found.end()};
  }

  std::optional<StreamsRecord> record_of(const std::string& application) const {
    const auto home = topics_.find(application + std::string(streams_record_suffix));
    return home == topics_.end() ? std::nullopt : read_streams_record(session_, home->second);
  }

  bool is_recorded_as_internal(const std::string& topic) const {
    return record_ && record_->contains(topic) && !record_->at(topic).is_input;
  }

  std::string reason_to_skip(const std::string& topic) const {
    const auto is_this_input = [&](const std::string& input) { return input.substr(0, input.find(':')) == topic; };
    if (std::ranges::any_of(options_.input_topics, is_this_input)) return "it is an input topic";
    const bool is_named = std::ranges::count(options_.internal_topics, topic) > 0;
    const bool is_recorded_input = record_ && record_->contains(topic) && record_->at(topic).is_input;
    if (is_recorded_input || std::ranges::count(inputs_, topic) > 0) return "it is an input topic";
    if (!options_.internal_topics.empty()) return is_named ? "" : "it is not among --internal-topic";
    if (!record_) return doubt_about(topic);
    if (!is_recorded_as_internal(topic)) return "it is not in the application's record";
    // Whatever has the name of a topic that the topology still uses must go, or the next start would restore from it.
    const RecordEntry& entry = record_->at(topic);
    const bool is_another = entry.is_retired && !entry.id.empty() && entry.id != to_string(topics_.at(topic).id);
    return is_another ? "it has been created again since the application used it" : "";
  }

  /// Without a record, a name alone proves nothing: "orders-db-changelog" may be anybody's.
  std::string doubt_about(const std::string& topic) const {
    // "word-count-x-changelog" may hold the store "count-x" of "word", or the store "x" of "word-count".
    for (const std::string& other : others_) {
      if (other.size() > application_.size() && is_internal_name(topic, other)) return "it may belong to " + other;
    }
    if (has_generated_name(topic, application_)) return {};
    const std::string sibling = topic.substr(0, topic.rfind('-')) + "-repartition";
    const bool is_changelog = topic.ends_with("-changelog");
    // Whoever reads a repartition topic owns it, and the changelog that is named like it.
    const std::string& witness = is_changelog ? sibling : topic;
    if (std::ranges::count(read_, witness) > 0 && std::ranges::count(inputs_, witness) == 0) return {};
    for (const std::string& other : others_) {
      if (is_internal_name(topic, other)) return "it may belong to " + other;
    }
    return is_made_by_streams(topic) ? "" : "Streams does not seem to have created it";
  }

  /// Java and Weir both set this on every internal topic, although it is Kafka's default. Hardly anyone else does.
  bool is_made_by_streams(const std::string& topic) const {
    auto configs = session_.admin().describe_topic_configs(topic, session_.wait()).value();
    return configs["message.timestamp.type"].source == ConfigSource::topic;
  }

  Session& session_;
  std::string application_;
  /// The topics on which it has committed.
  std::vector<std::string> read_;
  const StreamsResetOptions& options_;
  std::map<std::string, TopicDescription> topics_;
  /// The ids that other applications may have.
  std::set<std::string> others_;
  std::optional<StreamsRecord> record_;
  std::vector<std::string> inputs_;
};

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
  const Ownership ownership(session, application, reset.committed_topics(), options);
  const std::vector<Verdict> verdicts = ownership.verdicts();
  const std::vector<std::string> inputs = options.input_topics.empty() ? ownership.inputs() : options.input_topics;
  if (!reset.group_exists() && inputs.empty() && verdicts.empty()) {
    throw std::runtime_error(fmt::format("there is no application '{}': no group and no internal topics", application));
  }
  reset.plan(inputs, options.target);

  const Report plan{.fields = {{"application", application}}, .tables = {reset.table(), verdict_table(verdicts)}};
  session.carry_out(plan, [&] {
    // The offsets go first, because the broker refuses them if the application has started meanwhile.
    reset.execute();
    for (const auto& [topic, reason] : verdicts) {
      if (!reason.empty()) continue;
      // For the inputs whose offsets were left alone.
      waive_changelogs(session.admin(), application, std::array{topic}, session.wait()).value();
      session.admin().delete_topic(topic, session.wait()).value();
    }
    if (std::ranges::any_of(verdicts, [](const Verdict& each) { return !each.reason_to_skip.empty(); })) {
      std::fputs("weir: if a topic that was skipped is the application's, name it with --internal-topic\n", stderr);
    }
    std::fputs("weir: Weir discards the local stores of these changelogs; for Java, delete them from each state.dir\n",
               stderr);
  });
}

}  // namespace weir::cli
