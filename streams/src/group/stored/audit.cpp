#include "streams/src/group/stored/audit.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/core.h>

#include "streams/src/group/stored/survey.hpp"

namespace weir::streams {
namespace {

std::set<std::string> outputs_of(const StoredContext& context) {
  std::set<std::string> outputs = context.facts.sinks;
  const std::string& dead_letters = context.config.errors_dead_letter_queue_topic_name;
  if (!dead_letters.empty()) outputs.insert(dead_letters);
  return outputs;
}

void check_outputs(const Survey& survey) {
  for (const std::string& topic : outputs_of(survey.context)) {
    if (survey.topics.contains(topic)) continue;
    const std::string cause = fmt::format(
        "the output topic {0} does not exist; if its name is spelt right, run `weir topics create {0}`", topic);
    throw Exception(
        Error(ErrorCode::unknown_topic_or_partition, cause).with_topic(topic).with_recovery(Recovery::fatal));
  }
}

/// A reassignment adds replicas for a while, so the partition with the fewest counts.
std::size_t replicas_of(const TopicDescription& topic) {
  std::size_t fewest = std::numeric_limits<std::int16_t>::max();
  for (const PartitionDescription& partition : topic.partitions) fewest = std::min(fewest, partition.replicas.size());
  return fewest;
}

/// Unless the user has chosen one: the broker's default, or the inputs' if that is more.
std::int16_t replication_factor_for(const Survey& survey, const std::string& new_topic) {
  const StoredContext& context = survey.context;
  if (context.config.replication_factor > 0) return context.config.replication_factor;
  std::size_t most = 1;
  for (const SubtopologyLayout& subtopology : survey.layout.subtopologies) {
    for (const std::string& topic : subtopology.source_topics) {
      if (survey.topics.contains(topic)) most = std::max(most, replicas_of(survey.topics.at(topic)));
    }
  }
  if (most == 1) return -1;
  const auto usual = context.admin.validate_topic({.name = new_topic, .partitions = 1}, context.stop);
  if (!usual && usual.error().recovery() == Recovery::retry) throw Exception(usual.error());
  const auto inputs = static_cast<std::int16_t>(most);
  return usual ? std::max(inputs, usual->replication_factor) : inputs;
}

/// It comes before the checks, because the way past some refusals is to write to it.
void create_record_topic(Survey& survey) {
  StoredContext& context = survey.context;
  NewTopic topic = context.record.specification();
  topic.replication_factor = replication_factor_for(survey, topic.name);
  const auto created = context.topics.create(topic);
  const ErrorCode code = created ? ErrorCode::none : created.error().code();
  if (code == ErrorCode::topic_authorization_failed || code == ErrorCode::cluster_authorization_failed ||
      code == ErrorCode::policy_violation) {
    survey.past.is_forbidden = true;
    return;
  }
  if (!created && code != ErrorCode::topic_already_exists) {
    throw Exception(created.error().with_context("cannot create the topic of the application's record"));
  }
  survey.past = context.record.read();
  if (survey.past.is_forbidden || (survey.past.is_available && !survey.past.record)) return;
  throw Exception(Error(code, "another leader is creating the application's record").with_recovery(Recovery::retry));
}

/// One lookup for what the checks usually need. Members and restorers notice the same faults, so it may fail.
void look_up_ranges(Survey& survey) {
  std::vector<TopicPartition> partitions;
  const auto add = [&](const TopicPartition& partition) {
    const auto topic = survey.topics.find(partition.topic);
    if (topic == survey.topics.end() || partition.partition >= std::ssize(topic->second.partitions)) return;
    if (topic->second.partitions[partition.partition].leader < 0 || survey.owned.contains(partition)) return;
    partitions.push_back(partition);
  };
  for (const TaskInfo& task : survey.plan.tasks) std::ranges::for_each(task.partitions, add);
  for (const auto& [changelog, store] : survey.context.facts.stores) {
    std::ranges::for_each(survey.partitions_of(changelog), add);
  }
  if (partitions.empty()) return;
  if (auto ranges = survey.context.topics.offset_ranges(partitions)) {
    survey.ranges = std::move(*ranges);
  } else if (survey.past.record) {
    survey.context.log.warn("cannot check where the topics begin and end: {}", ranges.error().message());
  } else {
    throw Exception(ranges.error());
  }
}

/// An input that comes back into the topology must still have its offsets.
void retire_inputs(Survey& survey) {
  if (!survey.past.record) return;
  for (const auto& [topic, recorded] : survey.past.record->topics) {
    if (survey.next.topics.contains(topic) || !survey.topics.contains(topic) || survey.is_lost(topic)) continue;
    survey.enter(topic, recorded.role).is_retired = recorded.role == TopicRole::input || recorded.is_retired;
  }
}

}  // namespace

Audit::Audit(StoredContext& context) : context_(context) {}
Audit::~Audit() = default;

Result<void> Audit::begin(const PartitionCounts& matches) try {
  survey_ = std::make_unique<Survey>(Survey{context_, context_.record.read()});
  std::set<std::string> names = outputs_of(context_);
  names.insert(context_.facts.sources.begin(), context_.facts.sources.end());
  for (const auto& [topic, partitions] : matches) names.insert(topic);
  for (const auto& [topic, facts] : context_.facts.repartitions) names.insert(topic);
  for (const auto& [topic, facts] : context_.facts.stores) names.insert(topic);
  std::set<std::string> former;
  if (survey_->past.record) {
    for (const auto& [topic, recorded] : survey_->past.record->topics) former.insert(topic);
  }
  survey_->topics = context_.topics.describe(names, former).value();
  context_.topics.remember(survey_->topics);
  return {};
} catch (const Exception& failure) {
  return failure.error();
}

Result<void> Audit::fit_sizes(TopologyLayout& layout) try {
  for (SubtopologyLayout& subtopology : layout.subtopologies) {
    for (RepartitionTopic& topic : subtopology.repartition_sources) {
      const RecordedTopic* recorded = survey_->recalled(topic.name);
      if (recorded != nullptr && !recorded->is_retired && !topic.partitions) topic.partitions = recorded->partitions;
    }
  }
  survey_->layout = layout;
  check_input_sizes(*survey_);
  return {};
} catch (const Exception& failure) {
  return failure.error();
}

Result<void> Audit::check(TaskPlan& plan, const std::set<TaskId>& running) try {
  Survey& survey = *survey_;
  check_outputs(survey);
  if (!survey.past.is_available && !survey.past.is_forbidden) create_record_topic(survey);
  const auto missing = std::ranges::find_if(plan.internal_topics,
                                            [&](const NewTopic& topic) { return !survey.topics.contains(topic.name); });
  if (missing != plan.internal_topics.end()) {
    const std::int16_t replication_factor = replication_factor_for(survey, missing->name);
    for (NewTopic& topic : plan.internal_topics) topic.replication_factor = replication_factor;
  }
  survey.plan = plan;
  for (const TaskInfo& task : plan.tasks) {
    if (running.contains(task.id)) survey.owned.insert(task.partitions.begin(), task.partitions.end());
  }
  look_up_ranges(survey);
  // After the record, since a member commits before it notes that it has.
  survey.committed = context_.admin.list_group_offsets(survey.application_id(), context_.stop).value();

  check_offsets(survey);
  check_repartition_topics(survey);
  check_stores(survey);
  check_topic_configs(survey);
  check_keys(survey);
  retire_inputs(survey);
  return {};
} catch (const Exception& failure) {
  return failure.error();
}

Result<void> Audit::conclude() try {
  Survey& survey = *survey_;
  std::set<std::string> created;
  for (const NewTopic& topic : survey.plan.internal_topics) {
    if (!survey.topics.contains(topic.name)) created.insert(topic.name);
  }
  if (!created.empty()) survey.topics.merge(context_.topics.describe(created).value());
  for (auto& [topic, entry] : survey.next.topics) {
    const auto found = survey.topics.find(topic);
    if (found == survey.topics.end() && created.contains(topic)) {
      return Error(ErrorCode::unknown_topic_or_partition, fmt::format("the new topic {} does not show yet", topic));
    }
    if (found == survey.topics.end()) continue;
    entry.id = id_text(found->second.id);
    entry.partitions = static_cast<std::int32_t>(found->second.partitions.size());
  }
  // What lies downstream of a pattern without matches has not been created.
  std::erase_if(survey.next.topics, [](const auto& entry) { return entry.second.partitions == 0; });

  const std::optional<ApplicationRecord>& past = survey.past.record;
  if (past && survey.past.accepted.empty() && past->topics == survey.next.topics &&
      past->patterns == survey.next.patterns) {
    return {};
  }
  try {
    if (!survey.past.is_forbidden) context_.record.write(survey.next);
  } catch (const Exception& failure) {
    // A record that cannot be kept up would soon cause false refusals, so only its absence can be borne.
    if (past || failure.error().code() != ErrorCode::topic_authorization_failed) throw;
    survey.past.is_forbidden = true;
  }
  if (survey.past.is_forbidden && !std::exchange(has_warned_, true)) {
    context_.log.warn(
        "this login may not create, read and write the topic {}, so the application keeps no record of "
        "what it has stored, and may overlook lost offsets and topics",
        context_.record.name());
  }
  return {};
} catch (const Exception& failure) {
  return failure.error();
}

bool Audit::has_record() const { return survey_->past.record.has_value(); }

std::set<TaskId> Audit::unfilled_tasks() const {
  std::set<TaskId> tasks;
  for (const auto& [changelog, store] : context_.facts.stores) {
    const RecordedTopic* entry = survey_->next.find(changelog);
    if (entry == nullptr) continue;
    for (const std::int32_t partition : entry->unfilled) tasks.insert({store.subtopology, partition});
  }
  return tasks;
}

}  // namespace weir::streams
