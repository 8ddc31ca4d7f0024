#pragma once

#include <memory>

#include <weir/consumer_config.hpp>

#include "client/src/lease.hpp"

namespace weir::consumer {

/// Turns a classic member's answers from its coordinator into a lease. An answer proves something only of the moment at
/// which its request was sent, so each call takes that moment, by `now()`.
class LeaseKeeper {
 public:
  /// With a null lease it does nothing.
  LeaseKeeper(const ConsumerConfig& config, std::shared_ptr<detail::Lease> lease);

  client::Time now() const { return lease_ ? lease_->now() : client::Time{}; }
  bool is_kept() const { return lease_ != nullptr; }
  bool has_lapsed() const { return lease_ && lease_->state() == detail::Lease::State::lapsed; }

  /// The group was waiting for nobody to join.
  void on_stable(client::Time sent);
  void on_rebalancing(client::Time sent);
  void end();

 private:
  void extend(client::Time sent);

  const ConsumerConfig& config_;
  std::shared_ptr<detail::Lease> lease_;
  client::Time last_stable_{};
  client::Time last_alive_{};
};

}  // namespace weir::consumer
