#include "streams/src/group/task_plan.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "streams/src/group/source_patterns.hpp"

namespace weir::streams {
namespace {

using Topics = std::set<std::string>;

Error bad_topology(std::string cause) { return {ErrorCode::invalid_topology, std::move(cause)}; }

Result<void> check_sources(const TopologyLayout& layout, const PartitionCounts& sources) {
  Topics read;
  Topics missing;
  for (const SubtopologyLayout& subtopology : layout.subtopologies) {
    for (const std::string& topic : input_topics(subtopology)) {
      if (!read.insert(topic).second) return bad_topology(fmt::format("two sub-topologies read the topic {}", topic));
    }
    for (const std::string& topic : subtopology.source_topics) {
      if (!sources.contains(topic) || sources.at(topic) < 1) missing.insert(topic);
    }
  }
  if (missing.empty()) return {};
  const std::string cause = missing.size() == 1
                                ? fmt::format("the source topic {} does not exist", *missing.begin())
                                : fmt::format("the source topics {} do not exist", fmt::join(missing, ", "));
  return Error(ErrorCode::missing_source_topic, cause).with_topic(*missing.begin());
}

/// Groups that share a topic become one.
std::vector<Topics> merged_copartition_groups(const SubtopologyLayout& subtopology) {
  std::vector<Topics> groups;
  for (const std::vector<std::string>& topics : subtopology.copartition_groups) {
    Topics merged(topics.begin(), topics.end());
    for (Topics& group : groups) {
      if (std::ranges::any_of(topics, [&](const std::string& topic) { return group.contains(topic); })) {
        merged.insert(group.begin(), group.end());
        group.clear();
      }
    }
    groups.push_back(std::move(merged));
  }
  return groups;
}

/// Works out the partition count of every topic that a topology reads or repartitions to.
class TopicSizer {
 public:
  TopicSizer(const TopologyLayout& layout, const PartitionCounts& sources) : layout_(layout) {
    for (const SubtopologyLayout& subtopology : layout.subtopologies) {
      for (const std::string& topic : subtopology.source_topics) fix(topic, sources.at(topic));
    }
  }

  /// In Java's order, whose topics an application may inherit: what a join does to a count is not passed on.
  Result<void> run() {
    for (const SubtopologyLayout& subtopology : layout_.subtopologies) {
      for (const auto* topics : {&subtopology.repartition_sources, &subtopology.repartition_sinks}) {
        for (const RepartitionTopic& topic : *topics) {
          if (auto declared = declare(topic); !declared) return declared;
        }
      }
    }
    while (inherit_from_writers()) {
    }
    for (const SubtopologyLayout& subtopology : layout_.subtopologies) {
      for (const Topics& group : merged_copartition_groups(subtopology)) {
        if (auto aligned = copartition(group); !aligned) return aligned;
      }
    }
    // What lies downstream of a pattern without matches waits for the first one.
    if (has_patterns(layout_)) std::erase_if(repartition_topics_, [&](const auto& topic) { return count(topic) == 0; });
    for (const std::string& topic : repartition_topics_) {
      if (count(topic) == 0) return bad_topology(fmt::format("no source topic leads to the topic {}", topic));
    }
    return {};
  }

  const Topics& repartition_topics() const { return repartition_topics_; }

  std::int32_t count(const std::string& topic) const { return counts_.contains(topic) ? counts_.at(topic) : 0; }

  std::int32_t task_count(const SubtopologyLayout& subtopology) const {
    std::int32_t largest = 0;
    for (const std::string& topic : input_topics(subtopology)) largest = std::max(largest, count(topic));
    return largest;
  }

 private:
  void fix(const std::string& topic, std::int32_t partitions) {
    counts_[topic] = partitions;
    fixed_.insert(topic);
  }

  Result<void> declare(const RepartitionTopic& topic) {
    repartition_topics_.insert(topic.name);
    if (!topic.partitions) return {};
    if (*topic.partitions < 1) {
      return bad_topology(fmt::format("the topic {} cannot have {} partitions", topic.name, *topic.partitions));
    }
    if (fixed_.contains(topic.name) && count(topic.name) != *topic.partitions) {
      return bad_topology(fmt::format("the topic {} cannot have both {} and {} partitions", topic.name,
                                      count(topic.name), *topic.partitions));
    }
    fix(topic.name, *topic.partitions);
    return {};
  }

