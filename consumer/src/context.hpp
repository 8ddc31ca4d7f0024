#pragma once

#include <memory>

#include <weir/consumer_config.hpp>

#include "client/src/logger.hpp"
#include "consumer/src/finished_work.hpp"
#include "consumer/src/group/heartbeat_thread.hpp"
#include "consumer/src/mailbox.hpp"
#include "consumer/src/meter.hpp"
#include "consumer/src/network_side.hpp"
#include "consumer/src/poll_errors.hpp"
#include "consumer/src/subscription_state.hpp"

namespace weir::consumer {

/// What the parts of a consumer on the application's thread have in common.
struct Context {
  const ConsumerConfig config;
  const client::Logger logger;
  Mailbox mailbox{};
  PollErrors errors{};
  SubscriptionState subscriptions{errors};
  FinishedWork finished{subscriptions, logger};
  TopicView topics{};
  Meter meter{};

  /// These come last, so that their threads stop first. Both are null once the consumer is closed.
  std::unique_ptr<NetworkSide> network{};
  /// Null without a `group.id`.
  std::unique_ptr<HeartbeatThread> heartbeat{};
};

}  // namespace weir::consumer
