#include "streams/src/state/state_registry.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include <absl/cleanup/cleanup.h>

#include "streams/src/base/failure.hpp"

namespace weir::streams {
namespace {

constexpr client::Millis history_save_interval{30'000};

}  // namespace

StateRegistry::StateRegistry(std::unique_ptr<LocalStorage> storage, client::Logger log)
    : log_(std::move(log)), storage_(std::move(storage)) {
  if (!storage_) return;
  storage_->load_history(history_);
  for (DormantStore& store : storage_->take_dormant_stores()) {
    TaskState& state = entry_of(store.task).state;
    state.dormant_.push_back(std::move(store));
  }
  for (const TaskId task : storage_->tasks_with_files()) entry_of(task);
}

StateLease StateRegistry::try_lease(TaskId task) {
  const std::lock_guard lock(mutex_);
  if (closing_ || cleaners_ > 0) return nullptr;
  Entry& entry = entry_of(task);
  if (entry.leased) return nullptr;
  entry.unused_since = client::never;
  entry.erased = entry.failure_logged = false;
  return lease(entry);
}

std::shared_ptr<const CommittedStore> StateRegistry::find(TaskId task, const std::string& store) const {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(task);
  return entry == entries_.end() ? nullptr : entry->second.state.find(store);
}

std::map<TaskId, std::int64_t> StateRegistry::offset_sums() const {
  std::map<TaskId, std::int64_t> sums;
  const std::lock_guard lock(mutex_);
  for (const auto& [task, entry] : entries_) {
    if (const auto sum = entry.state.offset_sum(); sum && task != global_task) sums[task] = *sum;
  }
  return sums;
}

std::int64_t StateRegistry::damage_count() const {
  const std::lock_guard lock(mutex_);
  return storage_ ? storage_->damage_count() : 0;
}

void StateRegistry::remove_unused(client::Time now, client::Millis delay, const MayErase& may_erase) {
  std::unique_lock lock(mutex_);
  for (auto& [task, entry] : entries_) {
    if (closing_ || cleaners_ > 0) return;
    if (entry.leased || entry.erased) continue;
    entry.unused_since = std::min(entry.unused_since, now);
    bool expired = now >= client::after(entry.unused_since, delay);
    StateLease state = lease(entry);
    lock.unlock();
    if (expired && may_erase && !may_erase(task, *state)) {
      expired = false;
      entry.unused_since = now;
    }
    if (!expired) {
      attempt(entry, "save", [&] { state->maintain(now); });
    } else if (const bool had_stores = state->offset_sum().has_value();
               attempt(entry, "erase", [&] { state->erase(); })) {
      if (had_stores) log_.info("the state of task {} is erased, since the task has moved away", to_string(task));
      entry.erased = true;
    }
    state.reset();
    lock.lock();
  }
}

std::string StateRegistry::directory() const {
  const std::lock_guard lock(mutex_);
  return storage_ ? storage_->path().string() : "";
}

void StateRegistry::keep_directory(client::Time now) {
  with_storage([&](LocalStorage& storage) {
    storage.keep_directory();
    if (now < next_history_save_ && !history_.has_urgent_news()) return;
    next_history_save_ = client::after(now, history_save_interval);
    storage.save_history(history_);
  });
}

void StateRegistry::clean_abandoned_slots(Timestamp unused_since) {
  with_storage([&](const LocalStorage& storage) { storage.clean_abandoned_slots(unused_since); });
}

// Counts as a lease, which keeps the storage open while the lock is free.
void StateRegistry::with_storage(const std::function<void(LocalStorage&)>& work) {
  std::unique_lock lock(mutex_);
  if (closing_ || !storage_) return;
  LocalStorage& storage = *storage_;
  ++leases_;
  lock.unlock();
  const absl::Cleanup end_lease = [&] {
    lock.lock();
    if (--leases_ == 0 && closing_) finish_closing(lock);
  };
  work(storage);
}

// Closing a store may wait for a thread, so this too counts as a lease and frees the lock.
Result<void> StateRegistry::clean_up() {
  std::unique_lock lock(mutex_);
  if (closing_) return {};
  ++cleaners_;
  ++leases_;
  lock.unlock();
  const absl::Cleanup end_lease = [&] {
    lock.lock();
    --cleaners_;
    if (--leases_ == 0 && closing_) finish_closing(lock);
  };
  for (auto& [task, entry] : entries_) entry.state.close();
  if (!storage_) return {};
  return storage_->delete_everything();
}

void StateRegistry::close() {
  std::unique_lock lock(mutex_);
  if (!std::exchange(closing_, true) && leases_ == 0) finish_closing(lock);
}

StateRegistry::Entry& StateRegistry::entry_of(TaskId task) {
  return entries_.try_emplace(task, task, storage_.get()).first->second;
}

StateLease StateRegistry::lease(Entry& entry) {
  entry.leased = true;
  ++leases_;
  return {&entry.state, [this, &entry](TaskState*) { release(entry); }};
}

void StateRegistry::release(Entry& entry) {
  std::unique_lock lock(mutex_);
  entry.leased = false;
  if (--leases_ == 0 && closing_) finish_closing(lock);
}

void StateRegistry::finish_closing(std::unique_lock<std::mutex>& lock) {
  const auto storage = std::move(storage_);
  // Nothing adds an entry or takes a lease from here on.
  lock.unlock();
  for (auto& [task, entry] : entries_) {
    TaskState& state = entry.state;
    // A failure loses nothing: the next start restores more.
    attempt(entry, "save", [&] { state.save(); });
    state.close();
  }
  if (storage) storage->save_history(history_);
}

bool StateRegistry::attempt(Entry& entry, const char* action, const std::function<void()>& work) const {
  try {
    work();
    return true;
  } catch (...) {
    if (const Error error = current_error(); is_state_damage(error)) {
      entry.state.close();
    } else if (!std::exchange(entry.failure_logged, true)) {
      log_.warn("cannot {} the state of task {}: {}", action, to_string(entry.state.task_), error.message());
    }
    return false;
  }
}

}  // namespace weir::streams
