#include "streams/src/state/store_move.hpp"

#include <utility>

#include "streams/src/base/failure.hpp"

namespace weir::streams {
namespace {

constexpr std::size_t least_copied = 8 << 20;
constexpr std::size_t copied_between_saves = 512 << 10;
/// A log grows by each write, and by about as much again when it is cleaned.
constexpr std::size_t copying_pace = 4;

}  // namespace

void StoreMove::attempt(const auto& work) {
  try {
    if (!failure_) work();
  } catch (...) {
    failure_ = current_error();
  }
}

void StoreMove::apply(std::span<const Write> writes) {
  for (const Write& write : writes)
    written_since_advance_ += sizeof write + write.key.size() + write.value.value_or("").size();
  attempt([&] { target_->apply(writes); });
}

void StoreMove::expire(std::string_view first_live_key) {
  attempt([&] { target_->expire(first_live_key); });
}

void StoreMove::settle() {
  attempt([&] { target_->settle(scratch_checkpoint); });
}

bool StoreMove::advance(const Backing& source, std::string_view checkpoint) {
  bool is_whole = false;
  attempt([&] {
    const std::size_t wanted = least_copied + copying_pace * std::exchange(written_since_advance_, 0);
    const auto copy = [this](std::span<const Write> entries) { target_->apply(entries); };
    for (std::size_t copied = 0; !is_whole && copied < wanted; copied += copied_between_saves) {
      const bool has_all = source.copy_some(bookmark_, copied_between_saves, copy);
      target_->settle(scratch_checkpoint);
      target_->keep_up();
      if (!target_->outgrown().empty()) return;
      is_whole = has_all;
    }
    if (!is_whole) return;
    target_->save(checkpoint);
    target_->sync();
  });
  return is_whole && !failure_;
}

}  // namespace weir::streams
