#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include <weir/consumer_config.hpp>

#include "client/src/logger.hpp"
#include "client/src/machine/backoff.hpp"
#include "client/src/machine/machine.hpp"
#include "client/src/metadata/coordinator_lookup.hpp"
#include "consumer/src/alarm.hpp"
#include "consumer/src/group/departures.hpp"
#include "consumer/src/group/group_errors.hpp"
#include "consumer/src/group/messages.hpp"
#include "consumer/src/group/offset_committer.hpp"

namespace weir::consumer {

/// One member's dealings with its coordinator, on the heartbeat thread. When to give partitions up is decided by the
/// `Rebalancer` on the application's thread.
///
/// This is the core of every group protocol. It finds the coordinator, keeps one request under way at most, times
/// heartbeats and retries, drops stale replies, watches `max.poll.interval.ms`, and ends a membership by leaving, loss
/// or fencing. A subclass is a dialect, which knows only what its protocol's messages say.
class Membership : public client::Machine, public CommittingMember {
 public:
  struct Application {
    std::function<void(GroupEvent)> notify;
    std::function<client::Time()> last_poll;
  };

  using CommittingMember::handle;
  void handle(GroupCommand command, client::Time now);

  void poll(client::Time now, client::Outbox& outbox) final;
  client::Time next_deadline() const final { return std::min(alarm_.at(), departures_.next_deadline()); }

 protected:
  enum class Due { nothing, next_heartbeat, at_once };

  Membership(const ConsumerConfig& config, client::Logger logger, client::CoordinatorLookup& coordinator,
             const OffsetCommitter& committer, Application application, GroupMetadata member);

  /// Sends the one request, and calls `on_reply(reply, failure, now)` unless it has been dropped meanwhile; then it
  /// calls `on_stale(reply)`. `failure` is an optional error, the connection's or the response's.
  template <class Request>
  void send(client::Route route, Request request, client::Outbox& outbox, auto on_reply, auto on_stale) {
    in_flight_ = may_be_listed_ = true;
    outbox.send(std::move(route), std::move(request),
                [this, drops = drops_, on_reply, on_stale](const client::Reply<Request>& reply, client::Time now) {
                  if (drops != drops_) return on_stale(reply);
                  const std::optional<Error> failure = failure_in(reply.response);
                  note_reply(failure, reply.exchange.node, now);
                  on_reply(reply, failure, now);
                });
  }

  template <class Request>
  void send(client::Route route, Request request, client::Outbox& outbox, auto on_reply) {
    send(std::move(route), std::move(request), outbox, std::move(on_reply), [](const client::Reply<Request>&) {});
  }

  bool is_in_flight() const { return in_flight_; }
  /// Stops waiting for the request that is under way, whose reply will be stale.
  void drop_request();

  /// From now on each request is followed by a heartbeat after this long, and the next one is due that long from `now`.
  void beat_every(client::Millis interval, client::Time now);
  void beat_at(client::Time when) { next_heartbeat_ = when; }

  /// For a failure that means nothing special to the dialect. Backs off and returns true if it may pass, and otherwise
  /// loses the membership.
  bool retry_or_lose(const Error& failure, client::Time now);
  /// Ends the membership, and tells the application.
  void lose(const Error& cause);

  /// Whether the coordinator may hold a place for this member, even after a refusal or a join without an answer.
  bool may_be_listed() const { return may_be_listed_; }
  /// Completes `leave` with this request, or without it if the member cannot be listed.
  template <class Request>
  void send_farewell(Request request, client::Lane lane, Leave leave) {
    if (!std::exchange(may_be_listed_, false)) return leave.finish();
    logger_.info("leaving group '{}': {}", config_.group_id, leave.reason);
    departures_.add(std::move(request), lane, std::move(leave));
  }

  void notify(GroupEvent::What what) { application_.notify({++last_event_, std::move(what)}); }
  bool is_latest_event(EventNumber seen) const { return seen == last_event_; }
  /// Whether a new membership may start: nothing of the last one is still on its way.
  bool has_clean_slate() const { return committer_.has_settled(committer_.ticket()) && departures_.empty(); }

  const ConsumerConfig& config_;
  const client::Logger logger_;
  client::CoordinatorLookup& coordinator_;
  const OffsetCommitter& committer_;
  GroupMetadata member_;
  Alarm alarm_;

 private:
  // What a dialect provides.

  /// Takes any command but `Leave`. A fenced member gets none.
  virtual void obey(GroupCommand command, client::Time now) = 0;
  /// Whether the group counts on its heartbeats, and so on the application's polls.
  virtual bool is_member() const = 0;
  /// Its own work, in each turn before `due` is asked.
  virtual void advance(client::Time now, client::Outbox& outbox) = 0;
  /// When it has a request to send. The core adds the backoff after a failure.
  virtual Due due() const = 0;
  /// Calls `send`.
  virtual void send_request(client::Route route, client::Outbox& outbox) = 0;
  /// Calls `send_farewell`, or finishes `leave` itself. `forget` follows.
  virtual void depart(Leave leave) = 0;
  /// The membership has ended: forgets what was assigned, and waits for a command to join again.
  virtual void forget() = 0;

  template <class Response>
  std::optional<Error> failure_in(const Result<Response>& response) const {
    if (!response) return response.error();
    if (response->error_code == ErrorCode::none) return std::nullopt;
    if constexpr (requires { response->error_message; }) {
      return group_error(response->error_code, config_, response->error_message);
    } else {
      return group_error(response->error_code, config_);
    }
  }

  void note_reply(const std::optional<Error>& failure, client::NodeId node, client::Time now);
  void check_poll_interval(client::Time now);
  void end();

  Application application_;
  EventNumber last_event_ = 0;
  Departures departures_;
  bool may_be_listed_ = false;
  /// For good: joining again would fence the other process in turn.
  bool is_fenced_ = false;

  bool in_flight_ = false;
  std::uint64_t drops_ = 0;
  client::Millis heartbeat_interval_{};
  client::Time next_heartbeat_{};
  client::Backoff backoff_;
  client::Time retry_at_{};
};

}  // namespace weir::consumer
