#include "streams/src/base/failure.hpp"

namespace weir::streams {

bool Patience::tolerates(const Error& error, client::Time now) {
  if (error.recovery() != Recovery::retry) return false;
  if (!deadline_) deadline_ = client::after(now, timeout_);
  return now < *deadline_;
}

}  // namespace weir::streams
