#include "streams/src/topology/java_order.hpp"

#include <cstdint>
#include <map>
#include <utility>

namespace weir::streams {

std::vector<std::string> hash_set_order(std::vector<std::string> names) {
  std::size_t buckets = 16;
  while (names.size() > buckets * 3 / 4) buckets *= 2;
  std::multimap<std::size_t, std::string> by_bucket;
  for (std::string& name : names) {
    std::uint32_t hash = 0;
    for (const char c : name) hash = 31 * hash + static_cast<std::uint8_t>(c);
    by_bucket.emplace((hash ^ hash >> 16) % buckets, std::move(name));
  }
  names.clear();
  for (auto& [bucket, name] : by_bucket) names.push_back(std::move(name));
  return names;
}

void ShiftingTreeSet::insert(std::size_t value, const std::function<bool(std::size_t, std::size_t)>& less) {
  root_ = insert(root_, value, less);
  branches_[root_].red = false;
}

std::vector<std::size_t> ShiftingTreeSet::in_order() const {
  std::vector<std::size_t> values;
  collect(root_, values);
  return values;
}

std::size_t ShiftingTreeSet::insert(std::size_t at, std::size_t value,
                                    const std::function<bool(std::size_t, std::size_t)>& less) {
  if (at == none) {
    branches_.push_back({value});
    return branches_.size() - 1;
  }
  if (branches_[at].value == value) return at;
  const std::size_t side = less(value, branches_[at].value) ? 0 : 1;
  const std::size_t child = insert(branches_[at].children[side], value, less);
  branches_[at].children[side] = child;
  return rebalance(at, side);
}

std::size_t ShiftingTreeSet::rebalance(std::size_t at, std::size_t side) {
  const std::size_t child = branches_[at].children[side];
  const std::size_t sibling = branches_[at].children[1 - side];
  const bool inner_is_red = is_red(branches_[child].children[1 - side]);
  if (!is_red(child) || !(inner_is_red || is_red(branches_[child].children[side]))) return at;
  branches_[at].red = true;
  if (is_red(sibling)) {
    branches_[child].red = branches_[sibling].red = false;
    return at;
  }
  if (inner_is_red) branches_[at].children[side] = lift(child, 1 - side);
  const std::size_t top = lift(at, side);
  branches_[top].red = false;
  return top;
}

std::size_t ShiftingTreeSet::lift(std::size_t at, std::size_t side) {
  const std::size_t child = branches_[at].children[side];
  branches_[at].children[side] = std::exchange(branches_[child].children[1 - side], at);
  return child;
}

void ShiftingTreeSet::collect(std::size_t at, std::vector<std::size_t>& values) const {
  if (at == none) return;
  collect(branches_[at].children[0], values);
  values.push_back(branches_[at].value);
  collect(branches_[at].children[1], values);
}

}  // namespace weir::streams
