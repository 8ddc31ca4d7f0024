#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "streams/src/state/committed_store.hpp"
#include "streams/src/state/local_storage.hpp"

namespace weir::streams {

struct PlannedStore;

/// A task's committed stores. It belongs to whoever holds its lease, and failures are thrown.
class TaskState {
 public:
  /// Without `storage`, the stores that belong on disk are in memory too.
  TaskState(TaskId task, LocalStorage* storage) : task_(task), storage_(storage) {}

  /// Opens those of these stores that are not open, or were damaged, and erases any others that the task has.
  void open(std::span<const PlannedStore> stores);
  /// The store must be open.
  CommittedStore& at(const std::string& name) { return *stores_.at(name); }

  /// See CommittedStore. Call it as often as you like, but not while a read's result is in use.
  void maintain(client::Time now);

  /// See LocalStorage.
  std::string read_last_commit() const { return storage_ != nullptr ? storage_->read_last_commit(task_) : ""; }
  void write_last_commit(const std::string& metadata) {
    if (storage_ != nullptr) storage_->write_last_commit(task_, metadata);
  }

  /// What it has of each store, open or only on disk, by name.
  std::map<std::string, LocalCopy> copies() const;

 private:
  friend class StateRegistry;

  std::shared_ptr<CommittedStore> open_store(const detail::StoreSpec& spec);
  void save();
  void erase();
  void close();

  // For any thread.
  std::shared_ptr<const CommittedStore> find(const std::string& name) const;
  /// Empty if the task has no store that is of any use.
  std::optional<std::int64_t> offset_sum() const;

  TaskId task_;
  LocalStorage* storage_;
  client::Time next_maintenance_{};

  /// Held by other threads to read the members below, and by the owner to change them.
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<CommittedStore>> stores_;
  std::vector<DormantStore> dormant_;
};

}  // namespace weir::streams
