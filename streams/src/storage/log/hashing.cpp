#include "streams/src/storage/log/hashing.hpp"

// It then leaves no symbol that could clash with a user's copy.
#define XXH_INLINE_ALL
#include <xxhash.h>

namespace weir::streams {

std::uint64_t stable_hash(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace weir::streams
