#include "streams/src/group/classic/streams_partition_assignor.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "streams/src/group/checked_assignment.hpp"
#include "streams/src/group/classic/host_directory.hpp"
#include "streams/src/group/classic/metadata.hpp"
#include "streams/src/group/internal_topics.hpp"
#include "streams/src/group/source_patterns.hpp"
#include "streams/src/group/stored/audit.hpp"
#include "streams/src/group/takeover_guard.hpp"
#include "streams/src/group/task_lags.hpp"

namespace weir::streams {
namespace {

/// The consumer's metadata may be minutes old, and the broker that Admin asks may lag too. Topics appear and grow
/// far more often than they go, so the larger answer is taken as the newer.
Result<PartitionCounts> count_source_partitions(const TopologyLayout& layout, const PartitionCounts& known,
                                                TopicAdmin& admin) {
  PartitionCounts counts = known;
  for (const SubtopologyLayout& subtopology : layout.subtopologies) {
    for (const std::string& topic : subtopology.source_topics) {
      const auto count = admin.partition_count(topic);
      if (!count) return count.error().with_context(fmt::format("cannot look up the source topic {}", topic));
      counts[topic] = std::max(count->value_or(0), counts[topic]);
    }
  }
  return counts;
}

Error other_topology(std::string_view symptom) {
  return {ErrorCode::assignment_failed,
          fmt::format("the group's leader assigned {}; all instances of an application.id must run the same topology",
                      symptom)};
}

Result<std::vector<TaskWithPartitions>> match_partitions(const std::vector<AssignedTask>& assigned,
                                                         std::vector<TopicPartition> partitions,
                                                         const TaskLookup& lookup) {
  std::map<TaskId, TaskWithPartitions> by_id;
  for (const AssignedTask& task : assigned) {
    if (task.role == TaskRole::active) by_id[task.id] = {.id = task.id};
  }
  std::ranges::sort(partitions);
  for (TopicPartition& partition : partitions) {
    const auto id = lookup.task_of(partition);
    if (!id || !by_id.contains(*id))
      return other_topology(to_string(partition) + " without the task that reads it here");
    by_id[*id].partitions.push_back(std::move(partition));
  }
  std::vector<TaskWithPartitions> tasks;
  for (auto& [id, task] : by_id) {
    if (task.partitions.empty()) return other_topology(fmt::format("the task {} without its input", to_string(id)));
    tasks.push_back(std::move(task));
  }
  return tasks;
}

Error unreadable(const Error& error) {
  return Error(ErrorCode::assignment_failed, error.cause())
      .with_context("cannot read the assignment from the group's leader");
}

Result<ThreadAssignment> read_answer(const AssignmentMetadata& metadata, const std::vector<TopicPartition>& partitions,
                                     const AssignorSettings& settings, const TaskLookup& lookup) {
  const TopologyLayout& layout = settings.layout;
  if (auto error = error_of(metadata)) return *error;
  const std::vector<AssignedTask> assigned = known_tasks(metadata.tasks);
  auto tasks = match_partitions(assigned, partitions, lookup);
  if (!tasks) return tasks.error();
  ThreadAssignment answer{.tasks = std::move(*tasks), .follow_up_rebalance = metadata.follow_up_rebalance};

  for (const auto& [id, role] : assigned) {
    if (role != TaskRole::standby) continue;
    const auto subtopology = std::ranges::find(layout.subtopologies, id.subtopology, &SubtopologyLayout::id);
    if (subtopology == layout.subtopologies.end() || subtopology->changelogs.empty()) {
      return other_topology(fmt::format("a standby of the task {}, which has no changelog here", to_string(id)));
    }
    answer.standby_tasks.push_back(id);
  }
  std::ranges::sort(answer.standby_tasks);
  if (metadata.probing_rebalance_after_ms >= 0)
    answer.probing_rebalance_after.emplace(metadata.probing_rebalance_after_ms);
  if (metadata.directory) {
    auto hosts = unpack_directory(*metadata.directory, settings.group_member_max_bytes);
    if (!hosts) return unreadable(hosts.error());
    answer.hosts = std::make_shared<const HostDirectory>(std::move(*hosts));
  }
  return answer;
}

}  // namespace

StreamsPartitionAssignor::StreamsPartitionAssignor(AssignorSettings settings, GroupParticipant& thread,
                                                   TopicAdmin& admin, Audit* audit)
    : settings_(std::move(settings)), lookup_(settings_.layout), thread_(thread), admin_(admin), audit_(audit) {
  if (!settings_.task_assignor) settings_.task_assignor = default_task_assignor();
}

std::string StreamsPartitionAssignor::name() const { return std::string(group_protocol_name); }

std::optional<std::string> StreamsPartitionAssignor::subscription_user_data(
    const std::vector<std::string>& /*topics*/) {
  const ThreadReport report = thread_.prepare_join();
  SubscriptionMetadata metadata{.process_id = report.process_id,
                                .incarnation = incarnation_,
                                .join_count = ++joins_,
                                .error = static_cast<std::int16_t>(report.error),
                                .promised_tasks = promised_,
                                .endpoint = report.endpoint};
  endpoint_ = report.endpoint;
  for (const auto& [task, sum] : report.offset_sums)
    metadata.offset_sums.push_back({task.subtopology, task.partition, sum});
  for (const AssignedTask& task : report.tasks) metadata.tasks.push_back(to_entry(task));
  return encode_metadata(metadata);
}

Result<GroupAssignment> StreamsPartitionAssignor::assign(const PartitionCounts& topics,
                                                         std::span<const GroupMember> members) {
  GroupRound round(members, lookup_, settings_.log, settings_.group_member_max_bytes);
  if (const auto placed = place_tasks(topics, round); !placed) {
    if (placed.error().recovery() == Recovery::retry) {
      settings_.log.warn("leaving all tasks where they are until another rebalance: {}", placed.error().message());
      round.postpone(incarnation_);
    } else {
      round.fail(placed.error());
    }
  }
  return std::move(round).finish();
}

Result<void> StreamsPartitionAssignor::place_tasks(const PartitionCounts& topics, GroupRound& round) {
  if (const auto requester = round.shutdown_requester()) {
    return Error(ErrorCode::shutdown_requested,
                 fmt::format("the instance {} asked the whole application to shut down", to_string(*requester)));
  }
  auto plan = prepare_topics(topics, round);
  if (!plan) return plan.error();
  ApplicationState state{
      .tasks = std::move(plan->tasks), .instances = round.instances(), .config = settings_.assignment};
  measure_lags(state, round.offset_sums(), settings_.layout, admin_, settings_.log);
  if (audit_ != nullptr) pin_to_copies(state, round.offset_sums(), audit_->unfilled_tasks());
  const auto target = checked_assignment(*settings_.task_assignor, state);
  if (!target) return target.error();
  settings_.log.info("assigned {} tasks to {} instances", state.tasks.size(), state.instances.size());
  round.hand_over(state.tasks, *target);
  if (target->probing_rebalance) {
    settings_.log.info("the assignment is not final; a probing rebalance follows in {} ms",
                       settings_.probing_rebalance_interval.count());
    round.schedule_probe(incarnation_, settings_.probing_rebalance_interval);
  }
  return {};
}

Result<TopologyLayout> StreamsPartitionAssignor::current_layout(const PartitionCounts& topics) {
  if (!has_patterns(settings_.layout)) return settings_.layout;
  auto layout = resolve_patterns(settings_.layout, topics, settings_.application_id);
  if (!layout) return layout;
  if (auto kept = keep_internal_topic_sizes(*layout, admin_); !kept) return kept.error();
  return layout;
}

Result<TaskPlan> StreamsPartitionAssignor::prepare_topics(const PartitionCounts& topics, const GroupRound& round) {
  const bool is_audited = audit_ != nullptr;
  if (auto begun = is_audited ? audit_->begin(topics) : Result<void>(); !begun) return begun.error();
  const auto sources = count_source_partitions(settings_.layout, topics, admin_);
  if (!sources) return sources.error();
  auto layout = current_layout(topics);
  if (!layout) return layout.error();
  if (auto fitted = is_audited ? audit_->fit_sizes(*layout) : Result<void>(); !fitted) return fitted.error();
  auto plan = plan_tasks(*layout, *sources, settings_.topic_configs);
  if (!plan) return plan;
  for (NewTopic& topic : plan->internal_topics) topic.replication_factor = settings_.replication_factor;
  if (auto safe = is_audited ? audit_->check(*plan, round.owned_tasks()) : Result<void>(); !safe) return safe.error();

  const auto missing = missing_internal_topics(admin_, plan->internal_topics);
  if (!missing) return missing.error();
  if (!settings_.allow_missing_changelogs && !(is_audited && audit_->has_record())) {
    if (auto safe = check_changelogs(settings_.application_id, *layout, *missing, admin_); !safe) return safe.error();
  }
  if (auto created = create_internal_topics(admin_, *missing, settings_.log); !created) return created.error();
  if (auto written = is_audited ? audit_->conclude() : Result<void>(); !written) return written.error();
  return plan;
}

void StreamsPartitionAssignor::on_assignment(const Assignment& assignment, const GroupMetadata& group) {
  const bool has_new_id = std::exchange(member_id_, group.member_id) != group.member_id;
  thread_.on_assignment(interpret(assignment, has_new_id));
}

ThreadAssignment StreamsPartitionAssignor::interpret(const Assignment& assignment, bool has_new_id) {
  promised_.clear();
  // The broker's answer to a member that the leader's assignment leaves out.
  if (assignment.partitions.empty() && assignment.user_data.value_or("").empty()) return {.follow_up_rebalance = true};
  auto metadata = decode_assignment_metadata(assignment.user_data, settings_.group_member_max_bytes);
  if (!metadata) return {.error = unreadable(metadata.error())};

  // Meant for an earlier run of this static member. Its error may be long cured, and its partitions are not ours
  // to revoke, so nothing else would start the rebalance that the group is waiting for.
  const bool is_replay = !metadata->incarnation.is_zero() && metadata->incarnation != incarnation_;
  auto answer = read_answer(*metadata, assignment.partitions, settings_, lookup_);
  if (!answer)
    return is_replay ? ThreadAssignment{.follow_up_rebalance = true} : ThreadAssignment{.error = answer.error()};

  promised_ = std::move(metadata->promised_tasks);
  if (is_replay && (metadata->releases_partitions || metadata->endpoint != endpoint_))
    answer->follow_up_rebalance = true;
  // A static member that drops its partitions and joins again gets a replay too, known only by its new member id.
  if (has_new_id && metadata->releases_partitions) answer->follow_up_rebalance = true;
  return std::move(*answer);
}

}  // namespace weir::streams
