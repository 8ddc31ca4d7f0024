#pragma once

#include <cstdint>
#include <string_view>

namespace weir::streams {

/// The same on every machine and in every release, since logs store what it gives.
std::uint64_t stable_hash(std::string_view bytes, std::uint64_t seed);

}  // namespace weir::streams
