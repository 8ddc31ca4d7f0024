#include "tests/schedules/group_schedule.hpp"

#include <algorithm>

#include "consumer/src/group/classic_membership.hpp"
#include "consumer/src/group/consumer_membership.hpp"
#include "protocol/src/messages/find_coordinator.hpp"
#include "protocol/src/messages/metadata.hpp"

namespace weir::test {

using namespace std::chrono_literals;

GroupSchedule::GroupSchedule(unsigned seed, GroupProtocol protocol)
    : Schedule(seed),
      config_{.group_id = "g", .group_protocol = protocol, .heartbeat_interval = 1s, .max_poll_interval = 60s},
      is_gentle_(seed % 4 == 0) {
  has_faults_ = !is_gentle_;
  if (seed % 4 == 1) config_.group_instance_id = "static";
  const auto notify = [this](const consumer::GroupEvent& event) {
    check(event);
    to_application_.emplace_back([this, event] { receive(event); });
  };
  const consumer::Membership::Application application{notify, [this] { return last_poll_; }};
  if (protocol == GroupProtocol::classic) {
    membership_ =
        std::make_unique<consumer::ClassicMembership>(config_, client::Logger(), lookup_, committer_, application);
  } else {
    membership_ = std::make_unique<consumer::ConsumerMembership>(config_, client::Logger(), lookup_, committer_,
                                                                 application, "me");
  }
  committer_.set_member(*membership_);
}

void GroupSchedule::run() {
  for (int steps = 20 + pick(300); steps > 0; --steps) take_faulty_step();
  has_faults_ = false;
  is_calm_ = true;
  busy_until_ = {};
  rebalance();
  await("the member gets its partition back", [&] { return is_owner_ && position_ && !target_ && open_calls_ == 0; });

  // Whatever was still under way has ended by then.
  const client::Time settled = now_ + 3s;
  await("time passes", [&] { return now_ >= settled; });
  await("the member keeps its partition", [&] { return position_ && !target_; });
  await("heartbeats go on", [&] { return last_heard_ > settled; });
  const std::int64_t last = ++*position_;
  await("the last commit ends", [&] { return give_up(); });
  expect(committed_ == last, "a commit in calm times is stored");

  is_subscribed_ = false;
  leave();
  await("every commit, lookup and leave is answered", [&] { return open_calls_ == 0 && unanswered_leaves_ == 0; });
  if (!config_.group_instance_id) expect(!is_owner_, "a member that has left owns nothing");
  if (is_gentle_) expect(!knows_member(), "the coordinator waits for no id of a member that has left");
}

void GroupSchedule::take_faulty_step() {
  if (chance(3)) rebalance();
  if (fault(1)) evict();
  if (fault(1)) coordinator_ = 3 - coordinator_;
  if (fault(1) && chance(30)) busy_until_ = now_ + client::Millis(pick(90'000));
  if (!is_owner_) ++committed_;
  if (chance(70)) move_network();
  if (chance(60)) deliver_one(to_machines_);
  if (now_ >= busy_until_ && chance(70)) {
    if (chance(70)) deliver_one(to_application_);
    poll_application();
    if (position_ && last_commit_ == LastCommit::none) ++*position_;
    if (chance(10)) commit(false);
    if (chance(2)) wants_join_ = true;
    if (chance(is_gentle_ ? 6 : 1)) leave();
  }
  pass(client::Millis(fault(2) ? pick(40'000) : pick(is_gentle_ ? 100 : 400)));
}

void GroupSchedule::await(const char* what, const std::function<bool()>& is_done) {
  for (const client::Time deadline = now_ + 15s; !is_done(); pass(250ms)) {
    expect(now_ < deadline, what);
    while (!to_application_.empty()) deliver_one(to_application_);
    poll_application();
    while (!to_machines_.empty()) deliver_one(to_machines_);
    flush_network();
  }
}

void GroupSchedule::deliver_one(Messages& messages) {
  if (messages.empty()) return;
  const std::function<void()> message = std::move(messages.front());
  messages.pop_front();
  message();
}

client::Time GroupSchedule::poll() {
  const std::initializer_list<client::Machine*> machines{&lookup_, &committer_, &reader_, membership_.get()};
  for (client::Machine* machine : machines) machine->poll(now_, *this);
  client::Time next = client::never;
  for (const client::Machine* machine : machines) next = std::min(next, machine->next_deadline());
  return next;
}

void GroupSchedule::serve(Envelope& envelope) {
  using enum ErrorCode;
  if (envelope.as<protocol::FindCoordinatorRequest>()) {
    const client::NodeId node = fault(10) ? 3 - coordinator_ : coordinator_;
    return envelope.answer<protocol::FindCoordinatorRequest>(
        {.coordinators = {{"g", node, "127.0.0.1", 9000, fault(10) ? coordinator_not_available : none}}});
  }
  if (envelope.as<protocol::MetadataRequest>()) {
    if (fault(40)) return envelope.answer<protocol::MetadataRequest>({});
    return envelope.answer<protocol::MetadataRequest>({.topics = {{.name = "t", .topic_id = topic_id}}});
  }

  ErrorCode refusal = envelope.route.node == coordinator_ ? none : not_coordinator;
  if (fault(4)) refusal = one_of({coordinator_load_in_progress, coordinator_not_available, request_timed_out});
  if (envelope.as<protocol::OffsetCommitRequest>()) return serve_commit(envelope, refusal);
  if (envelope.as<protocol::OffsetFetchRequest>()) {
    return envelope.answer<protocol::OffsetFetchRequest>(
        {.groups = {{.topics = {{.name = "t", .partitions = {{0, committed_}}}}, .error_code = refusal}}});
  }
  serve_membership(envelope, fault(1) ? group_authorization_failed : refusal);
}

void GroupSchedule::serve_commit(Envelope& envelope, ErrorCode refusal) {
  const auto& request = *envelope.as<protocol::OffsetCommitRequest>();
  const ErrorCode code = refusal == ErrorCode::none ? judge_commit(request) : refusal;
  if (code == ErrorCode::none) {
    const std::int64_t offset = request.topics.at(0).partitions.at(0).committed_offset;
    expect(is_owner_, "no commit is stored for a partition that another member owns");
    expect(offset >= committed_, "the committed offset never moves back");
    committed_ = offset;
  }
  envelope.answer<protocol::OffsetCommitRequest>({.topics = {{.name = "t", .partitions = {{0, code}}}}});
}

void GroupSchedule::send(consumer::GroupCommand command) {
  to_machines_.emplace_back([this, command = std::move(command)] { membership_->handle(command, now_); });
}

void GroupSchedule::receive(const consumer::GroupEvent& event) {
  expect(event.number > seen_, "events come in order");
  seen_ = event.number;
  if (std::holds_alternative<consumer::Left>(event.what)) {
    --unanswered_leaves_;
  } else if (unanswered_leaves_ > 0) {
    return;
  } else if (const auto* target = std::get_if<consumer::Target>(&event.what)) {
    member_ = target->group;
    target_ = !target->partitions.empty();
  } else if (const auto* assigned = std::get_if<consumer::Assigned>(&event.what)) {
    member_ = assigned->group;
    target_ = !assigned->assignment.empty();
    is_joining_ = false;
  } else if (std::holds_alternative<consumer::Elected>(event.what)) {
    send(consumer::Sync{seen_});
  } else {
    wants_join_ = true;
    is_joining_ = false;
    if (std::holds_alternative<consumer::RejoinNeeded>(event.what)) return;
    drop();
    member_.reset();
    target_.reset();
  }
}

void GroupSchedule::poll_application() {
  last_poll_ = now_;
  const bool is_classic = config_.group_protocol == GroupProtocol::classic;
  if (target_) {
    if ((!*target_ || last_commit_ != LastCommit::none) && !give_up()) return;
    is_held_ = *std::exchange(target_, std::nullopt);
    if (!is_classic) send(consumer::Acknowledge{seen_});
  }
  if (is_held_ && !position_ && !is_reading_position_) take_on();
  if (!wants_join_ || !is_subscribed_ || is_joining_ || unanswered_leaves_ > 0) return;
  if (is_classic && !give_up()) return;
  wants_join_ = false;
  if (!is_classic) return send(consumer::Subscribe{seen_, {"t"}});
  is_joining_ = true;
  member_.reset();
  send(consumer::Join{seen_, {{"range", "subscription"}}});
}

void GroupSchedule::take_on() {
  is_reading_position_ = true;
  ++open_calls_;
  const auto answer = [this, tenure = tenure_](const consumer::PartitionAnswers<consumer::CommittedOffset>& answers) {
    to_application_.emplace_back([this, tenure, found = answers.at(0).second] {
      expect(--open_calls_ >= 0, "a lookup is answered once");
      if (tenure != tenure_) return;
      is_reading_position_ = false;
      if (found) position_ = found->value().offset;
    });
  };
  const consumer::CommittedQuery query{{{"t", 0}}, now_ + 30s, answer};
  to_machines_.emplace_back([this, query] { reader_.handle(query, now_); });
}

bool GroupSchedule::give_up() {
  if (last_commit_ == LastCommit::none) commit(true);
  if (last_commit_ == LastCommit::open) return false;
  drop();
  return true;
}

void GroupSchedule::drop() {
  ++tenure_;
  is_held_ = is_reading_position_ = false;
  position_.reset();
  last_commit_ = LastCommit::none;
}

void GroupSchedule::commit(bool is_last) {
  if (!position_ || !member_) return;
  if (is_last) last_commit_ = LastCommit::open;
  ++open_calls_;
  const client::Millis timeout = fault(30) ? client::Millis(pick(1'000)) : 30s;
  const auto done = [this, is_last, tenure = tenure_](const Result<void>&) {
    to_application_.emplace_back([this, is_last, tenure] {
      expect(--open_calls_ >= 0, "a commit is answered once");
      if (is_last && tenure == tenure_) last_commit_ = LastCommit::ended;
    });
  };
  const consumer::Commit made{{{{"t", 0}, {*position_}}}, *member_, now_ + timeout, is_last, done};
  to_machines_.emplace_back([this, made] { committer_.handle(made, now_); });
}

// As `unsubscribe()` does when its time has run out: it does not wait for commits, nor for the coordinator.
void GroupSchedule::leave() {
  drop();
  member_.reset();
  target_.reset();
  is_joining_ = false;
  wants_join_ = true;
  ++unanswered_leaves_;
  ++open_calls_;
  const client::Millis timeout = fault(50) ? client::Millis(pick(1'000)) : 30s;
  send(consumer::Leave{"a test", now_ + timeout, [this] { expect(--open_calls_ >= 0, "a leave is answered once"); }});
}

}  // namespace weir::test
