#include "streams/src/group/checked_assignment.hpp"

#include <string_view>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include "client/src/user_code.hpp"

namespace weir::streams {
namespace {

template <class... Args>
Error refuse(fmt::format_string<Args...> problem, Args&&... args) {
  return {ErrorCode::assignment_failed, "the task assignor " + fmt::format(problem, std::forward<Args>(args)...)};
}

Result<void> check(const TaskAssignment& assignment, const ApplicationState& state) {
  absl::flat_hash_map<std::string_view, const InstanceInfo*> members;
  for (const InstanceInfo& instance : state.instances) {
    for (const ThreadInfo& thread : instance.threads) members[thread.member_id] = &instance;
  }
  absl::flat_hash_map<TaskId, const TaskInfo*> known;
  for (const TaskInfo& task : state.tasks) known[task.id] = &task;

  absl::flat_hash_set<TaskId> active;
  absl::flat_hash_set<std::pair<TaskId, const InstanceInfo*>> copies;
  for (const auto& [member_id, tasks] : assignment.threads) {
    const auto member = members.find(member_id);
    if (member == members.end()) return refuse("named the thread {}, which is not in the group", member_id);
    for (const auto& [id, role] : tasks) {
      const auto found = known.find(id);
      if (found == known.end()) return refuse("assigned the task {}, which does not exist", to_string(id));
      if (role == TaskRole::active) {
        if (!active.insert(id).second) return refuse("assigned the task {} twice", to_string(id));
      } else if (role != TaskRole::standby) {
        return refuse("gave the task {} an unknown role", to_string(id));
      } else if (!found->second->logged) {
        return refuse("assigned a standby of the task {}, which has no changelog", to_string(id));
      }
      if (!copies.emplace(id, member->second).second) {
        return refuse("put two copies of the task {} on the instance {}", to_string(id),
                      to_string(member->second->process_id));
      }
    }
  }
  for (const TaskInfo& task : state.tasks) {
    if (!active.contains(task.id)) return refuse("left the task {} unassigned", to_string(task.id));
  }
  return {};
}

}  // namespace

Result<TaskAssignment> checked_assignment(const TaskAssignor& assignor, const ApplicationState& state) {
  try {
    auto assignment = assignor.assign(state);
    if (!assignment) return assignment.error().with_context("the task assignor failed").with_recovery(Recovery::fatal);
    if (auto valid = check(*assignment, state); !valid) return valid.error();
    return assignment;
  } catch (...) {
    return Error(ErrorCode::assignment_failed, client::thrown_by("the task assignor").cause());
  }
}

}  // namespace weir::streams
