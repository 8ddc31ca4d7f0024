#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/result.hpp>
#include <weir/task_assignor.hpp>

#include "protocol/src/limits.hpp"
#include "protocol/src/wire/field.hpp"
#include "protocol/src/wire/versions.hpp"

namespace weir::streams {

// The user data of subscriptions and assignments. Brokers store it and releases exchange it during a rolling
// upgrade, so every later release must read it.
//
// Each struct is encoded as in a flexible Kafka message: its fields in order, big-endian, with compact strings and
// arrays, and then a section of tagged fields. The format grows by two rules:
//  - The fields below never change. A later version raises `version` and adds tagged fields, which older readers
//    skip. So any leader can read any member, and learns from `version` what that member will understand.
//  - A reader leaves out a task whose role it does not know.

/// The name of the protocol within the group. Java's is "stream", so a broker refuses to mix the two.
inline constexpr std::string_view group_protocol_name = "weir-streams";
inline constexpr std::int16_t metadata_version = 1;

struct TaskEntry {
  std::int32_t subtopology = 0;
  std::int32_t partition = 0;
  /// A `TaskRole`.
  std::int8_t role = 0;

  static void fields(auto&& f) {
    using M = TaskEntry;
    f("subtopology", &M::subtopology);
    f("partition", &M::partition);
    f("role", &M::role);
  }
};

struct OffsetSumEntry {
  std::int32_t subtopology = 0;
  std::int32_t partition = 0;
  /// As in `ThreadReport`.
  std::int64_t sum = 0;

  static void fields(auto&& f) {
    using M = OffsetSumEntry;
    f("subtopology", &M::subtopology);
    f("partition", &M::partition);
    f("sum", &M::sum);
  }
};

/// A `HostDirectory`. Every instance gets all of it, so it spends little more than a byte on each copy of a task.
struct DirectoryEntry {
  struct Topic {
    std::string name{};
    std::int32_t partitions = 0;

    static void fields(auto&& f) {
      f("name", &Topic::name);
      f("partitions", &Topic::partitions);
    }
  };

  struct Subtopology {
    std::int32_t id = 0;
    std::int32_t tasks = 0;

    static void fields(auto&& f) {
      f("id", &Subtopology::id);
      f("tasks", &Subtopology::tasks);
    }
  };

  /// Each list holds rising task numbers, as unsigned varints of the difference from the one before, or from 0.
  struct Host {
    std::string endpoint{};
    std::string active_tasks{};
    std::string standby_tasks{};

    static void fields(auto&& f) {
      f("endpoint", &Host::endpoint);
      f("active_tasks", &Host::active_tasks, protocol::all_versions, protocol::as_bytes);
      f("standby_tasks", &Host::standby_tasks, protocol::all_versions, protocol::as_bytes);
    }
  };

  /// Those with stores. Their tasks are numbered from 0, in this order.
  std::vector<Subtopology> subtopologies{};
  std::vector<Topic> topics{};
  std::vector<Host> hosts{};
  /// The active tasks of the recipient's instance, listed as a host's are.
  std::string local_tasks{};

  static void fields(auto&& f) {
    using M = DirectoryEntry;
    f("subtopologies", &M::subtopologies);
    f("topics", &M::topics);
    f("hosts", &M::hosts);
    f("local_tasks", &M::local_tasks, protocol::all_versions, protocol::as_bytes);
  }
};

struct SubscriptionMetadata {
  static constexpr protocol::Versions versions{0, 0}, flexible = versions;

  std::int16_t version = metadata_version;
  Uuid process_id{};
  /// Differs for each thread and each run of it.
  Uuid incarnation{};
  /// Makes every join differ from the last. A broker ignores a follower that rejoins with the same bytes.
  std::int64_t join_count = 0;
  /// A `MemberError`.
  std::int16_t error = 0;
  std::vector<TaskEntry> tasks{};
  /// From the last assignment.
  std::vector<TaskEntry> promised_tasks{};
  std::vector<OffsetSumEntry> offset_sums{};
  std::string endpoint{};

  static void fields(auto&& f) {
    using M = SubscriptionMetadata;
    f("version", &M::version);
    f("process_id", &M::process_id);
    f("incarnation", &M::incarnation);
    f("join_count", &M::join_count);
    f("error", &M::error);
    f("tasks", &M::tasks);
    f("promised_tasks", &M::promised_tasks);
    f("offset_sums", &M::offset_sums);
    f("endpoint", &M::endpoint);
  }
};

struct AssignmentMetadata {
  static constexpr protocol::Versions versions{0, 0}, flexible = versions;

  std::int16_t version = metadata_version;
  /// That of the subscription which this answers, or zero if the leader could not read it. A static member that
  /// restarts is handed the assignment of its earlier run, and notices by this.
  Uuid incarnation{};
  /// An active task reads those of the assignment's partitions that have its number and belong to its sub-topology.
  std::vector<TaskEntry> tasks{};
  /// Meant for this member, but still owned by another. It names them when it rejoins, so that the next round
  /// finishes this plan instead of making a new one.
  std::vector<TaskEntry> promised_tasks{};
  /// The member loses partitions, and the group relies on its rejoining once it has revoked them.
  bool releases_partitions = false;
  bool follow_up_rebalance = false;
  ErrorCode error_code = ErrorCode::none;
  std::string error_cause{};
  std::optional<std::string> error_topic{};
  /// The subscription's, by which a restarted static member sees whether the directory is out of date.
  std::string endpoint{};
  /// -1 for never. It is relative, so that the members' clocks need not agree.
  std::int64_t probing_rebalance_after_ms = -1;
  /// For one member of each instance.
  std::optional<DirectoryEntry> directory{};

  static void fields(auto&& f) {
    using M = AssignmentMetadata;
    f("version", &M::version);
    f("incarnation", &M::incarnation);
    f("tasks", &M::tasks);
    f("promised_tasks", &M::promised_tasks);
    f("releases_partitions", &M::releases_partitions);
    f("follow_up_rebalance", &M::follow_up_rebalance);
    f("error_code", &M::error_code);
    f("error_cause", &M::error_cause);
    f("error_topic", &M::error_topic);
    f("endpoint", &M::endpoint);
    f("probing_rebalance_after_ms", &M::probing_rebalance_after_ms);
    f("directory", &M::directory);
  }
};

TaskEntry to_entry(const AssignedTask& task);
/// Those whose role this release knows.
std::vector<AssignedTask> known_tasks(const std::vector<TaskEntry>& entries);

/// Shortens a cause that is too long to send.
void set_error(AssignmentMetadata& metadata, const Error& error);
std::optional<Error> error_of(const AssignmentMetadata& metadata);

std::string encode_metadata(const SubscriptionMetadata& metadata);
std::string encode_metadata(const AssignmentMetadata& metadata);
Result<SubscriptionMetadata> decode_subscription_metadata(const std::optional<std::string>& user_data,
                                                          const protocol::ParseLimit& limit = protocol::member_limit());
Result<AssignmentMetadata> decode_assignment_metadata(const std::optional<std::string>& user_data,
                                                      const protocol::ParseLimit& limit = protocol::member_limit());

}  // namespace weir::streams
