#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weir/record.hpp>
#include <weir/result.hpp>
#include <weir/task_assignor.hpp>
#include <weir/topic_partition.hpp>

#include "client/src/host/disk.hpp"
#include "client/src/logger.hpp"

namespace weir::streams {

/// The slot under `<state.dir>/<application.id>/` that this instance has locked. The lock ends with it, or with the
/// process. docs/state.md lists the files. An empty `state_dir` stands for the default place.
class StateDirectory {
 public:
  /// Raise it with any change that an older version would misread, and keep reading the fixtures under tests/.
  static constexpr int format_version = 2;

  /// Locks the first slot that is free, or after a second makes a new one. It fails if that slot has a newer format.
  static Result<std::unique_ptr<StateDirectory>> open(const std::filesystem::path& state_dir,
                                                      const std::string& application_id, const client::Logger& log);

  /// Deletes the stores of all slots that nobody has locked, or only of those that nobody has written to since then.
  static Result<void> clean_free_slots(const std::filesystem::path& state_dir, const std::string& application_id,
                                       std::optional<Timestamp> unused_since = std::nullopt);

  StateDirectory(std::filesystem::path path, std::unique_ptr<client::File> lock)
      : path_(std::move(path)), lock_(std::move(lock)) {}

  const std::filesystem::path& path() const { return path_; }
  /// The same for each process that takes this slot, so that the group knows whose state it has. A copy of the slot
  /// gets another.
  const Uuid& process_id() const { return process_id_; }

  /// False once someone has deleted the slot, or a part that a restart would need.
  bool is_in_place() const;
  /// Makes those parts again. If another instance has taken the slot meanwhile, this moves on to a new one.
  Result<void> put_back();

  /// The text of a `ChangelogHistory`. Empty if the slot has never had one.
  std::optional<std::string> read_history() const;
  Result<void> write_history(const std::string& text) const;
  std::optional<Timestamp> stores_last_written() const;

  std::filesystem::path database_path() const;
  /// Moves on to a new path. Other threads may still be using the database in the old one.
  void abandon_database() { ++database_number_; }

  /// Holds the database and the tasks' folders.
  std::filesystem::path stores_path() const;
  /// For the task's logs, its last commit, and the files of the user's own stores. It may not exist yet.
  std::filesystem::path path_of(TaskId task) const;
  std::vector<TaskId> tasks_with_files() const;

  /// No store may be open.
  Result<void> delete_stores();

 private:
  static Result<std::unique_ptr<StateDirectory>> try_lock(const std::filesystem::path& path);
  /// Moves the first free slot of `former_root`, if there is one, to `path`.
  static Result<void> adopt(const std::filesystem::path& former_root, const std::filesystem::path& path,
                            const client::Logger& log);
  /// Zero if the slot has no version that can be read.
  Result<int> supported_format() const;
  Result<void> prepare(const client::Logger& log);
  Result<void> take_process_id(const client::Logger& log);
  Result<void> write_format() const;
  Result<void> write_process_id() const;
  void find_database();

  std::filesystem::path path_;
  std::unique_ptr<client::File> lock_;
  bool is_in_default_place_ = false;
  Uuid process_id_;
  int database_number_ = 1;
};

}  // namespace weir::streams
