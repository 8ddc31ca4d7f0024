#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <weir/result.hpp>
#include <weir/task_assignor.hpp>
#include <weir/topic_partition.hpp>

#include "client/src/logger.hpp"

namespace weir::streams {

/// The slot under `<state.dir>/<application.id>/` that this instance has locked. The lock ends with it, or with the
/// process. docs/state.md lists the files.
class StateDirectory {
 public:
  /// Raise it with any change that an older version would misread, and keep reading the fixtures under tests/.
  static constexpr int format_version = 1;

  /// Locks the first slot that is free, or after a second makes a new one. It fails if that slot has a newer format.
  static Result<std::unique_ptr<StateDirectory>> open(const std::filesystem::path& state_dir,
                                                      const std::string& application_id, const client::Logger& log);

  /// Deletes the stores of all slots that nobody has locked.
  static Result<void> clean_free_slots(const std::filesystem::path& state_dir, const std::string& application_id);

  /// Takes over `lock`, a file descriptor.
  StateDirectory(std::filesystem::path path, int lock) : path_(std::move(path)), lock_(lock) {}
  StateDirectory(const StateDirectory&) = delete;
  StateDirectory& operator=(const StateDirectory&) = delete;
  ~StateDirectory();

  const std::filesystem::path& path() const { return path_; }
  /// The same for each process that takes this slot, so that the group knows whose state it has.
  const Uuid& process_id() const { return process_id_; }

  std::filesystem::path database_path() const;
  /// Moves on to a new path. Other threads may still be using the database in the old one.
  void abandon_database() { ++database_number_; }

  /// For the files of the user's own stores. It may not exist yet.
  std::filesystem::path path_of(TaskId task) const;
  std::vector<TaskId> tasks_with_files() const;

  /// No store may be open.
  Result<void> delete_stores();

 private:
  static Result<std::unique_ptr<StateDirectory>> try_lock(const std::filesystem::path& path);
  /// Zero if the slot has no version that can be read.
  Result<int> supported_format() const;
  Result<void> prepare(const client::Logger& log);
  void find_database();

  std::filesystem::path path_;
  int lock_;
  Uuid process_id_;
  int database_number_ = 1;
};

}  // namespace weir::streams
