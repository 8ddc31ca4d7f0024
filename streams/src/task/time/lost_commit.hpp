#pragma once

#include <optional>

#include "streams/src/base/offset_metadata.hpp"
#include "streams/src/restore/restorer.hpp"
#include "streams/src/state/task_state.hpp"

// A task may keep its stores and lose what it has committed beside its offsets: tools that move offsets drop that, and
// so do brokers with a deleted input. What has closed must stay closed even then.

namespace weir::streams {

/// Leaves a copy of the task's last commit metadata with its stores, if that has clocks.
void keep_last_commit(TaskState& state, const OffsetMetadata& metadata);

/// That copy, if it was made with the changelogs that the task has just been restored from. It may be out of date.
std::optional<OffsetMetadata> recall_last_commit(const TaskState& state, const Restoration& restoration);

/// The highest timestamp of a window or session store's rows.
Timestamp latest_timestamp_in(const CommittedStore& store, const detail::StoreLayout& layout);

}  // namespace weir::streams
