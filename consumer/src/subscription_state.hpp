#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <weir/consumer_config.hpp>

#include "client/src/time.hpp"
#include "consumer/src/fetch/messages.hpp"
#include "consumer/src/loans.hpp"
#include "consumer/src/poll_errors.hpp"
#include "consumer/src/topic_ids.hpp"
#include "consumer/src/topic_pattern.hpp"

namespace weir::consumer {

enum class ResetCause {
  asked,            ///< The application wants this end of the partition.
  policy,           ///< There is no offset, or the log no longer has it.
  seek_out_of_log,  ///< The application has sought an offset that the log lacks, on one side or the other.
};

struct AssignedPartition {
  /// Shared with the `Records` whose views name it.
  std::shared_ptr<const TopicPartition> name{};
  /// Changes whenever the position is set other than by reading.
  RunId run = 0;

  /// Follows the records that the application has been given, not those fetched. Empty until it is looked up.
  std::optional<FetchPosition> position{};
  /// Where to look for the position. Empty means the committed offset.
  std::optional<OffsetReset> reset{};
  ResetCause reset_cause = ResetCause::asked;
  /// The offset that the application has last sought, unless the position has been set otherwise since.
  std::optional<std::int64_t> sought{};
  /// When to look; `never` while a lookup is under way.
  client::Time lookup_at{};
  /// The last run in which a failed lookup was logged.
  RunId delay_logged_in = 0;

  /// What exceptions have destroyed, unless the application has sought back to it since.
  std::vector<Unfinished> abandoned{};
  /// The application has declared all before this offset finished.
  std::int64_t committed_by_hand = 0;

  /// The position is in a topic that has been deleted. Committed to its successor, it would skip records.
  bool is_obsolete = false;
  bool paused = false;
  /// Its position is being committed for the next owner, and must not move.
  bool is_revoking = false;
  bool after_error = false;
  std::optional<std::int64_t> end_offset{};
  /// The latest question about its end while that is open, or else 0.
  std::uint64_t end_question = 0;
  /// The answer. A fetch that arrives later may still be older.
  std::int64_t listed_end = 0;
  /// The last poll that it had a share of.
  std::uint64_t last_poll = 0;

  bool is_held_back() const { return paused || is_revoking; }
  std::optional<std::int64_t> lag() const {
    if (!position || !end_offset || end_question != 0) return std::nullopt;
    return std::max<std::int64_t>(std::max(*end_offset, listed_end) - position->offset, 0);
  }
};

/// What the consumer reads and how far it has got. It belongs to the application's thread, and notes each change that
/// the Fetcher has yet to hear of.
class SubscriptionState {
 public:
  using Partitions = std::map<TopicPartition, AssignedPartition>;

  explicit SubscriptionState(PollErrors& errors) : errors_(errors) {}

  /// Sorted, without repeats. With a pattern, its matches as far as the consumer knows them.
  const std::vector<std::string>& topics() const { return topics_; }
  const std::optional<TopicPattern>& pattern() const { return pattern_; }
  bool is_subscribed() const { return !topics_.empty() || pattern_; }
  bool is_subscribed_to(const std::string& topic) const;
  /// These return whether that is a change.
  bool subscribe(std::vector<std::string> topics);
  bool set_pattern(std::optional<TopicPattern> pattern);

  Partitions& partitions() { return partitions_; }
  const Partitions& partitions() const { return partitions_; }
  std::vector<TopicPartition> assignment() const;
  /// Null if it is not assigned.
  AssignedPartition* find(const TopicPartition& partition);

  /// Adds those that are new, and returns them.
  std::vector<TopicPartition> add(std::span<const TopicPartition> partitions);
  void remove(std::span<const TopicPartition> partitions);

  void seek(AssignedPartition& partition, const FetchPosition& position);
  void request_reset(AssignedPartition& partition, OffsetReset reset, ResetCause cause = ResetCause::asked);
  /// Drops what was fetched ahead, and fetches again from the position.
  void refetch(AssignedPartition& partition, bool after_error);
  void set_paused(AssignedPartition& partition, bool paused);
  void start_revoking(AssignedPartition& partition);

  /// The positions that are known, ready to commit.
  Offsets positions() const;
  /// The ids of the topics in which these partitions have their positions, where known.
  TopicIds topic_ids(const Offsets& offsets) const;

  /// Whether a partition has lost its position, or come without one, since the last call.
  bool take_new_lookups() { return std::exchange(has_new_lookups_, false); }
  /// The subscribed and assigned topics, if they may have changed since the last call.
  std::optional<std::set<std::string>> take_changed_topics();
  /// The partitions that the next `take_changed_targets` will cover.
  const std::set<TopicPartition>& changed_partitions() const { return changed_; }
  void take_changed_targets(std::vector<FetchTarget>& targets);

 private:
  void start_run(AssignedPartition& partition);

  PollErrors& errors_;
  std::vector<std::string> topics_;
  std::optional<TopicPattern> pattern_;
  Partitions partitions_;
  RunId last_run_ = 0;
  std::set<TopicPartition> changed_;
  bool topics_have_changed_ = false;
  bool has_new_lookups_ = false;
};

}  // namespace weir::consumer
