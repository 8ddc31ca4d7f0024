#include <set>
#include <string>

#include "protocol/src/messages/consumer_group_heartbeat.hpp"
#include "protocol/src/messages/heartbeat.hpp"
#include "protocol/src/messages/leave_group.hpp"
#include "tests/schedules/group_schedule.hpp"
#include "tests/support/catch.hpp"

namespace weir::test {
namespace {

class ClassicCoordinator final : public GroupSchedule {
 public:
  explicit ClassicCoordinator(unsigned seed) : GroupSchedule(seed, GroupProtocol::classic) {}

 private:
  using enum ErrorCode;
  enum class Phase { preparing, completing, stable };

  void serve_membership(Envelope& envelope, ErrorCode refusal) override {
    if (const auto* request = envelope.as<protocol::JoinGroupRequest>()) {
      if (refusal != none) return envelope.answer<protocol::JoinGroupRequest>({.error_code = refusal});
      join(*request, envelope);
    } else if (const auto* sync = envelope.as<protocol::SyncGroupRequest>()) {
      ErrorCode code = refusal != none ? refusal : judge(sync->member_id, sync->generation_id);
      if (code == none && phase_ == Phase::preparing) code = rebalance_in_progress;
      if (code != none) return envelope.answer<protocol::SyncGroupRequest>({.error_code = code});
      if (!is_calm_ && chance(30)) return;
      phase_ = Phase::stable;
      envelope.answer<protocol::SyncGroupRequest>({.assignment = is_owner_ ? "t-0" : ""});
    } else if (const auto* beat = envelope.as<protocol::HeartbeatRequest>()) {
      ErrorCode code = refusal != none ? refusal : judge(beat->member_id, beat->generation_id);
      if (code == none && phase_ == Phase::preparing) code = rebalance_in_progress;
      if (code == none) last_heard_ = now_;
      envelope.answer<protocol::HeartbeatRequest>({.error_code = code});
    } else {
      expect(!config_.group_instance_id, "a static member does not leave");
      const std::string& id = envelope.as<protocol::LeaveGroupRequest>()->member_id;
      if (refusal == none && ids_.erase(id) > 0 && id == joined_) evict();
      envelope.answer<protocol::LeaveGroupRequest>({.error_code = refusal});
    }
  }

  void join(const protocol::JoinGroupRequest& request, Envelope& envelope) {
    using Join = protocol::JoinGroupRequest;
    std::string id = request.member_id;
    if (id.empty()) {
      id = *ids_.insert("member-" + std::to_string(++ids_given_)).first;
      if (!request.group_instance_id) return envelope.answer<Join>({.error_code = member_id_required, .member_id = id});
    }
    if (!ids_.contains(id)) return envelope.answer<Join>({.error_code = unknown_member_id});
    phase_ = Phase::preparing;
    if (!is_calm_ && chance(60)) return;
    phase_ = Phase::completing;
    joined_ = id;
    is_owner_ = is_calm_ || chance(70);
    envelope.answer<Join>({.generation_id = ++generation_,
                           .protocol_name = "range",
                           .leader = chance(50) ? id : "other",
                           .member_id = id});
  }

  ErrorCode judge(const std::string& id, std::int32_t generation) const {
    if (id != joined_) return unknown_member_id;
    return generation == generation_ ? none : illegal_generation;
  }

  ErrorCode judge_commit(const protocol::OffsetCommitRequest& request) override {
    const ErrorCode code = judge(request.member_id, request.generation_id_or_member_epoch);
    return code == none && phase_ == Phase::completing ? rebalance_in_progress : code;
  }

  void rebalance() override { phase_ = Phase::preparing; }

  void evict() override {
    ids_.erase(std::exchange(joined_, "nobody"));
    is_owner_ = false;
    ++generation_;
  }

  bool knows_member() const override { return !ids_.empty(); }

