#include "streams/src/query/served_state.hpp"

#include <utility>

#include "client/src/host/host.hpp"

namespace weir::streams {

void ServedState::serve(Stores stores) {
  const std::lock_guard lock(lock_);
  stores_ = std::move(stores);
}

void ServedState::prepare_to_scan(const std::string& store) const {
  while (true) {
    const std::shared_lock lock(lock_);
    const auto found = stores_.find(store);
    if (found == stores_.end() || found->second->prepare_to_scan()) return;
  }
}

bool ServedState::read(const std::string& store, const Reader& reader) const {
  const std::shared_lock lock(lock_);
  const auto found = stores_.find(store);
  if (found == stores_.end() || client::host().now() >= deadline_.load()) return false;
  const CommittedStore& committed = *found->second;
  committed.read([&](const detail::ByteReader& bytes) { reader(bytes, committed.times()); }).value();
  return true;
}

}  // namespace weir::streams
