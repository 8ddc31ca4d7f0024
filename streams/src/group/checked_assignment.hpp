#pragma once

#include <weir/task_assignor.hpp>

namespace weir::streams {

/// Runs an assignor that may be the user's own. Its error, its exception, or a result that breaks the contract of
/// `TaskAssignor::assign` is a fatal error.
Result<TaskAssignment> checked_assignment(const TaskAssignor& assignor, const ApplicationState& state);

}  // namespace weir::streams
