#include "streams/src/group/classic/host_directory.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include <fmt/core.h>

#include "protocol/src/limits.hpp"
#include "protocol/src/wire/reader.hpp"
#include "protocol/src/wire/writer.hpp"

namespace weir::streams {
namespace {

/// About what a task takes in the directory, with its node in the map.
constexpr std::size_t bytes_per_task = 128;

/// `numbered` is sorted. Tasks that it lacks are left out.
std::string pack(const std::vector<AssignedTask>& tasks, TaskRole role, const std::vector<TaskId>& numbered) {
  std::vector<std::uint32_t> numbers;
  for (const AssignedTask& task : tasks) {
    const auto found = std::ranges::lower_bound(numbered, task.id);
    if (task.role != role || found == numbered.end() || *found != task.id) continue;
    numbers.push_back(static_cast<std::uint32_t>(found - numbered.begin()));
  }
  std::ranges::sort(numbers);
  protocol::Buffer bytes;
  protocol::Writer writer(bytes);
  std::uint32_t last = 0;
  for (const std::uint32_t number : numbers) {
    writer.write_unsigned_varint(number - last);
    last = number;
  }
  return std::string(bytes.view());
}

/// Returns whether the list is sound.
bool unpack(std::string_view list, const std::vector<TaskHosts*>& numbered,
            const std::function<void(TaskHosts&)>& visit) {
  protocol::Reader reader(list);
  std::size_t number = 0;
  while (!reader.rest().empty()) {
    number += reader.read_unsigned_varint();
    if (reader.failed() || number >= numbered.size()) return false;
    visit(*numbered[number]);
  }
  return true;
}

}  // namespace

std::vector<DirectoryEntry> pack_directories(const std::vector<TaskInfo>& tasks, const std::vector<Host>& hosts) {
  DirectoryEntry common;
  std::vector<TaskId> numbered;
  std::map<std::string, std::int32_t> counts;
  for (const TaskInfo& task : tasks) {
    if (!task.stateful) continue;
    if (task.id.partition == 0) common.subtopologies.push_back({.id = task.id.subtopology});
    ++common.subtopologies.back().tasks;
    numbered.push_back(task.id);
    for (const auto& [topic, partition] : task.partitions) counts[topic] = partition + 1;
  }
  for (const auto& [topic, partitions] : counts) common.topics.push_back({topic, partitions});
  for (const Host& host : hosts) {
    if (host.endpoint.empty()) continue;
    common.hosts.push_back(
        {host.endpoint, pack(host.tasks, TaskRole::active, numbered), pack(host.tasks, TaskRole::standby, numbered)});
  }
  std::vector<DirectoryEntry> directories(hosts.size(), common);
  for (std::size_t i = 0; i < hosts.size(); ++i)
    directories[i].local_tasks = pack(hosts[i].tasks, TaskRole::active, numbered);
  return directories;
}

Result<HostDirectory> unpack_directory(const DirectoryEntry& entry, const protocol::ParseLimit& limit) {
  const auto over_limit = [&](std::size_t most, std::string_view unit) {
    return Error(ErrorCode::malformed_response,
                 fmt::format("the directory of hosts exceeds the limit of {} {} ({})", most, unit, limit.key));
  };
  const auto max_tasks = static_cast<std::int64_t>(limit.bytes / bytes_per_task);
  const Error damaged(ErrorCode::malformed_response, "the directory of hosts is damaged");
  HostDirectory directory;
  for (const auto& [name, partitions] : entry.topics) {
    if (partitions < 1) return damaged;
    if (partitions > max_tasks) return over_limit(max_tasks, "partitions of a topic");
    directory.partition_counts[name] = partitions;
  }
  std::vector<TaskHosts*> numbered;
  for (const auto& [id, tasks] : entry.subtopologies) {
    if (std::ssize(numbered) + tasks > max_tasks) return over_limit(max_tasks, "tasks");
    for (std::int32_t partition = 0; partition < tasks; ++partition)
      numbered.push_back(&directory.tasks[{id, partition}]);
  }
  std::size_t bytes = numbered.size() * bytes_per_task;
  for (const DirectoryEntry::Host& host : entry.hosts) {
    // Each byte of a list can stand for a copy of the endpoint.
    bytes += (host.active_tasks.size() + host.standby_tasks.size()) * (sizeof(std::string) + host.endpoint.size());
    if (bytes > limit.bytes) return over_limit(limit.bytes, "bytes");
    if (!unpack(host.active_tasks, numbered, [&](TaskHosts& task) { task.active = host.endpoint; }) ||
        !unpack(host.standby_tasks, numbered, [&](TaskHosts& task) { task.standbys.push_back(host.endpoint); })) {
      return damaged;
    }
  }
  if (!unpack(entry.local_tasks, numbered, [](TaskHosts& task) { task.is_local = true; })) return damaged;
  return directory;
}

}  // namespace weir::streams
