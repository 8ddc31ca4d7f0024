#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <weir/client_config.hpp>

namespace weir::client {

/// The `T` that a live client of the same application has for the same `settings`, or else the one that `make` gives.
/// A streams application opens clients while it runs. This way they have the certificates and tickets of the others,
/// also while a file is being replaced or a KDC is down. Thread-safe.
template <class T>
Result<std::shared_ptr<T>> shared_within(const ClientConfig& config, std::vector<std::string> settings,
                                         const auto& make) {
  // The clients of an application have one identity.
  if (!config.cluster_identity) return make();
  using Lookup = std::pair<const void*, std::vector<std::string>>;
  struct Entry {
    std::weak_ptr<const void> application;
    std::weak_ptr<T> shared;
  };
  struct Registry {
    std::mutex mutex;
    std::map<Lookup, Entry> entries;
  };
  // Never destroyed, since a thread may still open a client at exit.
  static Registry& registry = *new Registry;

  Lookup key{config.cluster_identity.get(), std::move(settings)};
  {
    const std::scoped_lock lock(registry.mutex);
    std::erase_if(registry.entries,
                  [](const auto& each) { return each.second.application.expired() || each.second.shared.expired(); });
    if (const auto found = registry.entries.find(key); found != registry.entries.end()) {
      if (auto shared = found->second.shared.lock()) return shared;
    }
  }
  Result<std::shared_ptr<T>> made = make();
  const std::scoped_lock lock(registry.mutex);
  if (made) registry.entries[std::move(key)] = {config.cluster_identity, *made};
  return made;
}

}  // namespace weir::client
