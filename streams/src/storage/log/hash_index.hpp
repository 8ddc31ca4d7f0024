#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "protocol/src/prefetch.hpp"
#include "streams/src/storage/log/log_record.hpp"

namespace weir::streams {

/// The places of a log's live records, by the hashes of their keys. It has no keys, and takes 9 to 12 bytes for each.
///
/// A slot is 32 bits of the hash and then the place. Slots are kept sorted, each at or just after the position that its
/// hash suggests. So a search ends at the first larger slot, found or not, and growing needs no key. The index is split
/// into shards that grow one at a time, so that it never needs its memory twice.
class HashIndex {
 public:
  using Slot = std::uint64_t;
  static constexpr std::size_t shard_count = 16;

  static std::size_t shard_of(std::uint64_t hash) { return hash >> 60; }

  /// Offers `is_wanted` the places that may be this hash's, until it takes one.
  bool find(std::uint64_t hash, const auto& is_wanted) const {
    const Shard& shard = shards_[shard_of(hash)];
    if (shard.count == 0) return false;
    const Slot lowest = slot_of(hash, 0);
    for (const Slot* slot = shard.seek(lowest); *slot >> 32 == lowest >> 32; ++slot) {
      if (is_wanted(static_cast<Place>(*slot))) return true;
    }
    return false;
  }
  bool contains(std::uint64_t hash, Place place) const {
    return find(hash, [place](Place found) { return found == place; });
  }
  void prefetch(std::uint64_t hash) const {
    const Shard& shard = shards_[shard_of(hash)];
    const Slot* const slot = shard.slots.data() + shard.home_of(slot_of(hash, 0));
    protocol::prefetch(slot);
    if (shard.count > 0) protocol::prefetch(slot + 5);
  }

  void insert(std::uint64_t hash, Place place);
  /// Both return false if there is no such place.
  bool move(std::uint64_t hash, Place from, Place to);
  bool erase(std::uint64_t hash, Place place);

  std::size_t size() const;
  std::size_t bytes() const;

  std::vector<Slot> slots_of(std::size_t shard) const;
  /// Replaces a shard's. Returns false if `slots_of()` cannot have given them.
  bool assign(std::size_t shard, std::span<const Slot> slots);

 private:
  static constexpr Slot vacant = std::numeric_limits<Slot>::max();

  struct Shard {
    /// Empty, or longer than `positions` and ending with a vacant one.
    std::vector<Slot> slots;
    std::size_t positions = 0;
    std::size_t count = 0;

    std::size_t home_of(Slot slot) const { return (slot >> 32) * positions >> 32; }
    /// The first slot whose hash is not below this one's, which may be vacant.
    const Slot* seek(Slot wanted) const {
      const Slot* slot = slots.data() + home_of(wanted);
      while (*slot >> 32 < wanted >> 32) ++slot;
      return slot;
    }
    /// Null if it is not there.
    Slot* exactly(Slot wanted);
    void rebuild(std::span<const Slot> sorted, std::size_t room);
  };

  static Slot slot_of(std::uint64_t hash, Place place) {
    const Slot tag = static_cast<std::uint32_t>(hash);
    return (tag == vacant >> 32 ? 0 : tag << 32) | place;
  }

  std::array<Shard, shard_count> shards_;
};

}  // namespace weir::streams
