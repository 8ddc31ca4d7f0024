#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <weir/error.hpp>

#include "streams/src/group/stored/topology_facts.hpp"

namespace weir::streams {

/// One side of a join: the partitions in which some of its keys were seen.
struct KeySample {
  std::string topic{};
  /// Whether Streams itself writes it by Java's hash, so that it needs no keys.
  bool is_hashed_by_streams = false;
  std::map<std::string, std::set<std::int32_t>> keys{};

  /// A serde with a context may read one key from different bytes, such as those with two schemas' ids. So its keys
  /// are also kept as it writes them in `own_topic`, which the application writes such keys to anyway.
  detail::KeyCodec codec{};
  std::string own_topic{};
  std::map<std::string, std::set<std::int32_t>> own_keys{};

  /// Returns whether that is news.
  bool add(NullableBytes key, SerdeHeaders headers, std::int32_t partition);
};

/// An empty sample for each topic of each set of joined topics that has one of the user's. `layout` has its patterns
/// resolved.
std::vector<std::vector<KeySample>> joined_sides(const TopologyLayout& layout, const TopologyFacts& facts);

/// Whether `side` has its keys elsewhere than a well-known hash would put them that has placed those of `other`.
bool defies_hash_of(const KeySample& side, const KeySample& other, std::int32_t partitions);

/// The refusal, if two sides put equal keys into different partitions. Either they have keys in common that show it, or
/// one side's are where a well-known hash puts them, beyond chance, and the other's are not.
std::optional<Error> find_misplaced_keys(const std::vector<KeySample>& sides, std::int32_t partitions,
                                         const std::string& application_id);

}  // namespace weir::streams
