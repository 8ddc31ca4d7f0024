#include "consumer/src/group/lease_keeper.hpp"

#include <algorithm>
#include <utility>

namespace weir::consumer {
namespace {

/// The last tenth is left for a write to reach its broker.
client::Millis safe_part_of(client::Millis timeout) { return timeout - timeout / 10; }

}  // namespace

LeaseKeeper::LeaseKeeper(const ConsumerConfig& config, std::shared_ptr<detail::Lease> lease)
    : config_(config), lease_(std::move(lease)) {}

void LeaseKeeper::on_stable(client::Time sent) {
  last_stable_ = std::max(last_stable_, sent);
  extend(sent);
}

void LeaseKeeper::on_rebalancing(client::Time sent) { extend(sent); }

void LeaseKeeper::end() {
  if (lease_) lease_->end();
}

// A rebalance goes on without a member that has not joined within max.poll.interval.ms, whatever its heartbeats.
void LeaseKeeper::extend(client::Time sent) {
  last_alive_ = std::max(last_alive_, sent);
  if (!lease_) return;
  lease_->hold_until(std::min(client::after(last_alive_, safe_part_of(config_.session_timeout)),
                              client::after(last_stable_, safe_part_of(config_.max_poll_interval))));
}

}  // namespace weir::consumer
