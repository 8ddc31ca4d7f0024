#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "consumer/src/alarm.hpp"
#include "consumer/src/context.hpp"
#include "consumer/src/group/commits.hpp"
#include "consumer/src/position/first_sight.hpp"
#include "consumer/src/position/group_start.hpp"

namespace weir::consumer {

/// Finds positions for the partitions that have none: the committed offset, or else where `auto.offset.reset` says.
/// A lookup that fails is repeated; it never falls through to a reset.
class PositionResolver {
 public:
  PositionResolver(Context& context, Commits& commits);

  /// The application has subscribed, assigned or unsubscribed.
  void note_subscription();
  void note_metadata();

  /// Whether the group's start has to be settled before the consumer joins.
  bool holds_join() const { return start_ && start_->holds_join(); }

  void poll(client::Time now);
  client::Time next_deadline() const { return std::min(alarm_.at(), start_ ? start_->next_deadline() : client::never); }

  /// Cuts short the wait after a failed lookup.
  void hurry(AssignedPartition& partition);

 private:
  /// The run that each partition was in when it was asked about.
  using Runs = std::map<TopicPartition, RunId>;

  void ask_committed(Runs runs, client::Time deadline);
  void ask_offsets(Runs runs, client::Time deadline);
  void take_offset(AssignedPartition& partition, const ListedOffset& listed);
  AssignedPartition* still_waiting(const TopicPartition& name, const Runs& runs);
  void start_from_reset_policy(AssignedPartition& partition);
  void fail(AssignedPartition& partition, const Error& error);
  void log_delays();

  Context& context_;
  FirstSight first_sight_;
  /// Only for a group under `latest`.
  std::optional<GroupStart> start_;
  bool needs_turn_ = false;
  Alarm alarm_;
  /// The partitions whose lookups have run into transient failures that are not logged yet, by cause.
  std::map<std::string, std::vector<TopicPartition>> delays_;
};

}  // namespace weir::consumer
