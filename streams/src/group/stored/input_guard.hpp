#pragma once

#include <vector>

#include <weir/consumer.hpp>

#include "streams/src/group/stored/commit_guard.hpp"
#include "streams/src/group/stored/join_watch.hpp"
#include "streams/src/group/stored/stored_context.hpp"

namespace weir::streams {

/// Decides where a stream thread reads a partition that has no offset, or whose offset is no longer in the log. The
/// consumer has `auto.offset.reset=none`, and so never moves by itself.
class InputGuard {
 public:
  /// All must outlive it.
  InputGuard(StoredContext& context, Consumer& consumer, CommitGuard& commits)
      : context_(context), consumer_(consumer), commits_(commits), lookup_(context.facts.layout), joins_(context) {}

  /// Call it at the end of each rebalance.
  void on_assigned() { joins_.watch(consumer_.assignment()); }

  /// As `InputConsumer::start_offsets`.
  Result<Offsets> start_offsets(const std::vector<TopicPartition>& partitions, const Wait& wait);

  /// Deals with the errors of a poll that concern a position, or turns them into refusals.
  Result<Records> screen(Result<Records> polled, const std::stop_token& stop);

 private:
  Offsets settle(const std::vector<TopicPartition>& partitions, const Wait& wait);
  Offsets choose_starts(const std::vector<TopicPartition>& partitions, const Wait& wait);
  void note_refills(const std::vector<TopicPartition>& partitions);
  void send_note();
  void start_added_partitions(const Wait& wait);
  void handle(const Error& error, const Wait& wait);

  StoredContext& context_;
  Consumer& consumer_;
  CommitGuard& commits_;
  TaskLookup lookup_;
  JoinWatch joins_;
  /// What the record has yet to hear.
  ApplicationRecord note_;
};

}  // namespace weir::streams
