#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <utility>

#include <weir/consumer_config.hpp>

#include "client/src/lease.hpp"
#include "client/src/network_client.hpp"
#include "consumer/src/group/committed_offset_reader.hpp"
#include "consumer/src/group/first_committer.hpp"
#include "consumer/src/group/membership.hpp"
#include "consumer/src/group/offset_committer.hpp"
#include "consumer/src/post.hpp"

namespace weir::consumer {

/// The rebalance coordinator: the machines that talk to the group's coordinator, on a thread and connections of their
/// own, so that neither a busy application nor a large fetch delays a heartbeat. Callbacks run on that thread.
class HeartbeatThread {
 public:
  /// `config` must outlive the thread.
  static Result<std::unique_ptr<HeartbeatThread>> start(const ConsumerConfig& config, const client::Logger& logger,
                                                        std::function<void(GroupEvent)> notify);

  HeartbeatThread(const ConsumerConfig& config, const client::Logger& logger, std::function<void(GroupEvent)> notify,
                  std::unique_ptr<client::NetworkClient> network);

  void send(GroupCommand command) { post(*network_, *membership_, std::move(command)); }
  void send(Commit commit) { post(*network_, committer_, std::move(commit)); }
  void send(FirstCommit commit) { post(*network_, first_committer_, std::move(commit)); }
  void send(CommittedQuery query) { post(*network_, reader_, std::move(query)); }

  std::optional<Error> connection_failure() const { return network_->connection_failure(); }

  std::shared_ptr<const detail::Lease> lease() const { return lease_; }

  /// Proof that the application is alive, for `max.poll.interval.ms`.
  void note_poll(client::Time now) { last_poll_.store(now, std::memory_order_relaxed); }

 private:
  std::atomic<client::Time> last_poll_{};
  std::shared_ptr<detail::Lease> lease_ = std::make_shared<detail::Lease>();
  client::CoordinatorLookup coordinator_;
  OffsetCommitter committer_;
  CommittedOffsetReader reader_;
  FirstCommitter first_committer_{reader_, committer_};
  std::unique_ptr<Membership> membership_;
  std::unique_ptr<client::NetworkClient> network_;
};

}  // namespace weir::consumer
