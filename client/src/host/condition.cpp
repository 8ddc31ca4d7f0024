#include "client/src/host/condition.hpp"

namespace weir::client {

void pause_until(Time deadline, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  Condition().wait(lock, deadline, stop, [] { return false; });
}

}  // namespace weir::client
