#include "streams/src/task/time/idle_progress.hpp"

#include <algorithm>
#include <utility>

namespace weir::streams {

std::optional<detail::CaughtUp> IdleProgress::update(std::shared_ptr<const Horizon> latest, Timestamp now,
                                                     const std::function<bool(const Horizon&)>& has_reached) {
  std::optional<detail::CaughtUp> caught_up;
  while (true) {
    if (!ahead_ && latest != passed_) ahead_ = std::exchange(latest, nullptr);
    if (!ahead_ || !has_reached(*ahead_)) return caught_up;
    passed_ = std::exchange(ahead_, nullptr);
    if (now - passed_->as_of > passed_->patience) {
      since_ = now;
    } else {
      caught_up = {std::max(since_, passed_->unbroken_since), passed_->as_of};
    }
  }
}

}  // namespace weir::streams
