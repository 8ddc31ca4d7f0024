#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "streams/src/storage/log/log.hpp"
#include "streams/src/storage/log/log_notes.hpp"
#include "streams/src/storage/write.hpp"

namespace weir::streams {

/// A map from bytes to bytes without an order: a hash index over a log. A write appends a record and points the index
/// at it. Cleaning moves the oldest records that are still live to the end, which keeps the log near twice their size.
///
/// It belongs to one thread. Others may use the const functions while that one changes nothing. Failures are thrown.
class LogTable {
 public:
  /// With `has_shelves`, the first eight bytes of a key say when it expires.
  LogTable(std::filesystem::path folder, std::shared_ptr<LogSpace> space, bool has_shelves);

  /// Takes up the last save, and gives its checkpoint. Up to `memory` bytes of the log stay in memory. Call it first.
  std::optional<std::string> load(std::size_t memory);
  /// Only the checkpoint, for a table that is not loaded.
  static std::optional<std::string> checkpoint_of(Log& log);

  /// It lies in the log or in `buffer`, and lasts until either changes.
  std::optional<detail::StoredEntry> get(std::string_view key, std::string& buffer) const;
  /// Announces a `get()` of the first `prefetch_group` of them.
  void prefetch(std::span<const std::string_view> keys) const;
  /// Gives the live entries of the next stretch of the log, and moves `from` past it. They lie in `stretch`.
  std::vector<Write> read_live(Address& from, Log::Stretch& stretch) const;

  /// `new_or_gone`, unless it is null, gets the writes that have added or removed a key, without their values.
  void apply(std::span<const Write> writes, std::vector<Write>* new_or_gone);
  /// Drops the shelves whose keys are all below this one.
  void expire(std::string_view first_live_key);
  /// Goes over about that many bytes at most.
  void clean(std::size_t bytes);
  /// Has all so far saved in the background, with this checkpoint.
  void save(std::string_view checkpoint);
  /// See `LogFiles::clear()`.
  void clear();

  std::size_t size() const;
  std::uint64_t live_bytes() const;
  std::size_t index_bytes() const;
  Log& log() { return log_; }
  const Log& log() const { return log_; }

 private:
  /// A key's place in the index. There is no shelf if none has been made for it.
  template <class S>
  struct Lookup {
    S* shelf = nullptr;
    std::uint64_t hash = 0;
  };

  std::uint64_t shelf_number_of(std::string_view key) const;
  Lookup<Shelf> look_up(std::string_view key);
  Lookup<const Shelf> look_up(std::string_view key) const;
  /// One for each record, with its slots on their way into the processor's cache.
  template <class Table>
  static auto look_up_all(Table& table, const Log::Stretch& stretch);
  std::optional<detail::StoredEntry> find(Lookup<const Shelf> lookup, std::string_view key, std::string& buffer) const;
  bool put(const Write& write, Lookup<Shelf> lookup);
  Address load_index_copies();
  void replay(const Log::Stretch& stretch);
  void copy_index();

  Log log_;
  bool has_shelves_;
  /// Random, so that nobody can choose keys that collide.
  std::uint64_t hash_seed_;
  Shelves shelves_;
  std::array<Address, HashIndex::shard_count> index_copies_{};
  std::string buffer_;
};

}  // namespace weir::streams