  Phase phase_ = Phase::stable;
  std::int32_t generation_ = 0;
  /// All that were handed out and not given back, and the one that is in this generation.
  std::set<std::string> ids_;
  std::string joined_ = "nobody";
  int ids_given_ = 0;
};

class ConsumerProtocolCoordinator final : public GroupSchedule {
 public:
  explicit ConsumerProtocolCoordinator(unsigned seed) : GroupSchedule(seed, GroupProtocol::consumer) {}

 private:
  using enum ErrorCode;
  using Beat = protocol::ConsumerGroupHeartbeatRequest;

  void serve_membership(Envelope& envelope, ErrorCode refusal) override {
    const Beat& beat = *envelope.as<Beat>();
    if (refusal != none) return envelope.answer<Beat>({.error_code = refusal});
    if (beat.member_epoch < 0) {
      evict();
      return envelope.answer<Beat>({.member_epoch = beat.member_epoch});
    }
    const bool is_full = beat.topic_partitions && beat.subscribed_topic_names && beat.rebalance_timeout_ms > 0;
    const bool may_hold = !beat.topic_partitions || !beat.topic_partitions->empty();
    if (beat.member_epoch == Beat::join_epoch) {
      expect(is_full && !may_hold, "a join says everything, and claims nothing");
      evict();
      is_member_ = true;
    } else if (!is_member_) {
      return envelope.answer<Beat>({.error_code = unknown_member_id});
    } else if (beat.member_epoch != epoch_) {
      // One lost answer is forgiven, if the member shows that it holds nothing that has moved on.
      if (beat.member_epoch != previous_epoch_ || !is_full || (may_hold && !is_assigned_))
        return envelope.answer<Beat>({.error_code = fenced_member_epoch});
    }
    last_heard_ = now_;
    const bool was_assigned = is_assigned_;
    reconcile(may_hold);
    Beat::Response response{.member_epoch = epoch_, .heartbeat_interval_ms = 1'000};
    if (is_full || is_assigned_ != was_assigned) response.assignment = Beat::Response::Assignment{};
    if (response.assignment && is_assigned_) response.assignment->topic_partitions.push_back({topic_id, {0}});
    envelope.answer<Beat>(std::move(response));
  }

  void reconcile(bool may_hold) {
    is_assigned_ = is_assigned_ && should_own_;
    if (is_owner_ && !is_assigned_) {
      if (may_hold) return;
      expect(!is_held_, "a partition is released only once the application has given it up");
    }
    is_owner_ = is_assigned_ = should_own_;
    if (epoch_ != group_epoch_) previous_epoch_ = std::exchange(epoch_, group_epoch_);
  }

  ErrorCode judge_commit(const protocol::OffsetCommitRequest& request) override {
    if (!is_member_) return unknown_member_id;
    return request.generation_id_or_member_epoch == epoch_ ? none : stale_member_epoch;
  }

  void check(const consumer::GroupEvent& event) override {
    const auto* target = std::get_if<consumer::Target>(&event.what);
    if (target && !target->partitions.empty())
      expect(is_owner_ || !is_member_, "the application is offered no partition that was released");
  }

  void rebalance() override {
    ++group_epoch_;
    should_own_ = is_calm_ || chance(60);
  }

  void evict() override {
    is_member_ = is_owner_ = is_assigned_ = false;
    epoch_ = 0;
    ++group_epoch_;
  }

  bool knows_member() const override { return is_member_; }

  bool is_member_ = false;
  bool should_own_ = true;
  /// A member owns the partition for longer than it is assigned: until it has released it.
  bool is_assigned_ = false;
  std::int32_t group_epoch_ = 0;
  std::int32_t epoch_ = 0;
  std::int32_t previous_epoch_ = 0;
};

TEST_CASE("in any schedule, a classic member moves no offset back, rejoins and leaves") {
  for_seeds(2000, [](unsigned seed) { ClassicCoordinator(seed).run(); });
}

TEST_CASE("in any schedule, a member under the consumer protocol shares no partition, rejoins and leaves") {
  for_seeds(2000, [](unsigned seed) { ConsumerProtocolCoordinator(seed).run(); });
}

}  // namespace
}  // namespace weir::test
