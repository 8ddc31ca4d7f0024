#include "streams/src/state/task_state.hpp"

#include <algorithm>
#include <utility>

#include "streams/src/state/buffered_backing.hpp"
#include "streams/src/storage/custom_engine.hpp"
#include "streams/src/topology/plan.hpp"

namespace weir::streams {
namespace {

constexpr client::Millis maintenance_interval{250};

}  // namespace

void TaskState::open(std::span<const PlannedStore> stores) {
  for (const DormantStore& dormant : dormant_) {
    const bool wanted = std::ranges::any_of(stores, [&](const PlannedStore& store) {
      return store.spec.name == dormant.name && is_in_state_directory(store.spec.storage);
    });
    if (!wanted && !dormant.is_damaged()) dormant.erase();
  }
  std::map<std::string, std::shared_ptr<CommittedStore>> opened;
  for (const PlannedStore& store : stores) {
    const auto known = stores_.find(store.spec.name);
    const bool usable = known != stores_.end() && known->second->is_usable();
    // A damaged log deletes its folder as it closes, and the new one has the same.
    if (known != stores_.end() && !usable) known->second->close();
    opened[store.spec.name] = usable ? known->second : open_store(store.spec);
  }
  // Declared before the lock, since the last user of a damaged database deletes its files.
  std::vector<DormantStore> woken;
  {
    const std::lock_guard lock(mutex_);
    woken.swap(dormant_);
    opened.swap(stores_);
  }
  for (const auto& [name, previous] : opened) {
    if (const auto kept = stores_.find(name); kept == stores_.end() || kept->second != previous) previous->close();
  }
}

std::shared_ptr<CommittedStore> TaskState::open_store(const detail::StoreSpec& spec) {
  if (storage_ != nullptr) return storage_->open_store(task_, spec);
  CommittedStore::Parts parts{spec.name, spec.layout, spec.check_restored};
  parts.keeps_headers = spec.keeps_headers;
  if (spec.storage.kind() == Storage::Kind::custom) {
    parts.backing = make_buffered_backing(open_custom_engine(spec.storage, {spec.name, task_}), nullptr);
  }
  return std::make_shared<CommittedStore>(std::move(parts));
}

void TaskState::maintain(client::Time now) {
  if (now < next_maintenance_) return;
  next_maintenance_ = client::after(now, maintenance_interval);
  for (const auto& [name, store] : stores_) {
    if (!store->is_closed()) store->maintain(now);
  }
}

std::map<std::string, LocalCopy> TaskState::copies() const {
  std::map<std::string, LocalCopy> found;
  for (const DormantStore& dormant : dormant_) {
    // A store that was moving is in two places.
    if (LocalCopy& copy = found[dormant.name]; dormant.copy.offset >= copy.offset) copy = dormant.copy;
  }
  for (const auto& [name, store] : stores_) found[name] = {store->identity(), store->changelog_offset()};
  return found;
}

void TaskState::save() {
  for (const auto& [name, store] : stores_) {
    if (store->is_usable()) store->save();
  }
}

void TaskState::erase() {
  for (const DormantStore& dormant : dormant_) {
    if (!dormant.is_damaged()) dormant.erase();
  }
  for (const auto& [name, store] : stores_) {
    if (store->is_usable()) store->reset();
  }
  close();
  if (storage_ != nullptr) storage_->delete_files(task_);
}

void TaskState::close() {
  std::unique_lock lock(mutex_);
  const auto stores = std::exchange(stores_, {});
  const auto dormant = std::exchange(dormant_, {});
  lock.unlock();
  // A query may keep a store alive, but not its files.
  for (const auto& [name, store] : stores) store->close();
}

std::shared_ptr<const CommittedStore> TaskState::find(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = stores_.find(name);
  return found == stores_.end() ? nullptr : found->second;
}

std::optional<std::int64_t> TaskState::offset_sum() const {
  std::optional<std::int64_t> sum;
  const std::lock_guard lock(mutex_);
  for (const DormantStore& dormant : dormant_) {
    if (!dormant.is_damaged()) sum = sum.value_or(0) + dormant.copy.offset;
  }
  for (const auto& [name, store] : stores_) {
    if (store->is_usable()) sum = sum.value_or(0) + store->changelog_offset();
  }
  return sum;
}

}  // namespace weir::streams
