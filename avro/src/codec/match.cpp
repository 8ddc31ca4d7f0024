#include "avro/src/codec/match.hpp"

#include <algorithm>

#include "avro/src/codec/logical.hpp"

namespace weir::avro::detail {
namespace {

bool has_alias_for(const Node& node, const Node& other) {
  return std::ranges::any_of(
      node.aliases, [&](std::string_view alias) { return alias.substr(alias.rfind('.') + 1) == other.name(); });
}

bool is_promotion(Type from, Type to) {
  if (from == Type::string || from == Type::bytes) return to == Type::string || to == Type::bytes;
  return Type::int32 <= from && from < to && to <= Type::float64;
}

}  // namespace

bool names_match(const Node& from, const Node& to, Aliases aliases) {
  return from.name() == to.name() || has_alias_for(to, from) ||
         (aliases == Aliases::of_both && has_alias_for(from, to));
}

bool types_match(const Node& from, const Node& to, Aliases aliases) {
  if (!logical_types_agree(from, to)) return false;
  if (from.type != to.type) return is_promotion(from.type, to.type);
  return !from.is_named() || (from.size == to.size && names_match(from, to, aliases));
}

std::optional<std::size_t> choose_branch(const Node& from, const Node& to_union, Aliases aliases) {
  const auto same = to_union.position_of(from.full_name);
  if (same && types_match(from, *to_union.branches[*same], aliases)) return same;
  std::optional<std::size_t> first;
  for (std::size_t index = 0; index < to_union.branches.size(); ++index) {
    const Node& branch = *to_union.branches[index];
    if (!types_match(from, branch, aliases)) continue;
    if (std::ranges::find(branch.aliases, from.full_name) != branch.aliases.end()) return index;
    if (!first) first = index;
  }
  return first;
}

std::vector<std::optional<std::size_t>> match_fields(const Node& from, const Node& to, Aliases aliases) {
  std::vector<std::optional<std::size_t>> sources(to.fields.size());
  std::vector<bool> is_taken(from.fields.size());
  const auto pair_up = [&](std::optional<std::size_t> source, std::optional<std::size_t> target) {
    if (!source || !target || is_taken[*source] || sources[*target]) return;
    sources[*target] = source;
    is_taken[*source] = true;
  };
  for (std::size_t index = 0; index < sources.size(); ++index) pair_up(from.position_of(to.fields[index].name), index);
  for (std::size_t index = 0; index < sources.size(); ++index) {
    for (const std::string& alias : to.fields[index].aliases) pair_up(from.position_of(alias), index);
  }
  for (std::size_t index = 0; aliases == Aliases::of_both && index < from.fields.size(); ++index) {
    for (const std::string& alias : from.fields[index].aliases) pair_up(index, to.position_of(alias));
  }
  return sources;
}

}  // namespace weir::avro::detail
