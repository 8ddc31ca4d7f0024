#include "streams/src/base/states.hpp"

#include <array>
#include <cstddef>

#include "client/src/machine/moves.hpp"

namespace weir::streams {

// The names are in the order of their enums.

std::string to_string(State state) {
  constexpr std::array names{"CREATED", "REBALANCING", "RUNNING", "PENDING_SHUTDOWN", "NOT_RUNNING", "ERROR"};
  return names.at(static_cast<std::size_t>(state));
}

std::string to_string(ThreadState state) {
  constexpr std::array names{"CREATED",          "STARTING", "PARTITIONS_REVOKED", "PARTITIONS_ASSIGNED", "RUNNING",
                             "PENDING_SHUTDOWN", "DEAD"};
  return names.at(static_cast<std::size_t>(state));
}

std::string to_string(TaskStatus status) {
  constexpr std::array names{"CREATED", "RESTORING", "RUNNING", "SUSPENDED", "CLOSED"};
  return names.at(static_cast<std::size_t>(status));
}

bool may_move(State from, State to) {
  using enum State;
  static constexpr client::Moves<State> moves{
      {created, {rebalancing, pending_shutdown}},
      {rebalancing, {running, pending_shutdown, error}},
      {running, {rebalancing, pending_shutdown, error}},
      {error, {pending_shutdown}},
      {pending_shutdown, {not_running}},
  };
  return moves.allows(from, to);
}

bool may_move(ThreadState from, ThreadState to) {
  using enum ThreadState;
  static constexpr client::Moves<ThreadState> moves{
      {created, {starting, pending_shutdown}},
      {starting, {partitions_revoked, partitions_assigned, pending_shutdown}},
      {partitions_revoked, {partitions_revoked, partitions_assigned, pending_shutdown}},
      {partitions_assigned, {partitions_assigned, partitions_revoked, running, pending_shutdown}},
      {running, {running, partitions_revoked, partitions_assigned, pending_shutdown}},
      {pending_shutdown, {dead}},
  };
  return moves.allows(from, to);
}

// A task that comes back is a new object, so none leaves SUSPENDED except to close.
bool may_move(TaskStatus from, TaskStatus to) {
  using enum TaskStatus;
  static constexpr client::Moves<TaskStatus> moves{
      {created, {restoring, suspended}},
      {restoring, {running, suspended}},
      {running, {suspended}},
      {suspended, {closed}},
  };
  return moves.allows(from, to);
}

}  // namespace weir::streams
