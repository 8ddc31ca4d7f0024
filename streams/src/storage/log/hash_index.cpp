#include "streams/src/storage/log/hash_index.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace weir::streams {
namespace {

/// For the slots that are pushed past the last position.
constexpr std::size_t spare_slots = 8;

bool is_crowded(std::size_t count, std::size_t positions) { return 20 * count >= 17 * positions; }

/// A small index grows in large steps, which cost time, and a large one in small steps, which cost less memory.
std::size_t positions_for(std::size_t count) { return count < 4'096 ? 2 * count + 4 : count + count * 8 / 17; }

}  // namespace

void HashIndex::insert(std::uint64_t hash, Place place) {
  Shard& shard = shards_[shard_of(hash)];
  if (is_crowded(shard.count, shard.positions)) shard.rebuild(shard.slots, shard.count);
  Slot carried = slot_of(hash, place);
  auto position = static_cast<std::size_t>(shard.seek(carried) - shard.slots.data());
  while (carried != vacant) std::swap(carried, shard.slots[position++]);
  if (position == shard.slots.size()) {
    shard.slots.reserve(position + spare_slots);
    shard.slots.resize(position + spare_slots, vacant);
  }
  ++shard.count;
}

bool HashIndex::move(std::uint64_t hash, Place from, Place to) {
  Slot* const slot = shards_[shard_of(hash)].exactly(slot_of(hash, from));
  if (slot != nullptr) *slot = slot_of(hash, to);
  return slot != nullptr;
}

bool HashIndex::erase(std::uint64_t hash, Place place) {
  Shard& shard = shards_[shard_of(hash)];
  Slot* slot = shard.exactly(slot_of(hash, place));
  if (slot == nullptr) return false;
  for (; slot[1] != vacant && shard.slots.data() + shard.home_of(slot[1]) <= slot; ++slot) slot[0] = slot[1];
  *slot = vacant;
  if (2 * positions_for(--shard.count) < shard.positions) shard.rebuild(shard.slots, shard.count);
  return true;
}

std::size_t HashIndex::size() const {
  std::size_t count = 0;
  for (const Shard& shard : shards_) count += shard.count;
  return count;
}

std::size_t HashIndex::bytes() const {
  std::size_t count = 0;
  for (const Shard& shard : shards_) count += shard.slots.capacity();
  return count * sizeof(Slot);
}

std::vector<HashIndex::Slot> HashIndex::slots_of(std::size_t shard) const {
  std::vector<Slot> taken;
  taken.reserve(shards_[shard].count);
  std::ranges::remove_copy(shards_[shard].slots, std::back_inserter(taken), vacant);
  return taken;
}

bool HashIndex::assign(std::size_t shard, std::span<const Slot> slots) {
  const auto hash_in = [](Slot slot) { return slot >> 32; };
  if (!std::ranges::is_sorted(slots, {}, hash_in)) return false;
  if (!slots.empty() && hash_in(slots.back()) == hash_in(vacant)) return false;
  shards_[shard].rebuild(slots, slots.size());
  return true;
}

HashIndex::Slot* HashIndex::Shard::exactly(Slot wanted) {
  if (count == 0) return nullptr;
  for (Slot* slot = slots.data() + (seek(wanted) - slots.data()); *slot >> 32 == wanted >> 32; ++slot) {
    if (*slot == wanted) return slot;
  }
  return nullptr;
}

void HashIndex::Shard::rebuild(std::span<const Slot> sorted, std::size_t room) {
  Shard built{.slots = {}, .positions = positions_for(room), .count = room};
  built.slots.assign(built.positions + spare_slots, vacant);
  std::size_t next = 0;
  for (const Slot slot : sorted) {
    if (slot == vacant) continue;
    next = std::max(next, built.home_of(slot));
    built.slots[next++] = slot;
    if (next == built.slots.size()) built.slots.push_back(vacant);
  }
  built.slots.shrink_to_fit();
  *this = std::move(built);
}

}  // namespace weir::streams
