#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "streams/src/storage/log/hash_index.hpp"

namespace weir::streams {

/// The keys that expire together, which in a key-value store are all.
struct Shelf {
  /// Any earlier record with its keys belongs to a shelf that has expired.
  Address born = 0;
  /// Of the records that the index leads to.
  std::uint64_t live_bytes = 0;
  HashIndex index{};
};

/// By the number that their keys begin with.
using Shelves = std::map<std::uint64_t, Shelf>;

/// What a table's seal says.
struct TableNote {
  struct ShelfNote {
    Address born = 0;
    std::uint64_t live_bytes = 0;
    std::uint64_t keys = 0;
  };

  std::uint64_t hash_seed = 0;
  Address begin = 0;
  /// Where each shard of the index was last copied into the log. One that is not after `begin` stands for none.
  std::array<Address, HashIndex::shard_count> index_copies{};
  std::map<std::uint64_t, ShelfNote> shelves{};
  /// The store's own.
  std::string checkpoint{};
};

std::string encode(const TableNote& note);
/// Empty if the bytes are damaged.
std::optional<TableNote> decode_table_note(std::string_view bytes);

/// One shard of each shelf's index.
std::string encode_index_copy(const Shelves& shelves, std::size_t shard);
/// Fills that shard of the shelves that the copy knows. Returns false if the bytes are damaged.
bool load_index_copy(std::string_view bytes, Shelves& shelves, std::size_t shard);

}  // namespace weir::streams
