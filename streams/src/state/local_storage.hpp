#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <weir/result.hpp>
#include <weir/task_assignor.hpp>

#include "client/src/logger.hpp"
#include "streams/src/state/changelog_history.hpp"
#include "streams/src/state/committed_store.hpp"
#include "streams/src/state/local_copy.hpp"

namespace weir::detail {
struct StoreSpec;
}  // namespace weir::detail

namespace weir::streams {

class Database;
class StateDirectory;

/// A store that an earlier run left in the database, and that no task has opened since.
struct DormantStore {
  TaskId task{};
  std::string name{};
  LocalCopy copy{};
  std::unique_ptr<Engine> engine{};
};

/// An instance's state directory, the database in it, and the memory limit of its stores. Thread-safe. Failures are
/// thrown unless there is a Result.
class LocalStorage {
 public:
  struct Settings {
    /// Empty takes the default.
    std::filesystem::path state_dir{};
    std::string application_id{};
    std::int64_t memory_max_bytes = 0;
    client::Logger log{};
  };

  /// Locks a slot and opens its database, which it replaces if that is damaged.
  static Result<std::unique_ptr<LocalStorage>> open(Settings settings);

  LocalStorage(Settings settings, std::unique_ptr<StateDirectory> directory);
  /// All stores must be closed.
  ~LocalStorage();

  const Uuid& process_id() const;
  std::filesystem::path path() const;

  /// What there was at the start. It gives them once.
  std::vector<DormantStore> take_dormant_stores() { return std::move(dormant_); }
  std::vector<TaskId> tasks_with_files() const;

  std::shared_ptr<CommittedStore> open_store(TaskId task, const detail::StoreSpec& spec);
  /// Empty if there is none, or it cannot be read.
  std::string read_last_commit(TaskId task) const;
  /// A failure loses nothing but a copy.
  void write_last_commit(TaskId task, const std::string& metadata) const;
  /// Deletes that, and the directories of the task's custom stores.
  void delete_files(TaskId task);
  /// All stores must be closed.
  Result<void> delete_everything();

  /// Gives `history` what the slot knew when it was opened.
  void load_history(ChangelogHistory& history) const;
  /// Writes it if it has changed. A failure loses nothing but evidence.
  void save_history(ChangelogHistory& history) const;

  /// Call it about once a second, from one thread. If the directory was deleted it makes it again, and has the stores
  /// count as damaged.
  void keep_directory();
  /// Deletes the stores of other slots that nobody has written to since then.
  void clean_abandoned_slots(Timestamp unused_since) const;

  /// What counts against the limit.
  std::int64_t memory_used() const;
  /// How many databases have been found damaged while they were in use.
  std::int64_t damage_count() const;

 private:
  Result<void> load();
  std::shared_ptr<Database> database();
  Result<std::shared_ptr<Database>> open_database();
  Result<void> put_directory_back();
  std::filesystem::path path_of(TaskId task) const;
  std::unique_ptr<Engine> open_engine(TaskId task, const detail::StoreSpec& spec);

  Settings settings_;
  std::shared_ptr<MemoryBudget> budget_;
  std::string history_at_start_;
  /// How many calls of `keep_directory()` in a row have missed something.
  std::int64_t misses_ = 0;

  mutable std::mutex mutex_;
  std::unique_ptr<StateDirectory> directory_;
  /// Null until it is next needed.
  std::shared_ptr<Database> database_;
  std::int64_t abandoned_databases_ = 0;
  std::vector<DormantStore> dormant_;
};

}  // namespace weir::streams
