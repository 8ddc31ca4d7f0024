#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include <weir/streams/serde.hpp>
#include <weir/streams/storage.hpp>

namespace weir::streams {

/// Describes a store. For a window or session store, `K` is the key without its window.
template <class K, class V>
struct Materialized {
  /// Part of the changelog topic's name, so renaming a store loses its state. The DSL makes one up if it is empty.
  std::string name{};
  AnySerde<K> key_serde{};
  AnySerde<V> value_serde{};
  Storage storage = Storage::on_disk();
  /// Whether writes wait in the cache, so that the changelog and a table's readers get only a key's latest value.
  bool caching = true;
  /// Without a changelog, the store starts empty whenever its task starts.
  bool logging = true;
  /// Added to the configs of the changelog topic when it is created.
  std::map<std::string, std::string> changelog_configs{};
  /// How long a window or session store keeps an entry, counted from the window's start or the session's end to the
  /// highest such time in the store. If it is empty, the DSL keeps a window until it closes.
  std::optional<std::chrono::milliseconds> retention{};
};

}  // namespace weir::streams
