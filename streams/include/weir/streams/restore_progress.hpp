#pragma once

#include <cstdint>
#include <string>

#include <weir/task_assignor.hpp>
#include <weir/topic_partition.hpp>

namespace weir::streams {

/// How far one store of an active task has come in reading its changelog.
struct RestoreProgress {
  enum class Stage {
    started,    ///< The offsets are known. It comes again if the store has to start over.
    batch,      ///< More records are in the store.
    finished,   ///< The store has reached `end_offset`, which may have taken no record at all.
    suspended,  ///< The task has moved away, or failed, before that. The store keeps what it has read.
  };

  Stage stage = Stage::started;
  TaskId task{};
  std::string store{};
  TopicPartition changelog{};
  /// What lies before this was in the store already.
  std::int64_t start_offset = 0;
  /// The next to read. It may pass `end_offset`.
  std::int64_t offset = 0;
  std::int64_t end_offset = 0;
  /// Read since the start. Compaction and transaction markers make it less than the offsets suggest.
  std::int64_t records = 0;
};

}  // namespace weir::streams