  /// Returns whether a count grew. They never shrink, so repeating this ends even where topics form a loop.
  bool inherit_from_writers() {
    bool grew = false;
    for (const SubtopologyLayout& writer : layout_.subtopologies) {
      const std::int32_t tasks = task_count(writer);
      for (const RepartitionTopic& sink : writer.repartition_sinks) {
        if (fixed_.contains(sink.name) || count(sink.name) >= tasks) continue;
        counts_[sink.name] = tasks;
        grew = true;
      }
    }
    return grew;
  }

  Result<void> copartition(const Topics& group) {
    std::int32_t largest = 0;
    std::set<std::int32_t> fixed_counts;
    std::vector<std::string> facts;
    for (const std::string& topic : group) {
      largest = std::max(largest, count(topic));
      if (!fixed_.contains(topic)) continue;
      fixed_counts.insert(count(topic));
      facts.push_back(fmt::format("{} has {}", topic, count(topic)));
    }
    if (fixed_counts.size() > 1) {
      return bad_topology(fmt::format(
          "joined topics need equal partition counts, but {}; call repartition() on the stream, without a count",
          fmt::join(facts, " and ")));
    }
    for (const std::string& topic : group) counts_[topic] = fixed_counts.empty() ? largest : *fixed_counts.begin();
    return {};
  }

  const TopologyLayout& layout_;
  PartitionCounts counts_;
  /// The user's topics, and repartition topics with an explicit count.
  Topics fixed_;
  Topics repartition_topics_;
};

// Inserting into a map leaves alone what it has, so each of these only fills in defaults.

NewTopic internal_topic(const std::string& name, std::int32_t partitions, TopicConfigs configs) {
  // A record keeps the timestamp that the topology gave it, whatever the broker's default.
  configs.insert({"message.timestamp.type", "CreateTime"});
  return {.name = name, .partitions = partitions, .configs = std::move(configs)};
}

NewTopic repartition_topic(const std::string& name, std::int32_t partitions, TopicConfigs configs) {
  // Retention by age would delete old records before they are read.
  configs.insert(
      {{"cleanup.policy", "delete"}, {"retention.ms", "-1"}, {"retention.bytes", "-1"}, {"segment.bytes", "52428800"}});
  return internal_topic(name, partitions, std::move(configs));
}

NewTopic changelog_topic(const ChangelogTopic& changelog, std::int32_t tasks, const TopicConfigs& overrides) {
  TopicConfigs configs = changelog.configs;
  // A broker would go by the wall clock. Tasks purge these by stream time, which takes the policy "delete".
  if (changelog.retention) {
    configs.insert({{"cleanup.policy", "compact,delete"}, {"retention.ms", "-1"}, {"retention.bytes", "-1"}});
  }
  configs.insert(overrides.begin(), overrides.end());
  configs.insert({"cleanup.policy", "compact"});
  return internal_topic(changelog.name, std::max(tasks, changelog.min_partitions.value_or(0)), std::move(configs));
}

}  // namespace

Result<TaskPlan> plan_tasks(const TopologyLayout& layout, const PartitionCounts& sources,
                            const TopicConfigs& overrides) {
  if (auto checked = check_sources(layout, sources); !checked) return checked.error();
  TopicSizer sizes(layout, sources);
  if (auto sized = sizes.run(); !sized) return sized.error();

  TaskPlan plan;
  for (const std::string& topic : sizes.repartition_topics()) {
    plan.internal_topics.push_back(repartition_topic(topic, sizes.count(topic), overrides));
  }
  for (const SubtopologyLayout& subtopology : layout.subtopologies) {
    const std::int32_t task_count = sizes.task_count(subtopology);
    if (task_count == 0) continue;
    const std::vector<std::string> topics = input_topics(subtopology);
    for (std::int32_t partition = 0; partition < task_count; ++partition) {
      TaskInfo task{.id = {subtopology.id, partition},
                    .stateful = subtopology.stateful,
                    .logged = !subtopology.changelogs.empty()};
      for (const std::string& topic : topics) {
        if (partition < sizes.count(topic)) task.partitions.push_back({topic, partition});
      }
      plan.tasks.push_back(std::move(task));
    }
    for (const ChangelogTopic& changelog : subtopology.changelogs) {
      plan.internal_topics.push_back(changelog_topic(changelog, task_count, overrides));
    }
  }
  std::ranges::sort(plan.tasks, {}, &TaskInfo::id);
  return plan;
}

}  // namespace weir::streams
