#include "tools/cli/streams/describe.hpp"

#include <vector>

#include <weir/streams/application_description.hpp>

#include "tools/cli/admin/lag.hpp"

namespace weir::cli {
namespace {

using streams::ApplicationDescription;

std::vector<std::string> names_of(const std::vector<streams::TaskId>& tasks) {
  std::vector<std::string> names;
  names.reserve(tasks.size());
  for (const streams::TaskId& task : tasks) names.push_back(to_string(task));
  return names;
}

std::vector<Cell> instance_row(const ApplicationDescription::Instance& instance, const GroupLag& lag) {
  std::int64_t active = 0;
  std::int64_t standby = 0;
  std::vector<TopicPartition> partitions;
  for (const ApplicationDescription::Thread& thread : instance.threads) {
    active += std::ssize(thread.active_tasks);
    standby += std::ssize(thread.standby_tasks);
    partitions.insert(partitions.end(), thread.partitions.begin(), thread.partitions.end());
  }
  return {to_string(instance.process_id),
          instance.host,
          unless_empty(instance.application_server),
          std::ssize(instance.threads),
          active,
          standby,
          lag.sum(partitions)};
}

Report application_report(Session& session, const std::string& id) {
  const auto application = streams::describe_application(session.config(), id, session.wait()).value();
  GroupLag::Owners owners;
  for (const ApplicationDescription::Instance& instance : application.instances) {
    for (const ApplicationDescription::Thread& thread : instance.threads) {
      for (const TopicPartition& partition : thread.partitions) owners[partition] = thread.name;
    }
  }
  const GroupLag lag(session, id, owners);

  Table instances{"instances", {"instance", "host", "endpoint", "threads", "active", "standby", "lag"}};
  Table threads{"threads", {"instance", "thread", "lag", "active_tasks", "standby_tasks"}};
  for (const ApplicationDescription::Instance& instance : application.instances) {
    instances.rows.push_back(instance_row(instance, lag));
    for (const ApplicationDescription::Thread& thread : instance.threads) {
      threads.rows.push_back({to_string(instance.process_id), thread.name, lag.sum(thread.partitions),
                              names_of(thread.active_tasks), names_of(thread.standby_tasks)});
    }
  }
  return {.fields = {{"application", id}, {"state", application.group_state}, {"lag", lag.total()}},
          .tables = {instances, threads, lag.table("thread")}};
}

}  // namespace

void describe_application(Session& session, const std::string& application) {
  session.watch([&] { return application_report(session, application); });
}

}  // namespace weir::cli
