#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "consumer/src/group/committed_offset_reader.hpp"
#include "consumer/src/group/membership.hpp"
#include "tests/schedules/schedule.hpp"

namespace weir::test {

/// One member's heartbeat thread, between a coordinator and an application that keeps to the contract of
/// `group/messages.hpp`. Messages between the two threads are delayed, so they cross. The group has one partition,
/// which moves between the member and unseen others. A subclass models the coordinator of one protocol.
class GroupSchedule : public Schedule {
 public:
  GroupSchedule(unsigned seed, GroupProtocol protocol);

  /// Faults, then calm in which the member must come back and stay, and then a close.
  void run();

 protected:
  static constexpr Uuid topic_id{{1}};

  /// Serves the requests of the protocol. Unless `refusal` is `none`, it is the answer.
  virtual void serve_membership(Envelope& envelope, ErrorCode refusal) = 0;
  virtual ErrorCode judge_commit(const protocol::OffsetCommitRequest& request) = 0;
  /// Another member comes or goes.
  virtual void rebalance() = 0;
  virtual void evict() = 0;
  /// Whether the coordinator counts the member, under any of its ids.
  virtual bool knows_member() const = 0;
  /// Sees each event at the moment when the machine announces it.
  virtual void check(const consumer::GroupEvent& /*event*/) {}

  ConsumerConfig config_;
  /// Whether the partition is the member's, in the coordinator's eyes and in the application's.
  bool is_owner_ = false;
  bool is_held_ = false;
  /// Once set, the coordinator gives the member the partition and lets nobody keep it waiting.
  bool is_calm_ = false;
  client::Time last_heard_{};

 private:
  using Messages = std::deque<std::function<void()>>;

  void serve(Envelope& envelope) final;
  void serve_commit(Envelope& envelope, ErrorCode refusal);
  client::Time poll() final;

  void take_faulty_step();
  void await(const char* what, const std::function<bool()>& is_done);
  static void deliver_one(Messages& messages);
  void send(consumer::GroupCommand command);

  void receive(const consumer::GroupEvent& event);
  void poll_application();
  void take_on();
  /// Commits and then drops the partition. Returns whether that is over.
  bool give_up();
  void drop();
  void commit(bool is_last);
  void leave();

  /// Some seeds have delays but no faults, and must leave nothing behind on the coordinator.
  const bool is_gentle_;
  client::NodeId coordinator_ = 1;
  std::int64_t committed_ = 0;

  client::CoordinatorLookup lookup_{client::CoordinatorType::group, "g", config_.client};
  consumer::OffsetCommitter committer_{config_, lookup_};
  consumer::CommittedOffsetReader reader_{config_, lookup_, committer_};
  std::unique_ptr<consumer::Membership> membership_;
  Messages to_machines_;
  Messages to_application_;

  consumer::EventNumber seen_ = 0;
  std::optional<GroupMetadata> member_;
  /// Whether the partition is in an assignment that has yet to be applied.
  std::optional<bool> target_;
  std::optional<std::int64_t> position_;
  /// Rises whenever the partition is dropped, which makes answers about it stale.
  int tenure_ = 0;
  enum class LastCommit { none, open, ended } last_commit_ = LastCommit::none;
  bool is_reading_position_ = false;
  bool is_subscribed_ = true;
  bool wants_join_ = true;
  bool is_joining_ = false;
  int unanswered_leaves_ = 0;
  int open_calls_ = 0;
  client::Time last_poll_ = now_;
  client::Time busy_until_{};
};

}  // namespace weir::test
