#include "streams/src/task/global/global_stores.hpp"

#include <algorithm>

namespace weir::streams {

GlobalStores::GlobalStores(const Plan& plan) : loaded_(plan.globals.empty()) {
  for (const GlobalGroup& group : plan.globals) {
    const detail::StoreSpec& spec = group.subtopology.stores.front().spec;
    stores_[spec.name].spec = &spec;
  }
}

void GlobalStores::publish(const StateLease& state, const StateRegistry& registry) {
  const std::lock_guard lock(mutex_);
  for (auto& [name, store] : stores_) store.bytes = registry.find(StateRegistry::global_task, name);
  lease_ = state;
  loaded_ = true;
  published_.notify();
}

void GlobalStores::withdraw() {
  const std::lock_guard lock(mutex_);
  loaded_ = false;
}

bool GlobalStores::are_damaged() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(stores_,
                             [](const auto& entry) { return entry.second.bytes && entry.second.bytes->is_damaged(); });
}

bool GlobalStores::are_loaded() const {
  const std::lock_guard lock(mutex_);
  return loaded_;
}

bool GlobalStores::await_loaded(const std::stop_token& stop) const {
  std::unique_lock lock(mutex_);
  return published_.wait(lock, client::never, stop, [this] { return loaded_; });
}

std::shared_ptr<const void> GlobalStores::keep_open() const {
  const std::lock_guard lock(mutex_);
  return lease_.lock();
}

}  // namespace weir::streams
