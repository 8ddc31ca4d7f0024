#include "streams/src/storage/log/log_notes.hpp"

#include <algorithm>
#include <vector>

#include "protocol/src/big_endian.hpp"

// All numbers are big-endian and take eight bytes.
//
//   A seal          hash seed, beginning, 16 addresses of index copies, the count of shelves, for each its number,
//                   birth, live bytes and keys, and then the checkpoint
//   An index copy   for each shelf its number, birth and count of slots, and the slots

namespace weir::streams {
namespace {

void append_word(std::string& bytes, std::uint64_t word) {
  char encoded[sizeof word];
  protocol::store_big_endian(encoded, word);
  bytes.append(encoded, sizeof word);
}

bool take_word(std::string_view& bytes, std::uint64_t& word) {
  if (bytes.size() < sizeof word) return false;
  word = protocol::load_big_endian<std::uint64_t>(bytes.data());
  bytes.remove_prefix(sizeof word);
  return true;
}

}  // namespace

std::string encode(const TableNote& note) {
  std::string bytes;
  append_word(bytes, note.hash_seed);
  append_word(bytes, note.begin);
  for (const Address copy : note.index_copies) append_word(bytes, copy);
  append_word(bytes, note.shelves.size());
  for (const auto& [number, shelf] : note.shelves) {
    for (const std::uint64_t word : {number, shelf.born, shelf.live_bytes, shelf.keys}) append_word(bytes, word);
  }
  return bytes + note.checkpoint;
}

std::optional<TableNote> decode_table_note(std::string_view bytes) {
  const auto take = [&](std::uint64_t& word) { return take_word(bytes, word); };
  TableNote note;
  std::uint64_t count = 0;
  if (!take(note.hash_seed) || !take(note.begin) || !std::ranges::all_of(note.index_copies, take) || !take(count)) {
    return std::nullopt;
  }
  for (std::uint64_t number = 0; count > 0; --count) {
    TableNote::ShelfNote shelf;
    if (!take(number) || !take(shelf.born) || !take(shelf.live_bytes) || !take(shelf.keys)) return std::nullopt;
    note.shelves[number] = shelf;
  }
  note.checkpoint = bytes;
  return note;
}

std::string encode_index_copy(const Shelves& shelves, std::size_t shard) {
  std::string bytes;
  for (const auto& [number, shelf] : shelves) {
    const auto slots = shelf.index.slots_of(shard);
    for (const std::uint64_t word : {number, shelf.born, std::uint64_t{slots.size()}}) append_word(bytes, word);
    for (const HashIndex::Slot slot : slots) append_word(bytes, slot);
  }
  return bytes;
}

bool load_index_copy(std::string_view bytes, Shelves& shelves, std::size_t shard) {
  const auto take = [&](std::uint64_t& word) { return take_word(bytes, word); };
  while (!bytes.empty()) {
    std::uint64_t number = 0;
    Address born = 0;
    std::uint64_t count = 0;
    if (!take(number) || !take(born) || !take(count) || count > bytes.size() / sizeof(HashIndex::Slot)) return false;
    std::vector<HashIndex::Slot> slots(count);
    std::ranges::for_each(slots, take);
    const auto shelf = shelves.find(number);
    if (shelf != shelves.end() && shelf->second.born == born && !shelf->second.index.assign(shard, slots)) return false;
  }
  return true;
}

}  // namespace weir::streams
