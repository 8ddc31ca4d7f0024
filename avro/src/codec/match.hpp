#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "avro/src/schema/node.hpp"

// The specification's rules for which parts of two schemas belong together. Data flows from `from` to `to`. None of
// these looks into fields or elements.

namespace weir::avro::detail {

/// A reader knows the old names. When writing, either schema may be the newer one.
enum class Aliases { of_target, of_both };

bool names_match(const Node& from, const Node& to, Aliases aliases);

/// For types that are not unions.
bool types_match(const Node& from, const Node& to, Aliases aliases);

/// As in Java, a branch of the same type comes before an earlier one that needs a promotion.
std::optional<std::size_t> choose_branch(const Node& from, const Node& to_union, Aliases aliases);

/// For each field of `to`, the field of `from` that fills it.
std::vector<std::optional<std::size_t>> match_fields(const Node& from, const Node& to, Aliases aliases);

}  // namespace weir::avro::detail
