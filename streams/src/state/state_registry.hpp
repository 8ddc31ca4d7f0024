#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include <weir/task_assignor.hpp>

#include "client/src/time.hpp"
#include "streams/src/state/task_state.hpp"

namespace weir::streams {

/// The sole right to use a task's state. It ends with its last copy, which must not outlive the registry.
using StateLease = std::shared_ptr<TaskState>;

/// Keeps an instance's committed state, so that a task that comes back, to any thread or to a later process, restores
/// only what it missed. Thread-safe.
class StateRegistry {
 public:
  /// The task id under which global stores are kept.
  static constexpr TaskId global_task{-1, 0};

  using MayErase = std::function<bool(TaskId, const TaskState&)>;

  /// Without `storage`, RocksDB stores are in memory too.
  explicit StateRegistry(std::unique_ptr<LocalStorage> storage = nullptr, client::Logger log = {});
  ~StateRegistry() { close(); }

  /// Null while another thread still holds the state, as one that has missed a rebalance may, during `clean_up()`
  /// and after `close()`.
  StateLease try_lease(TaskId task);

  /// For reads from any thread. Null unless the store is open, which does not mean that it is restored.
  std::shared_ptr<const CommittedStore> find(TaskId task, const std::string& store) const;

  /// The sum of its stores' changelog offsets for each task that has state here, leased or not, open or only on disk.
  /// It leaves out the global task.
  std::map<TaskId, std::int64_t> offset_sums() const;

  /// Rises whenever stores have been found damaged, so that opening them again rebuilds them. It is 0 once closed.
  std::int64_t damage_count() const;

  /// Looks after the state that nobody holds. It erases what calls to this function have seen unused for at least
  /// `delay`, and maintains the rest. If `may_erase` objects, the delay starts again.
  void remove_unused(client::Time now, client::Millis delay, const MayErase& may_erase = {});

  /// It is kept in the state directory, if there is one.
  ChangelogHistory& history() { return history_; }
  /// The slot's path, or nothing.
  std::string directory() const;

  /// Call these two from one thread. The first is `LocalStorage::keep_directory`, and also saves the history.
  void keep_directory(client::Time now);
  void clean_abandoned_slots(Timestamp unused_since);

  /// Erases all state. Nothing may be leased.
  Result<void> clean_up();

  /// Saves and closes all stores and unlocks the state directory: now, or else when the last lease ends.
  void close();

 private:
  struct Entry {
    Entry(TaskId task, LocalStorage* storage) : state(task, storage) {}

    TaskState state;
    bool leased = false;
    bool erased = false;
    client::Time unused_since = client::never;
    /// So that a full disk does not flood the log.
    bool failure_logged = false;
  };

  Entry& entry_of(TaskId task);
  StateLease lease(Entry& entry);
  void release(Entry& entry);
  void with_storage(const std::function<void(LocalStorage&)>& work);
  void finish_closing(std::unique_lock<std::mutex>& lock);
  bool attempt(Entry& entry, const char* action, const std::function<void()>& work) const;

  client::Logger log_;
  ChangelogHistory history_;
  client::Time next_history_save_{};
  mutable std::mutex mutex_;
  std::unique_ptr<LocalStorage> storage_;
  /// An entry outlasts its task's state, so that it can be used outside the lock.
  std::map<TaskId, Entry> entries_;
  std::int64_t leases_ = 0;
  /// The calls of `clean_up` that are under way. Meanwhile nothing is leased, and so no entry is added.
  int cleaners_ = 0;
  bool closing_ = false;
};

}  // namespace weir::streams
