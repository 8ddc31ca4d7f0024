#include "consumer/src/group/heartbeat_thread.hpp"

#include "consumer/src/group/classic_membership.hpp"
#include "consumer/src/group/consumer_membership.hpp"

namespace weir::consumer {

Result<std::unique_ptr<HeartbeatThread>> HeartbeatThread::start(const ConsumerConfig& config,
                                                                const client::Logger& logger,
                                                                std::function<void(GroupEvent)> notify) {
  auto thread = client::start_loop_thread("weir-heartbeat");
  if (!thread) return thread.error();
  ClientConfig on_own_thread = config.client;
  on_own_thread.network_thread = std::move(*thread);
  auto network = client::NetworkClient::open(on_own_thread, logger, {});
  if (!network) return network.error();
  return std::make_unique<HeartbeatThread>(config, logger, std::move(notify), std::move(*network));
}

HeartbeatThread::HeartbeatThread(const ConsumerConfig& config, const client::Logger& logger,
                                 std::function<void(GroupEvent)> notify, std::unique_ptr<client::NetworkClient> network)
    : coordinator_(client::CoordinatorType::group, config.group_id, config.client),
      committer_(config, coordinator_),
      reader_(config, coordinator_, committer_),
      network_(std::move(network)) {
  Membership::Application application{std::move(notify), [this] { return last_poll_.load(std::memory_order_relaxed); }};
  if (config.group_protocol == GroupProtocol::consumer) {
    membership_ = std::make_unique<ConsumerMembership>(config, logger, coordinator_, committer_, std::move(application),
                                                       to_string(Uuid::random()));
  } else {
    membership_ =
        std::make_unique<ClassicMembership>(config, logger, coordinator_, committer_, std::move(application), lease_);
  }
  committer_.set_member(*membership_);

  // The last two wait for commits to settle, so they come after the committer.
  network_->attach(coordinator_);
  network_->attach(committer_);
  network_->attach(reader_);
  network_->attach(*membership_);
}

}  // namespace weir::consumer
