#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include <weir/streams/detail/store/byte_store.hpp>

#include "streams/src/storage/arena.hpp"
#include "streams/src/storage/by_key.hpp"

namespace weir::streams {

/// The latest write to each key, deletes included, in no order. An `Overlay` adds the order for those who scan.
class WriteBuffer {
 public:
  /// Its key follows it in memory. Both stay in place until `clear()` or `compact()`.
  struct Entry {
    Timestamp timestamp = no_timestamp;
    char* value_bytes = nullptr;
    /// What the first write has replaced in the layers below.
    detail::Origin replaces{};
    std::uint32_t key_size = 0;
    std::uint32_t value_size = 0;
    std::uint32_t value_capacity = 0;
    bool deleted = false;
    bool unsaved = false;

    std::string_view key() const { return {reinterpret_cast<const char*>(this + 1), key_size}; }
    NullableBytes value() const { return deleted ? NullableBytes() : std::string_view(value_bytes, value_size); }
  };

  const Entry* find(std::string_view key) const {
    const auto found = index_.find(key);
    return found == index_.end() ? nullptr : *found;
  }
  /// Announces a `find()` or `put()` of each, so that a loop need not wait for each cache miss in turn.
  void prefetch(std::span<const std::string_view> keys) const;

  /// A null value deletes.
  void put(std::string_view key, NullableBytes value, Timestamp timestamp, detail::Origin replaces = {});

  /// The entries that were put since `mark_saved()`, each once.
  std::span<const Entry* const> unsaved() const { return {unsaved_.data(), unsaved_.size()}; }
  std::vector<const Entry*> unsaved_in_key_order() const;
  void mark_saved();

  /// Lists an entry when it is made and whenever it is deleted or comes back. It only grows within a generation.
  std::span<const Entry* const> history() const { return {history_.data(), history_.size()}; }
  /// Changes when entries move or go.
  std::uint64_t generation() const { return generation_; }

  /// Keeps enough memory for as many writes again.
  void clear();
  /// Drops saved deletes and all keys below `first_kept`, and frees the memory that nothing needs.
  void compact(std::string_view first_kept = {});
  /// Drops everything and frees all memory.
  void release();

  bool empty() const { return index_.empty(); }
  /// Roughly the memory in use.
  std::size_t bytes() const;
  /// Whether `compact()` would free enough to pay for itself.
  bool is_mostly_garbage() const;

 private:
  Entry& write(std::string_view key, NullableBytes value, Timestamp timestamp);
  Entry* make_entry(std::string_view key, std::size_t value_size);
  void replace_with(WriteBuffer other);

  Arena arena_;
  absl::flat_hash_set<Entry*, ByKey, ByKey> index_;
  std::vector<Entry*> unsaved_;
  std::vector<Entry*> history_;
  /// What `bytes()` would be with only the live entries, tightly packed.
  std::size_t live_bytes_ = 0;
  std::uint64_t generation_ = 0;
};

}  // namespace weir::streams
