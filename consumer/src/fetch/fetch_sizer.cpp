#include "consumer/src/fetch/fetch_sizer.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace weir::consumer {
namespace {

constexpr std::int64_t probe_bytes = 64 << 10;
// At a gigabyte a second, four fifths of a request's time then go on receiving.
constexpr std::int64_t bytes_per_microsecond_of_latency = 4 << 10;

}  // namespace

std::int64_t FetchSizer::next_request_size() const { return is_probing_ ? probe_bytes : size(); }

void FetchSizer::note(const Answer& answer) {
  const bool was_probe = std::exchange(is_probing_, false);
  latency_ = std::min(latency_, answer.took);
  const std::int64_t useful =
      std::chrono::duration_cast<std::chrono::microseconds>(latency_).count() * bytes_per_microsecond_of_latency;
  while (doublings_ > 0 && size() > useful) --doublings_;
  if (!answer.is_full() || 2 * size() > useful) return;
  if (was_probe) {
    ++doublings_;
  } else {
    // A request that the config has kept smaller would gain nothing.
    is_probing_ = answer.was_awaited && answer.asked_bytes == size();
  }
}

}  // namespace weir::consumer
