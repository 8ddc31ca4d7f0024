#include "consumer/src/position/position_resolver.hpp"

#include <utility>

#include "client/src/host/host.hpp"

namespace weir::consumer {

using client::Time;

PositionResolver::PositionResolver(Context& context, Commits& commits) : context_(context) {
  if (context.config.group_id.empty() || context.config.auto_offset_reset != OffsetReset::latest) return;
  start_.emplace(context, commits, first_sight_,
                 [this](AssignedPartition& partition, const Error& error) { fail(partition, error); });
}

void PositionResolver::note_subscription() {
  if (start_) start_->note_subscription();
}

void PositionResolver::note_metadata() {
  first_sight_.note(context_.topics);
  if (start_) start_->note_change();
}

void PositionResolver::poll(Time now) {
  bool has_news = context_.subscriptions.take_new_lookups();
  if (start_) {
    if (has_news) start_->note_change();
    start_->poll(now);
    has_news |= context_.subscriptions.take_new_lookups();
  }
  if (!std::exchange(needs_turn_, false) && !has_news && now < alarm_.at()) return;
  alarm_.reset();
  log_delays();

  Runs need_committed;
  Runs need_reset;
  for (auto& [name, partition] : context_.subscriptions.partitions()) {
    if (partition.position) continue;
    if (!partition.reset && !context_.heartbeat && now >= partition.lookup_at) start_from_reset_policy(partition);
    if (!alarm_.has_come(partition.lookup_at, now)) continue;
    partition.lookup_at = client::never;
    (partition.reset ? need_reset : need_committed)[name] = partition.run;
  }
  const Time deadline = client::after(now, context_.config.client.request_timeout);
  if (!need_committed.empty()) ask_committed(std::move(need_committed), deadline);
  if (!need_reset.empty()) ask_offsets(std::move(need_reset), deadline);
}

void PositionResolver::hurry(AssignedPartition& partition) {
  if (partition.lookup_at != client::never) partition.lookup_at = {};
  needs_turn_ = true;
}

void PositionResolver::ask_committed(Runs runs, Time deadline) {
  if (start_) start_->note_reliance();
  CommittedQuery query{.deadline = deadline};
  for (const auto& [name, run] : runs) query.partitions.insert(name);
  query.answer =
      context_.mailbox.relay<PartitionAnswers<CommittedOffset>>([this, runs = std::move(runs)](const auto& answers) {
        for (const auto& [name, committed] : answers) {
          AssignedPartition* partition = still_waiting(name, runs);
          if (!partition) continue;
          if (!committed) {
            fail(*partition, committed.error());
          } else if (*committed) {
            context_.subscriptions.seek(*partition, {(*committed)->offset, (*committed)->leader_epoch});
          } else {
            start_from_reset_policy(*partition);
          }
        }
      });
  context_.heartbeat->send(std::move(query));
}

void PositionResolver::ask_offsets(Runs runs, Time deadline) {
  OffsetQuery query{.deadline = deadline};
  for (const auto& [name, run] : runs) {
    const bool from_start = context_.subscriptions.find(name)->reset == OffsetReset::earliest;
    query.times[name] = from_start ? earliest_timestamp : latest_timestamp;
  }
  query.answer =
      context_.mailbox.relay<PartitionAnswers<ListedOffset>>([this, runs = std::move(runs)](const auto& answers) {
        for (const auto& [name, listed] : answers) {
          AssignedPartition* partition = still_waiting(name, runs);
          if (!partition) continue;
          if (listed) {
            take_offset(*partition, *listed);
          } else {
            fail(*partition, listed.error());
          }
        }
      });
  context_.network->send(std::move(query));
}

void PositionResolver::take_offset(AssignedPartition& partition, const ListedOffset& listed) {
  const FetchPosition position{listed.offset, listed.leader_epoch, listed.topic_id};
  const ResetCause cause = partition.reset_cause;
  if (partition.reset == OffsetReset::latest) {
    const bool would_skip =
        cause == ResetCause::seek_out_of_log
            ? partition.sought <= listed.offset
            : cause == ResetCause::policy && first_sight_.is_newer(*partition.name, listed.topic_id);
    if (would_skip) return context_.subscriptions.request_reset(partition, OffsetReset::earliest, ResetCause::policy);
    partition.end_offset = listed.offset;
  } else if (start_ && cause == ResetCause::policy) {
    start_->note_beginning(*partition.name, position);
  }
  context_.subscriptions.seek(partition, position);
}

AssignedPartition* PositionResolver::still_waiting(const TopicPartition& name, const Runs& runs) {
  AssignedPartition* partition = context_.subscriptions.find(name);
  return partition && partition->run == runs.at(name) ? partition : nullptr;
}

void PositionResolver::start_from_reset_policy(AssignedPartition& partition) {
  if (context_.config.auto_offset_reset == OffsetReset::none) {
    return fail(partition, Error(ErrorCode::no_offset, "no offset is committed, and auto.offset.reset is none"));
  }
  if (start_) return start_->place(partition);
  context_.subscriptions.request_reset(partition, context_.config.auto_offset_reset, ResetCause::policy);
}

void PositionResolver::fail(AssignedPartition& partition, const Error& error) {
  if (error.recovery() == Recovery::fatal) {
    context_.errors.push(error.with_partition(*partition.name));
  } else if (std::exchange(partition.delay_logged_in, partition.run) != partition.run) {
    delays_[error.cause()].push_back(*partition.name);
  }
  partition.lookup_at = client::after(client::host().now(), context_.config.client.retry_backoff_max);
  needs_turn_ = true;
}

void PositionResolver::log_delays() {
  for (const auto& [cause, partitions] : std::exchange(delays_, {})) {
    context_.logger.warn("no position yet for {}{}: {}", to_string(partitions.front()),
                         partitions.size() > 1 ? fmt::format(" and {} more", partitions.size() - 1) : "", cause);
  }
}

}  // namespace weir::consumer
