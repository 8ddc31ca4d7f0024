#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <weir/result.hpp>
#include <weir/streams/storage.hpp>
#include <weir/task_assignor.hpp>

#include "client/src/logger.hpp"
#include "streams/src/state/changelog_history.hpp"
#include "streams/src/state/committed_store.hpp"
#include "streams/src/state/local_copy.hpp"
#include "streams/src/storage/log/log_space.hpp"
#include "streams/src/storage/memory_budget.hpp"

namespace weir::detail {
struct StoreSpec;
}  // namespace weir::detail

namespace weir::streams {

class Database;
class StateDirectory;

inline bool is_in_state_directory(const Storage& storage) {
  return storage.kind() == Storage::Kind::on_disk || storage.kind() == Storage::Kind::rocksdb;
}

/// A store that an earlier run left on disk, and that no task has opened since.
struct DormantStore {
  TaskId task{};
  std::string name{};
  LocalCopy copy{};
  std::function<bool()> is_damaged{};
  /// For good. Failures are thrown.
  std::function<void()> erase{};
};

/// An instance's state directory, the logs and the database in it, and the memory limit of its stores. Thread-safe.
/// Failures are thrown unless there is a Result.
class LocalStorage {
 public:
  struct Settings {
    /// Empty takes the default.
    std::filesystem::path state_dir{};
    std::string application_id{};
    std::int64_t memory_max_bytes = 0;
    client::Logger log{};
  };

  /// Locks a slot and finds its stores. What is damaged is deleted.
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
  /// Deletes that, the task's logs, and the directories of its custom stores.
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
  /// How many logs and databases have been found damaged.
  std::int64_t damage_count() const;

 private:
  Result<void> load();
  void find_stores_in_database();
  void find_logs(TaskId task);
  bool has_database() const;
  std::shared_ptr<Database> database();
  std::shared_ptr<LogSpace> log_space();
  Result<std::shared_ptr<Database>> open_database();
  Result<void> put_directory_back();
  std::filesystem::path path_of(TaskId task) const;
  void choose_engine(TaskId task, const detail::StoreSpec& spec, CommittedStore::Parts& parts);
  std::unique_ptr<Backing> open_in_database(TaskId task, const std::string& name);
  std::unique_ptr<Backing> open_in_log(TaskId task, const detail::StoreSpec& spec);
  std::unique_ptr<Backing> open_custom(TaskId task, const detail::StoreSpec& spec);

  Settings settings_;
  std::shared_ptr<MemoryBudget> budget_;
  std::shared_ptr<LogSpace::Services> log_services_;
  std::string history_at_start_;
  /// How many calls of `keep_directory()` in a row have missed something.
  std::int64_t misses_ = 0;

  mutable std::mutex mutex_;
  std::unique_ptr<StateDirectory> directory_;
  /// Both are null until they are next needed.
  std::shared_ptr<Database> database_;
  std::shared_ptr<LogSpace> log_space_;
  std::int64_t abandoned_databases_ = 0;
  std::vector<DormantStore> dormant_;
};

}  // namespace weir::streams
