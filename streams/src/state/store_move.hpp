#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "streams/src/state/backing.hpp"

namespace weir::streams {

/// Copies a store to another engine bit by bit, while the store is in use. The copy gets a checkpoint only once it is
/// whole, so an interrupted move leaves the store where it was. Nothing here throws: a failure ends the move.
class StoreMove {
 public:
  /// The target must be loaded, and empty.
  explicit StoreMove(std::unique_ptr<Backing> target) : target_(std::move(target)) {}

  // All that the source is given must come here too.
  void apply(std::span<const Write> writes);
  void expire(std::string_view first_live_key);
  /// Follows some calls of `apply()`.
  void settle();

  /// Copies enough to gain on the writes. Returns true once the target is whole and safe. No lock may be held.
  bool advance(const Backing& source, std::string_view checkpoint);

  const std::optional<Error>& failure() const { return failure_; }
  Backing& target() { return *target_; }
  std::unique_ptr<Backing> take_target() { return std::move(target_); }

 private:
  void attempt(const auto& work);

  std::unique_ptr<Backing> target_;
  Backing::Bookmark bookmark_;
  std::size_t written_since_advance_ = 0;
  std::optional<Error> failure_;
};

}  // namespace weir::streams
