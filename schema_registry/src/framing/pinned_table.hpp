#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weir::schema_registry {

/// A map that only grows, so that a reader takes no lock and writes nothing. Any number of threads may call `find`,
/// beside one at a time that calls the rest. A value never moves.
template <class Value, class Hash>
class PinnedTable {
 public:
  PinnedTable() : current_(&generations_.emplace_back(initial_slots)) {}

  /// Null if there is none.
  Value* find(std::string_view key) const {
    const Slots& slots = *current_.load(std::memory_order_acquire);
    for (std::size_t at = Hash()(key);; ++at) {
      Entry* const entry = slots[at & (slots.size() - 1)].load(std::memory_order_acquire);
      if (entry == nullptr) return nullptr;
      if (entry->key == key) return &entry->value;
    }
  }

  /// Requires that the key is new.
  template <class... Arguments>
  Value& add(std::string_view key, Arguments&&... arguments) {
    Entry& added = entries_.emplace_back(key, std::forward<Arguments>(arguments)...);
    if (entries_.size() * 2 <= generations_.back().size()) {
      place(added, generations_.back());
    } else {
      Slots& larger = generations_.emplace_back(generations_.back().size() * 2);
      for (Entry& entry : entries_) place(entry, larger);
      current_.store(&larger, std::memory_order_release);
    }
    return added.value;
  }

  std::size_t size() const { return entries_.size(); }

 private:
  static constexpr std::size_t initial_slots = 16;

  struct Entry {
    template <class... Arguments>
    explicit Entry(std::string_view name, Arguments&&... arguments)
        : key(name), value(std::forward<Arguments>(arguments)...) {}

    std::string key;
    Value value;
  };
  using Slots = std::vector<std::atomic<Entry*>>;

  static void place(Entry& entry, Slots& slots) {
    std::size_t at = Hash()(entry.key);
    while (slots[at & (slots.size() - 1)].load(std::memory_order_relaxed) != nullptr) ++at;
    slots[at & (slots.size() - 1)].store(&entry, std::memory_order_release);
  }

  std::deque<Entry> entries_;
  /// The earlier ones stay, since a reader may still be in one. Together they are smaller than the last.
  std::deque<Slots> generations_;
  std::atomic<const Slots*> current_;
};

}  // namespace weir::schema_registry
