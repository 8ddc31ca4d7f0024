#pragma once

#include <string>

#include <weir/streams/application.hpp>

namespace weir::streams {

enum class ThreadState { created, starting, partitions_revoked, partitions_assigned, running, pending_shutdown, dead };

enum class TaskStatus { created, restoring, running, suspended, closed };

std::string to_string(ThreadState state);
std::string to_string(TaskStatus status);

bool may_move(State from, State to);
bool may_move(ThreadState from, ThreadState to);
bool may_move(TaskStatus from, TaskStatus to);

}  // namespace weir::streams
