#include "streams/src/base/states.hpp"

#include <algorithm>
#include <string_view>
#include <vector>

namespace weir::streams {
namespace {

template <class S>
struct Row {
  S state;
  std::string_view name;
  std::vector<S> next;
};

template <class S>
const Row<S>& find_row(const std::vector<Row<S>>& table, S state) {
  return *std::ranges::find(table, state, &Row<S>::state);
}

const Row<State>& row_of(State state) {
  using enum State;
  static const std::vector<Row<State>> table{
      {created, "CREATED", {rebalancing, pending_shutdown}},
      {rebalancing, "REBALANCING", {running, pending_shutdown, error}},
      {running, "RUNNING", {rebalancing, pending_shutdown, error}},
      {error, "ERROR", {pending_shutdown}},
      {pending_shutdown, "PENDING_SHUTDOWN", {not_running}},
      {not_running, "NOT_RUNNING", {}},
  };
  return find_row(table, state);
}

const Row<ThreadState>& row_of(ThreadState state) {
  using enum ThreadState;
  static const std::vector<Row<ThreadState>> table{
      {created, "CREATED", {starting, pending_shutdown}},
      {starting, "STARTING", {partitions_revoked, partitions_assigned, pending_shutdown}},
      {partitions_revoked, "PARTITIONS_REVOKED", {partitions_revoked, partitions_assigned, pending_shutdown}},
      {partitions_assigned,
       "PARTITIONS_ASSIGNED",
       {partitions_assigned, partitions_revoked, running, pending_shutdown}},
      {running, "RUNNING", {running, partitions_revoked, partitions_assigned, pending_shutdown}},
      {pending_shutdown, "PENDING_SHUTDOWN", {dead}},
      {dead, "DEAD", {}},
  };
  return find_row(table, state);
}

// A task that comes back is a new object, so none leaves SUSPENDED except to close.
const Row<TaskStatus>& row_of(TaskStatus status) {
  using enum TaskStatus;
  static const std::vector<Row<TaskStatus>> table{
      {created, "CREATED", {restoring, suspended}},
      {restoring, "RESTORING", {running, suspended}},
      {running, "RUNNING", {suspended}},
      {suspended, "SUSPENDED", {closed}},
      {closed, "CLOSED", {}},
  };
  return find_row(table, status);
}

}  // namespace

std::string to_string(State state) { return std::string(row_of(state).name); }
std::string to_string(ThreadState state) { return std::string(row_of(state).name); }
std::string to_string(TaskStatus status) { return std::string(row_of(status).name); }

bool may_move(State from, State to) { return std::ranges::count(row_of(from).next, to) > 0; }
bool may_move(ThreadState from, ThreadState to) { return std::ranges::count(row_of(from).next, to) > 0; }
bool may_move(TaskStatus from, TaskStatus to) { return std::ranges::count(row_of(from).next, to) > 0; }

}  // namespace weir::streams
