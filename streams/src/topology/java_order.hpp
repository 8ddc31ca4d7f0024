#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

// The order of names in Java's description of a topology falls out of its collections. These reproduce it.

namespace weir::streams {

/// The order in which a `HashSet` gives back distinct ASCII names.
std::vector<std::string> hash_set_order(std::vector<std::string> names);

/// A `TreeSet` of numbers whose comparison changes between insertions, which a standard container does not allow.
/// Where a new number lands then depends on the shape of the red-black tree.
class ShiftingTreeSet {
 public:
  /// Does nothing if it meets `value` on the way down.
  void insert(std::size_t value, const std::function<bool(std::size_t, std::size_t)>& less);
  std::vector<std::size_t> in_order() const;

 private:
  static constexpr std::size_t none = -1;

  struct Branch {
    std::size_t value = 0;
    bool red = true;
    std::array<std::size_t, 2> children{none, none};
  };

  /// These return the new root of the subtree at `at`.
  std::size_t insert(std::size_t at, std::size_t value, const std::function<bool(std::size_t, std::size_t)>& less);
  std::size_t rebalance(std::size_t at, std::size_t side);
  std::size_t lift(std::size_t at, std::size_t side);

  bool is_red(std::size_t at) const { return at != none && branches_[at].red; }
  void collect(std::size_t at, std::vector<std::size_t>& values) const;

  std::vector<Branch> branches_;
  std::size_t root_ = none;
};

}  // namespace weir::streams
