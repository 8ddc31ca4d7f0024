#include "consumer/src/group/membership.hpp"

#include <string>
#include <variant>

#include <fmt/core.h>

namespace weir::consumer {

using client::after;
using client::Time;

Membership::Membership(const ConsumerConfig& config, client::Logger logger, client::CoordinatorLookup& coordinator,
                       const OffsetCommitter& committer, Application application, GroupMetadata member)
    : config_(config),
      logger_(std::move(logger)),
      coordinator_(coordinator),
      committer_(committer),
      member_(std::move(member)),
      application_(std::move(application)),
      departures_(coordinator),
      backoff_(config.client) {}

void Membership::handle(GroupCommand command, Time now) {
  if (auto* leave = std::get_if<Leave>(&command)) {
    depart(std::move(*leave));
    end();
    notify(Left{});
  } else if (!is_fenced_) {
    obey(std::move(command), now);
  }
}

void Membership::poll(Time now, client::Outbox& outbox) {
  alarm_.reset();
  if (is_member()) check_poll_interval(now);
  departures_.poll(now, outbox);
  advance(now, outbox);

  const Due request = in_flight_ ? Due::nothing : due();
  if (request == Due::nothing) return;
  if (!alarm_.has_come(request == Due::at_once ? retry_at_ : std::max(retry_at_, next_heartbeat_), now)) return;
  if (auto route = coordinator_.route()) {
    next_heartbeat_ = after(now, heartbeat_interval_);
    send_request(std::move(*route), outbox);
  } else if (const auto& failure = coordinator_.failure(); failure && failure->recovery() == Recovery::fatal) {
    lose(*failure);
  }
}

void Membership::drop_request() {
  ++drops_;
  in_flight_ = false;
}

void Membership::beat_every(client::Millis interval, Time now) {
  heartbeat_interval_ = interval;
  next_heartbeat_ = after(now, interval);
}

void Membership::note_reply(const std::optional<Error>& failure, client::NodeId node, Time now) {
  in_flight_ = false;
  if (failure) {
    coordinator_.note_failure(node, failure->code(), now);
  } else {
    backoff_.reset();
    retry_at_ = {};
  }
}

bool Membership::retry_or_lose(const Error& failure, Time now) {
  if (failure.recovery() == Recovery::fatal) {
    lose(failure);
    return false;
  }
  logger_.debug("a request to the coordinator failed: {}", failure.message());
  backoff_.failed(now);
  retry_at_ = backoff_.ready_at();
  // A long backoff must not cost a member its session.
  if (is_member()) retry_at_ = next_heartbeat_ = std::min(retry_at_, next_heartbeat_);
  return true;
}

void Membership::lose(const Error& cause) {
  using enum ErrorCode;
  const ErrorCode code = cause.code();
  const bool is_refusal = code != unknown_member_id && code != illegal_generation && code != fenced_member_epoch;
  if (!is_refusal && member_.generation_id > 0) logger_.warn("partitions are lost: {}", cause.message());
  if (code == unknown_member_id || code == fenced_instance_id) may_be_listed_ = false;
  if (code == fenced_instance_id) is_fenced_ = true;
  end();
  notify(Lost{cause, is_refusal});
}

void Membership::check_poll_interval(Time now) {
  if (!alarm_.has_come(after(application_.last_poll(), config_.max_poll_interval), now)) return;
  const std::string reason =
      fmt::format("poll() was not called for max.poll.interval.ms={}", config_.max_poll_interval.count());
  depart({.reason = reason, .deadline = after(now, config_.client.request_timeout)});
  lose(Error(ErrorCode::unknown_member_id,
             fmt::format("group '{}': {}, so this member has left", config_.group_id, reason)));
}

void Membership::end() {
  drop_request();
  forget();
}

}  // namespace weir::consumer
