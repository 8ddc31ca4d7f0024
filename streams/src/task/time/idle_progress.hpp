#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "streams/src/operators/time/operator_clock.hpp"
#include "streams/src/task/time/input_probe.hpp"

namespace weir::streams {

/// Works out from the horizons that a task reaches for how long it has been caught up.
class IdleProgress {
 public:
  /// `started` is when the task began to process.
  explicit IdleProgress(Timestamp started = 0) : since_(started) {}

  /// `latest` may be null. The result is empty unless the task has reached another horizon in time.
  std::optional<detail::CaughtUp> update(std::shared_ptr<const Horizon> latest, Timestamp now,
                                         const std::function<bool(const Horizon&)>& has_reached);

 private:
  Timestamp since_;
  /// A busy task never reaches the latest horizon, so it keeps to one until it gets there.
  std::shared_ptr<const Horizon> ahead_;
  std::shared_ptr<const Horizon> passed_;
};

}  // namespace weir::streams
