#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <weir/detail/process_local.hpp>

#include "client/src/host/host.hpp"

namespace weir::logins {

/// The object that somebody in this process still holds for an equal key, or else `fresh`. Thread-safe.
template <class Key, class T>
std::shared_ptr<T> shared_for(const Key& key, std::shared_ptr<T> fresh) {
  struct Entry {
    Key key;
    std::weak_ptr<T> object;
    /// A simulation's processes share nothing, and neither does a child of `fork()` with its parent.
    const client::Host* host = &client::host();
    detail::Birthplace birthplace{};
  };
  struct Table {
    std::mutex mutex;
    std::vector<Entry> entries;
  };
  // Never destroyed, as a client may be opened while the program exits.
  static Table& table = *new Table;

  const std::scoped_lock lock(table.mutex);
  std::erase_if(table.entries, [](const Entry& it) { return it.object.expired() || it.birthplace.is_inherited(); });
  for (const Entry& entry : table.entries) {
    if (entry.host != &client::host() || entry.key != key) continue;
    if (auto held = entry.object.lock()) return held;
  }
  table.entries.push_back({key, fresh});
  return fresh;
}

}  // namespace weir::logins
