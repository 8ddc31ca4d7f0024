#include "streams/src/group/stored/partitioning.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include <fmt/core.h>

#include "producer/src/base/partitioner.hpp"
#include "streams/src/group/stored/rewritten_key.hpp"

namespace weir::streams {
namespace {

struct KnownHash {
  Partitioner partitioner = Partitioner::murmur2;
  /// A sink leaves the window of a key out of its hash.
  std::size_t window_bytes = 0;
};

constexpr std::array<KnownHash, 5> known_hashes{{{Partitioner::murmur2, 0},
                                                 {Partitioner::murmur2, 8},
                                                 {Partitioner::murmur2, 16},
                                                 {Partitioner::consistent, 0},
                                                 {Partitioner::fnv1a, 0}}};
/// A sample fits a hash that did not place it about once in a million times.
constexpr double convincing_bits = 20;

struct Tally {
  std::size_t keys = 0;
  std::size_t misplaced = 0;

  /// A few strays say nothing about a topic's producers.
  bool is_mismatch() const { return misplaced > 0 && misplaced * 10 >= keys; }
};

Tally tally_by_hash(const KeySample& side, const KnownHash& hash, std::int32_t partitions) {
  Tally tally{.keys = side.keys.size()};
  for (const auto& [key, places] : side.keys) {
    const std::string_view hashed =
        std::string_view(key).substr(0, key.size() - std::min(hash.window_bytes, key.size()));
    const std::uint32_t number = producer::hash_key(hash.partitioner, hashed).value_or(0);
    if (!places.contains(static_cast<std::int32_t>(number % static_cast<std::uint32_t>(partitions)))) ++tally.misplaced;
  }
  return tally;
}

bool is_placed_by(const KeySample& side, const KnownHash& hash, std::int32_t partitions) {
  if (side.is_hashed_by_streams) return hash.partitioner == Partitioner::murmur2;
  // A key that is in several partitions fits any hash, and one that is all window leaves nothing to hash.
  const auto is_telling = [&](const auto& entry) {
    return entry.second.size() == 1 && entry.first.size() > hash.window_bytes;
  };
  // The windows of one key are one piece of evidence.
  std::set<std::string_view> telling;
  for (const auto& entry : side.keys) {
    if (is_telling(entry))
      telling.insert(std::string_view(entry.first).substr(0, entry.first.size() - hash.window_bytes));
  }
  return static_cast<double>(telling.size()) * std::log2(partitions) >= convincing_bits &&
         tally_by_hash(side, hash, partitions).misplaced == 0;
}

/// Empty unless a well-known hash has placed the keys of `other`.
std::optional<Tally> tally_by_hash_of(const KeySample& side, const KeySample& other, std::int32_t partitions) {
  std::optional<Tally> best;
  for (const KnownHash& hash : known_hashes) {
    if (!is_placed_by(other, hash, partitions)) continue;
    const Tally tally = tally_by_hash(side, hash, partitions);
    if (!best || tally.misplaced < best->misplaced) best = tally;
  }
  return best;
}

/// How the keys of `side` lie, by what is known of where `other` has them.
Tally tally_against(const KeySample& side, const KeySample& other, std::int32_t partitions) {
  if (const auto by_hash = tally_by_hash_of(side, other, partitions)) return *by_hash;
  Tally shared;
  for (const auto& [key, places] : side.keys) {
    const auto found = other.keys.find(key);
    if (found == other.keys.end()) continue;
    ++shared.keys;
    if (std::ranges::find_first_of(places, found->second) == places.end()) ++shared.misplaced;
  }
  return shared;
}

std::optional<Error> compare_sides(const std::vector<KeySample>& sides, std::int32_t partitions,
                                   const std::string& application_id, std::string_view reason) {
  // repartition() hashes as Java does, so it mends the side that does not.
  std::vector<const KeySample*> suspects;
  for (const KeySample& side : sides) {
    const bool is_like_java = tally_by_hash(side, known_hashes[0], partitions).misplaced == 0;
    suspects.insert(is_like_java ? suspects.end() : suspects.begin(), &side);
  }
  for (const KeySample* side : suspects) {
    for (const KeySample& other : sides) {
      const Tally tally = side == &other ? Tally{} : tally_against(*side, other, partitions);
      if (!tally.is_mismatch()) continue;
      const std::string cause = fmt::format(
          "the joined topics {0} and {1} are not partitioned alike{5}: {2} of {3} sampled keys of {0} are in another "
          "partition than {1} has them in, and would never meet their partners; call repartition() on the stream of "
          "{0} before the join. If the keys are meant to lie so, run `weir streams accept {4} {0} --execute`",
          side->topic, other.topic, tally.misplaced, tally.keys, application_id, reason);
      return Error(ErrorCode::invalid_topology, cause).with_topic(side->topic);
    }
  }
  return std::nullopt;
}

/// A changelog of `subtopology` with keys of this type, or else that of its first join of streams. It may be empty.
std::string own_topic_for(const std::type_info& type, const SubtopologyLayout& subtopology,
                          const TopologyFacts& facts) {
  std::string of_join;
  for (const auto& changelog : subtopology.changelogs) {
    const StoreFacts& store = facts.stores.at(changelog.name);
    if (store.key_codec.type == nullptr) {
      if (of_join.empty() && store.kind == detail::StoreKind::window) of_join = changelog.name;
    } else if (*store.key_codec.type == type && store.key_codec.takes_context) {
      return changelog.name;
    }
  }
  return of_join;
}

}  // namespace

bool KeySample::add(NullableBytes key, SerdeHeaders headers, std::int32_t partition) {
  if (!key || key->empty() || !keys[std::string(*key)].insert(partition).second) return false;
  if (own_topic.empty()) return true;
  if (const auto own = rewritten_key({topic, *key, &headers}, codec, codec, own_topic))
    own_keys[*own].insert(partition);
  return true;
}

std::vector<std::vector<KeySample>> joined_sides(const TopologyLayout& layout, const TopologyFacts& facts) {
  std::vector<std::vector<KeySample>> joins;
  for (const SubtopologyLayout& subtopology : layout.subtopologies) {
    for (const std::vector<std::string>& group : subtopology.copartition_groups) {
      std::vector<KeySample> sides;
      bool has_input = false;
      for (const std::string& topic : group) {
        const auto own = facts.repartitions.find(topic);
        if (own != facts.repartitions.end() && own->second.returns_to_sender) continue;
        has_input |= own == facts.repartitions.end();
        sides.push_back({topic, own != facts.repartitions.end() && !own->second.has_partitioner});
        if (const auto codec = facts.input_codecs.find(topic); codec != facts.input_codecs.end()) {
          sides.back().codec = codec->second;
          sides.back().own_topic = own_topic_for(*codec->second.type, subtopology, facts);
        }
      }
      if (has_input && sides.size() > 1) joins.push_back(std::move(sides));
    }
  }
  return joins;
}

bool defies_hash_of(const KeySample& side, const KeySample& other, std::int32_t partitions) {
  return partitions > 1 && tally_by_hash_of(side, other, partitions).value_or(Tally{}).is_mismatch();
}

std::optional<Error> find_misplaced_keys(const std::vector<KeySample>& sides, std::int32_t partitions,
                                         const std::string& application_id) {
  if (partitions < 2) return std::nullopt;
  if (auto refusal = compare_sides(sides, partitions, application_id, "")) return refusal;
  if (std::ranges::all_of(sides, [](const KeySample& side) { return side.own_keys.empty(); })) return std::nullopt;
  std::vector<KeySample> as_read;
  as_read.reserve(sides.size());
  for (const KeySample& side : sides) as_read.push_back({side.topic, side.is_hashed_by_streams, side.own_keys});
  return compare_sides(as_read, partitions, application_id,
                       ", since equal keys have other bytes there, such as another schema's id");
}

}  // namespace weir::streams
