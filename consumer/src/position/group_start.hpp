#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "consumer/src/alarm.hpp"
#include "consumer/src/context.hpp"
#include "consumer/src/group/commits.hpp"
#include "consumer/src/position/first_sight.hpp"

namespace weir::consumer {

/// Decides where a group's partition without a committed offset starts under `auto.offset.reset=latest`.
///
/// A group is new if it has no offset in any of this consumer's topics, and no members. Then it starts at their ends,
/// which its first member commits before it joins. So in any other group, a partition without an offset has appeared
/// since, and starts at its beginning. A coordinator takes an outsider's commit only while the group has no members,
/// which is how a newcomer learns of those that started before their topics existed.
///
/// Members that start together may each commit. That skips nothing, since none has joined until then.
/// Without a subscription, or if that commit fails, the ends are committed when the first of them is needed.
class GroupStart {
 public:
  /// Hears why a partition that was handed to `place()` has no position yet. It must be handed in again.
  using Failure = std::function<void(AssignedPartition&, const Error&)>;

  GroupStart(Context& context, Commits& commits, const FirstSight& first_sight, Failure fail);

  /// The application has subscribed, assigned or unsubscribed.
  void note_subscription();
  /// The metadata or the assignment has changed.
  void note_change() { needs_turn_ = true; }

  /// The consumer has asked for a committed offset. One that seeks all its partitions never does.
  void note_reliance() { is_relied_on_ = true; }
  /// Takes a partition that has no committed offset. A later `poll()` gives it a position, or has it reset.
  void place(const AssignedPartition& partition);
  /// A partition has been reset to this beginning. That is committed if the next consumer might take the group for new.
  void note_beginning(const TopicPartition& partition, const FetchPosition& position);

  /// Whether the consumer must not join its group yet.
  bool holds_join() const { return holds_join_; }

  void poll(client::Time now);
  client::Time next_deadline() const { return needs_turn_ ? client::Time{} : alarm_.at(); }

 private:
  enum class Age { unknown, being_asked, is_new, has_members, has_offsets };
  using Runs = std::map<TopicPartition, RunId>;

  /// Where a partition starts, until that is committed.
  struct Start {
    std::optional<FetchPosition> position{};
    /// `never` while a lookup is under way.
    client::Time lookup_at{};
    /// Whether the partition need not wait for the commit, since one has failed or it is being read already.
    bool is_released = false;
  };

  std::optional<std::set<TopicPartition>> partitions_of_topics() const;
  void ask_age(client::Time now);
  void take_age(const PartitionAnswers<CommittedOffset>& answers);
  void drop_outdated_starts();
  void ask_ends(client::Time now);
  void take_ends(const PartitionAnswers<ListedOffset>& answers);
  void commit(client::Time now);
  void take_commit(const Offsets& offered, const Runs& unplaced, const Result<Offsets>& outcome);
  bool knows_age() const { return age_ != Age::unknown && age_ != Age::being_asked; }
  void place_waiting();
  /// Null if the partition has gone, or has been given a position otherwise.
  AssignedPartition* find_in(const Runs& runs, const TopicPartition& name);
  void fail_if_waiting(const TopicPartition& name, const Error& error);
  client::Time after_pause() const;

  Context& context_;
  Commits& commits_;
  const FirstSight& first_sight_;
  Failure fail_;

  /// What the age is of: a pattern, or else these topics.
  std::optional<TopicPattern> pattern_;
  std::set<std::string> topics_;
  std::uint64_t subscription_number_ = 0;
  Age age_ = Age::unknown;
  client::Time ask_age_at_{};

  std::map<TopicPartition, Start> starts_;
  Runs waiting_;
  /// Until then the commit waits for all ends. After that, a partition without a leader holds up no other.
  client::Time gather_until_{};
  bool was_subscribed_ = false;
  bool holds_join_ = false;
  bool is_relied_on_ = false;
  bool wants_commit_ = false;
  bool is_committing_ = false;
  client::Time commit_at_{};

  bool needs_turn_ = false;
  Alarm alarm_;
};

}  // namespace weir::consumer
