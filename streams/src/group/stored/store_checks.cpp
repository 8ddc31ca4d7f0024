// Whether each store's changelog still holds that store.

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "streams/src/group/stored/config_verdict.hpp"
#include "streams/src/group/stored/survey.hpp"
#include "streams/src/group/takeover_guard.hpp"

namespace weir::streams {
namespace {

std::string name_of(detail::StoreKind kind) {
  if (kind == detail::StoreKind::key_value) return "key-value";
  return kind == detail::StoreKind::window ? "window" : "session";
}

[[noreturn]] void refuse_store(ErrorCode code, const std::string& changelog, const std::string& cause) {
  throw Exception(Error(code, cause).with_topic(changelog));
}

bool holds_records(Survey& survey, const std::string& topic) {
  return std::ranges::any_of(survey.require_ranges(survey.partitions_of(topic)),
                             [](const auto& entry) { return entry.second.beginning < entry.second.end; });
}

/// Without a record: an aggregation's repartition topic is named after its store, and shows that this had input.
bool seems_lost(const Survey& survey, const std::string& changelog, const StoreFacts& store) {
  if (survey.past.record || survey.topics.contains(changelog) || survey.is_accepted(changelog)) return false;
  if (survey.context.config.allow_missing_changelogs) return false;
  const std::string sibling = fmt::format("{}-{}-repartition", survey.application_id(), store.name);
  return std::ranges::any_of(
      survey.committed, [&](const auto& entry) { return entry.first.topic == sibling && entry.second.offset > 0; });
}

/// Refuses, unless tasks may refill the changelog. Each of them then fails if it has no copy of its store.
void leave_to_tasks(const Survey& survey, const std::string& changelog, const StoreFacts& store,
                    std::string_view fate) {
  if (survey.context.config.refill_changelogs) return;
  refuse_store(ErrorCode::illegal_state, changelog,
               fmt::format("the changelog {} {}, so the store '{}' would lose its contents; to write it again from the "
                           "instances' local stores, start them all with refill.changelogs=true. If no copy is left, "
                           "start over with `weir streams reset {} --execute`",
                           changelog, fate, store.name, survey.application_id()));
}

void check_presence(Survey& survey, const NewTopic& wanted, const StoreFacts& store, RecordedTopic& entry) {
  const std::string& changelog = wanted.name;
  const bool is_lost =
      (survey.is_lost(changelog) && !survey.recalled(changelog)->is_retired) || seems_lost(survey, changelog, store);
  if (!is_lost && entry.unfilled.empty()) return;
  if (!is_lost) return leave_to_tasks(survey, changelog, store, "has not been refilled yet");
  if (survey.is_rewound()) return;
  leave_to_tasks(survey, changelog, store,
                 survey.topics.contains(changelog) ? "has been deleted and created again" : "has been deleted");
  for (const TaskInfo& task : survey.plan.tasks) {
    if (task.id.subtopology == store.subtopology) entry.unfilled.insert(task.id.partition);
  }
  // A broker that has created it on demand has given it the default size.
  const auto size = std::ssize(survey.partitions_of(changelog));
  if (size == 0 || size >= wanted.partitions) return;
  survey.context.admin.create_partitions(changelog, wanted.partitions, survey.context.stop).value();
  survey.topics[changelog] = survey.context.topics.describe({changelog}).value()[changelog];
  survey.context.topics.remember(survey.topics);
}

/// Compaction never moves the beginning of a log.
void check_head(const Survey& survey, const NewTopic& wanted, const StoreFacts& store, RecordedTopic& entry) {
  if (store.kind != detail::StoreKind::key_value || has_policy(wanted.configs, "delete")) return;
  std::int64_t beginnings = 0;
  std::set<std::int32_t> cut;
  for (const TopicPartition& partition : survey.partitions_of(wanted.name)) {
    if (!survey.ranges.contains(partition) || survey.ranges.at(partition).beginning == 0) continue;
    beginnings += survey.ranges.at(partition).beginning;
    cut.insert(partition.partition);
  }
  if (beginnings <= entry.begins_at) return;
  entry.begins_at = beginnings;
  if (survey.is_accepted(wanted.name)) return;
  leave_to_tasks(survey, wanted.name, store, "has lost its oldest records, as it does under cleanup.policy=delete");
  entry.unfilled.merge(cut);
}

/// Whether the name has passed to another operator, as a generated one does when calls are added or swapped.
void check_meaning(Survey& survey, const std::string& changelog, const StoreFacts& store) {
  const RecordedTopic* recorded = survey.recalled(changelog);
  if (recorded == nullptr || survey.is_lost(changelog)) return;
  const auto feeds_another = [&](const std::string& feed) {
    return !store.feeds.contains(feed) && survey.context.facts.sources.contains(feed);
  };
  std::string problem;
  if (recorded->is_retired) {
    problem = "has missed the input that was processed while the topology did not have it";
  } else if (recorded->store_kind != name_of(store.kind)) {
    problem = fmt::format("is now a {} store, but was a {} store", name_of(store.kind), recorded->store_kind);
  } else if (!recorded->feeds.empty() && std::ranges::all_of(recorded->feeds, feeds_another)) {
    problem = fmt::format("was made from {}, which no longer leads to it", fmt::join(recorded->feeds, ", "));
  }
  if (problem.empty() || !holds_records(survey, changelog)) return;
  refuse_store(
      ErrorCode::invalid_topology, changelog,
      fmt::format("the store '{}' {}; give each store the name under which its own contents are kept, or to go "
                  "on with what {} holds, run {}",
                  store.name, problem, changelog, survey.accept_command(changelog)));
}

}  // namespace

void check_stores(Survey& survey) {
  const auto& stores = survey.context.facts.stores;
  std::set<std::string> added;
  std::set<std::string> dropped;
  for (const NewTopic& wanted : survey.plan.internal_topics) {
    if (stores.contains(wanted.name) && survey.past.find(wanted.name) == nullptr && !survey.is_accepted(wanted.name) &&
        !survey.topics.contains(wanted.name)) {
      added.insert(wanted.name);
    }
  }
  const ApplicationRecord past = survey.past.record.value_or(ApplicationRecord{});
  for (const auto& [topic, recorded] : past.topics) {
    if (recorded.role != TopicRole::changelog || !survey.topics.contains(topic) || survey.is_lost(topic)) continue;
    if (stores.contains(topic) || survey.next.topics.contains(topic)) continue;
    survey.enter(topic, TopicRole::changelog).is_retired = true;
    if (!recorded.is_retired && !added.empty() && holds_records(survey, topic)) dropped.insert(topic);
  }
  if (!dropped.empty() && !survey.context.config.allow_missing_changelogs) {
    throw Exception(store_seems_renamed(survey.application_id(), added, dropped));
  }

  for (const NewTopic& wanted : survey.plan.internal_topics) {
    if (!stores.contains(wanted.name)) continue;
    const StoreFacts& store = stores.at(wanted.name);
    RecordedTopic& entry = survey.enter(wanted.name, TopicRole::changelog);
    check_presence(survey, wanted, store, entry);
    check_head(survey, wanted, store, entry);
    check_meaning(survey, wanted.name, store);
    entry.store_kind = name_of(store.kind);
    entry.feeds = store.feeds;
  }
}

}  // namespace weir::streams
