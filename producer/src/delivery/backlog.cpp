#include "producer/src/delivery/backlog.hpp"

#include <algorithm>

#include "client/src/host/host.hpp"

namespace weir::producer {

// It grows with `buffer.memory`, so that whoever raises that can queue larger bursts without waiting.
Backlog::Backlog(std::size_t buffer_memory) : least_allowed_(std::max<std::size_t>(buffer_memory / 16, 2 << 20)) {}

std::uint64_t Backlog::add(std::size_t bytes, std::size_t burst, client::Time now) {
  const std::scoped_lock lock(mutex_);
  entries_.emplace_hint(entries_.end(), ++last_ticket_, Entry{bytes, now});
  bytes_ += bytes;
  allowed_ = std::max(least_allowed_, burst);
  is_long_ = bytes_ > allowed_ && now < entries_.begin()->second.since + patience;
  return last_ticket_;
}

void Backlog::remove(std::uint64_t ticket) {
  if (ticket == 0) return;
  std::unique_lock lock(mutex_);
  const auto entry = entries_.extract(ticket);
  if (!entry) return;
  bytes_ -= entry.mapped().bytes;
  if (bytes_ > allowed_ / 2) return;
  is_long_ = false;
  lock.unlock();
  shortened_.notify();
}

void Backlog::wait(client::Time deadline, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!entries_.empty() && client::host().now() + 2 * patience < deadline) {
    shortened_.wait(lock, entries_.begin()->second.since + patience, stop, [&] { return bytes_ <= allowed_ / 2; });
  }
  is_long_ = false;
}

}  // namespace weir::producer
