#pragma once

#include <string>
#include <vector>

#include <weir/client_config.hpp>
#include <weir/result.hpp>
#include <weir/task_assignor.hpp>
#include <weir/topic_partition.hpp>
#include <weir/wait.hpp>

namespace weir::streams {

/// Who runs what, according to the last assignment of an application's group.
struct ApplicationDescription {
  struct Thread {
    /// As in the instance's log.
    std::string name{};
    /// These three are in order.
    std::vector<TaskId> active_tasks{};
    std::vector<TaskId> standby_tasks{};
    /// What its active tasks read.
    std::vector<TopicPartition> partitions{};
  };

  struct Instance {
    Uuid process_id{};
    /// Where it connects from, as the broker sees it.
    std::string host{};
    /// Its `application.server`, or empty.
    std::string application_server{};
    /// In name order.
    std::vector<Thread> threads{};
  };

  /// Such as "Stable", "PreparingRebalance" or "Empty".
  std::string group_state{};
  /// In process id order. Empty unless the group is stable, because only then does a broker tell.
  std::vector<Instance> instances{};
};

/// Asks the brokers about an application, which need not run in this process. It blocks as a call of `Admin` does, and
/// may be called from any number of threads. Fails with `group_id_not_found` if there is no such group, and with
/// `inconsistent_group_protocol` if its members are not Weir Streams instances.
Result<ApplicationDescription> describe_application(const ClientConfig& config, const std::string& application_id,
                                                    const Wait& wait = {});

}  // namespace weir::streams
