#include "consumer/src/group/commits.hpp"

#include <utility>

#include "client/src/host/host.hpp"
#include "client/src/user_code.hpp"

namespace weir::consumer {

using client::after;
using client::Time;

constexpr client::Millis min_idle_interval{100};
constexpr client::Millis commit_warning_interval{30'000};

Commits::Commits(Context& context)
    : context_(context),
      member_(GroupMetadata{.group_id = context.config.group_id}),
      next_auto_commit_(after(client::host().now(), context.config.auto_commit_interval)) {}

Commits::Outcome Commits::commit(Offsets offsets, Time deadline, IfMissing if_missing) {
  auto outcome = std::make_shared<std::optional<Result<void>>>();
  send(std::move(offsets), deadline, true, if_missing,
       [outcome](Result<void> result) { *outcome = std::move(result); });
  return outcome;
}

void Commits::commit_async(Offsets offsets, CommitCallback callback, IfMissing if_missing) {
  auto done = [this, offsets, callback = std::move(callback)](const Result<void>& result) {
    if (callback) {
      due_callbacks_.emplace_back([=] { callback(offsets, result); });
    } else if (!result) {
      warn_of(result.error());
    }
  };
  send(std::move(offsets), after(client::host().now(), context_.config.client.request_timeout), false, if_missing,
       std::move(done));
}

void Commits::commit_first(Offsets offsets, TopicIds ids, bool as_outsider, std::function<void(Result<Offsets>)> done) {
  const Result<GroupMetadata> member = as_outsider ? GroupMetadata{.group_id = context_.config.group_id} : member_;
  if (!member) return done(member.error());
  ++open_commits_;
  auto relayed = context_.mailbox.relay<Result<Offsets>>([this, done = std::move(done)](Result<Offsets> result) {
    --open_commits_;
    done(std::move(result));
  });
  const Time deadline = after(client::host().now(), context_.config.client.request_timeout);
  context_.heartbeat->send(FirstCommit{std::move(offsets), std::move(ids), *member, deadline, std::move(relayed)});
}

void Commits::auto_commit(Time now) {
  if (!is_automatic()) return;
  context_.finished.collect_abandoned();
  if (now < next_auto_commit_) return;
  next_auto_commit_ = after(now, context_.config.auto_commit_interval);
  if (member_) commit_async(context_.finished.offsets(), {}, IfMissing::skip);
}

// A poll that is waiting has nothing new to commit, so a very short interval need not keep it awake.
Time Commits::next_deadline() const {
  return is_automatic()
             ? after(next_auto_commit_, std::max(min_idle_interval - context_.config.auto_commit_interval, {}))
             : client::never;
}

void Commits::run_callbacks() {
  // Only those due now: a callback that commits again may have that commit fail at once.
  for (std::size_t due = due_callbacks_.size(); due > 0; --due) {
    const std::function<void()> callback = std::move(due_callbacks_.front());
    due_callbacks_.pop_front();
    if (auto ran = client::run_user_code("a commit callback", callback); !ran) context_.errors.push(ran.error());
  }
}

// In an outage every commit fails, with whichever of the transient errors it happens to meet.
void Commits::warn_of(const Error& failure) {
  const Time now = client::host().now();
  const ErrorCode kind = is_retriable(failure.code()) ? ErrorCode::timed_out : failure.code();
  if (kind == warned_of_ && now < quiet_until_) return context_.logger.debug("a commit failed: {}", failure.message());
  context_.logger.warn("a commit failed: {}", failure.message());
  warned_of_ = kind;
  quiet_until_ = after(now, commit_warning_interval);
}

void Commits::send(Offsets offsets, Time deadline, bool retry, IfMissing if_missing,
                   std::function<void(Result<void>)> done) {
  if (offsets.empty()) return done({});
  if (!member_) return context_.meter.timing_commit(std::move(done))(member_.error());
  ++open_commits_;
  auto relayed = context_.mailbox.relay<Result<void>>([this, done = std::move(done)](Result<void> result) {
    --open_commits_;
    done(std::move(result));
  });
  // Timed before the relay, which waits for the next poll.
  relayed = context_.meter.timing_commit(std::move(relayed));
  TopicIds ids = context_.subscriptions.topic_ids(offsets);
  context_.heartbeat->send(
      Commit{std::move(offsets), *member_, deadline, retry, std::move(relayed), std::move(ids), if_missing});
}

}  // namespace weir::consumer
