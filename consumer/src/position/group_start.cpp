#include "consumer/src/position/group_start.hpp"

#include <algorithm>
#include <utility>

#include "client/src/host/host.hpp"

namespace weir::consumer {

using client::Time;

GroupStart::GroupStart(Context& context, Commits& commits, const FirstSight& first_sight, Failure fail)
    : context_(context), commits_(commits), first_sight_(first_sight), fail_(std::move(fail)) {}

void GroupStart::note_subscription() {
  const SubscriptionState& subscriptions = context_.subscriptions;
  std::set<std::string> topics;
  if (!subscriptions.is_subscribed()) {
    for (const auto& [name, partition] : subscriptions.partitions()) topics.insert(name.topic);
  } else if (!subscriptions.pattern()) {
    topics.insert(subscriptions.topics().begin(), subscriptions.topics().end());
  }
  const bool is_subscribed = subscriptions.is_subscribed();
  const bool has_changed_mode = std::exchange(was_subscribed_, is_subscribed) != is_subscribed;
  if (has_changed_mode) holds_join_ = is_subscribed;
  if (!has_changed_mode && topics == topics_ && subscriptions.pattern() == pattern_) return;
  topics_ = std::move(topics);
  pattern_ = subscriptions.pattern();
  ++subscription_number_;
  age_ = Age::unknown;
  ask_age_at_ = {};
  std::erase_if(starts_, [&](const auto& entry) {
    return pattern_ ? !pattern_->matches(entry.first.topic) : !topics_.contains(entry.first.topic);
  });
  needs_turn_ = true;
}

void GroupStart::place(const AssignedPartition& partition) {
  waiting_[*partition.name] = partition.run;
  if (ask_age_at_ == client::never) ask_age_at_ = {};
  needs_turn_ = true;
}

void GroupStart::note_beginning(const TopicPartition& partition, const FetchPosition& position) {
  if (!is_relied_on_) return;
  if (age_ == Age::has_offsets && !first_sight_.is_newer(partition, position.topic_id)) return;
  starts_[partition] = {.position = position, .is_released = true};
  wants_commit_ = needs_turn_ = true;
}

void GroupStart::poll(Time now) {
  if (now < next_deadline()) return;
  needs_turn_ = false;
  alarm_.reset();
  if (age_ == Age::unknown && alarm_.has_come(ask_age_at_, now)) ask_age(now);
  drop_outdated_starts();
  ask_ends(now);
  commit(now);
  if (holds_join_ && knows_age() && !is_committing_ && (starts_.empty() || alarm_.has_come(gather_until_, now)))
    holds_join_ = false;
  place_waiting();
}

// Empty until metadata has answered for all topics.
std::optional<std::set<TopicPartition>> GroupStart::partitions_of_topics() const {
  const TopicView& view = context_.topics;
  if (pattern_ ? view.pattern != pattern_ : topics_.empty()) return std::nullopt;
  if (!std::ranges::all_of(topics_, [&](const std::string& topic) { return view.covers(topic); })) return std::nullopt;
  std::set<TopicPartition> partitions;
  for (const auto& [topic, count] : view.partition_counts) {
    if (pattern_ ? !std::ranges::binary_search(view.matches, topic) : !topics_.contains(topic)) continue;
    for (std::int32_t number = 0; number < count; ++number) partitions.insert({topic, number});
  }
  return partitions;
}

void GroupStart::ask_age(Time now) {
  auto partitions = partitions_of_topics();
  if (!partitions) return;
  // A consumer that an ACL keeps from all its topics has not started yet.
  const auto is_denied = [](const auto& refusal) { return !is_retriable(refusal.second); };
  if (partitions->empty() && std::ranges::any_of(context_.topics.refusals, is_denied)) {
    holds_join_ = false;
    return;
  }
  age_ = partitions->empty() ? Age::is_new : Age::being_asked;
  if (partitions->empty()) return;
  auto answer = context_.mailbox.relay<PartitionAnswers<CommittedOffset>>(
      [this, number = subscription_number_](const auto& answers) {
        if (number == subscription_number_) take_age(answers);
      });
  context_.heartbeat->send(CommittedQuery{.partitions = std::move(*partitions),
                                          .deadline = client::after(now, context_.config.client.request_timeout),
                                          .answer = std::move(answer),
                                          .waits_for_each = false});
}

void GroupStart::take_age(const PartitionAnswers<CommittedOffset>& answers) {
  needs_turn_ = true;
  const auto shows_offset = [](const auto& answer) {
    const Result<CommittedOffset>& committed = answer.second;
    return committed ? committed->has_value() : committed.error().code() == ErrorCode::unstable_offset_commit;
  };
  if (std::ranges::any_of(answers, shows_offset)) {
    age_ = Age::has_offsets;
  } else if (std::ranges::none_of(answers, [](const auto& answer) { return answer.second.has_value(); })) {
    const Error& error = answers.front().second.error();
    age_ = Age::unknown;
    const bool may_pass = error.recovery() == Recovery::retry;
    ask_age_at_ = may_pass ? after_pause() : client::never;
    holds_join_ = holds_join_ && may_pass;
    for (const auto& [name, run] : Runs(waiting_)) fail_if_waiting(name, error);
  } else {
    age_ = Age::is_new;
    gather_until_ = after_pause();
    for (const auto& [name, committed] : answers) starts_.try_emplace(name);
  }
}

// A member without partitions may keep its starts for long, and an end means nothing in the topic's successor.
void GroupStart::drop_outdated_starts() {
  const TopicIds& ids = context_.topics.ids;
  std::erase_if(starts_, [&](const auto& entry) {
    const auto id = ids.find(entry.first.topic);
    if (id == ids.end()) return context_.topics.covers(entry.first.topic);
    const std::optional<FetchPosition>& position = entry.second.position;
    return position ? position->topic_id != id->second : first_sight_.is_newer(entry.first, id->second);
  });
}

void GroupStart::ask_ends(Time now) {
  OffsetQuery query{.deadline = client::after(now, context_.config.client.request_timeout)};
  for (auto& [name, start] : starts_) {
    if (start.position || !alarm_.has_come(start.lookup_at, now)) continue;
    start.lookup_at = client::never;
    query.times[name] = latest_timestamp;
  }
  if (query.times.empty()) return;
  query.answer =
      context_.mailbox.relay<PartitionAnswers<ListedOffset>>([this](const auto& answers) { take_ends(answers); });
  context_.network->send(std::move(query));
}

void GroupStart::take_ends(const PartitionAnswers<ListedOffset>& answers) {
  needs_turn_ = true;
  for (const auto& [name, end] : answers) {
    const auto start = starts_.find(name);
    if (start == starts_.end() || start->second.position) continue;
    if (!end) {
      start->second.lookup_at = after_pause();
      fail_if_waiting(name, end.error());
    } else if (first_sight_.is_newer(name, end->topic_id)) {
      starts_.erase(start);
    } else {
      start->second.position = {end->offset, end->leader_epoch, end->topic_id};
    }
  }
}

void GroupStart::commit(Time now) {
  if (is_committing_) return;
  Offsets offsets;
  TopicIds ids;
  Runs unplaced;
  bool is_needed = false;
  bool lacks_ends = false;
  for (const auto& [name, start] : starts_) {
    lacks_ends = lacks_ends || !start.position;
    if (!start.position) continue;
    const AssignedPartition* partition = context_.subscriptions.find(name);
    if (partition && !partition->position && !partition->reset) {
      unplaced[name] = partition->run;
      is_needed = is_needed || !start.is_released;
    } else if (partition && !start.is_released) {
      // The application has sought its own place.
      continue;
    }
    offsets[name] = {start.position->offset, start.position->leader_epoch};
    if (!start.position->topic_id.is_zero()) ids[name.topic] = start.position->topic_id;
  }
  if (offsets.empty()) return;
  const bool is_due = is_needed || holds_join_ || (wants_commit_ && alarm_.has_come(commit_at_, now));
  if (!is_due) return;
  if (lacks_ends && !alarm_.has_come(gather_until_, now)) return;
  wants_commit_ = is_committing_ = true;
  commits_.commit_first(
      offsets, std::move(ids), holds_join_,
      [this, offsets, unplaced](const Result<Offsets>& outcome) { take_commit(offsets, unplaced, outcome); });
}

void GroupStart::take_commit(const Offsets& offered, const Runs& unplaced, const Result<Offsets>& outcome) {
  is_committing_ = false;
  needs_turn_ = true;
  if (std::exchange(holds_join_, false) && !outcome && outcome.error().code() == ErrorCode::unknown_member_id) {
    age_ = Age::has_members;
    starts_.clear();
    return;
  }
  if (!outcome && outcome.error().recovery() == Recovery::fatal) {
    context_.logger.warn("cannot commit where the group starts: {}", outcome.error().message());
    wants_commit_ = false;
  }
  for (const auto& [name, offer] : offered) {
    const auto start = starts_.find(name);
    if (start == starts_.end() || !start->second.position || start->second.position->offset != offer.offset) continue;
    if (!outcome || !outcome->contains(name)) {
      start->second.is_released = true;
      commit_at_ = after_pause();
      continue;
    }
    AssignedPartition* partition = find_in(unplaced, name);
    if (!partition) partition = find_in(waiting_, name);
    if (const OffsetAndMetadata& standing = outcome->at(name); partition) {
      context_.subscriptions.seek(*partition,
                                  {standing.offset, standing.leader_epoch, start->second.position->topic_id});
    }
    starts_.erase(start);
  }
}

void GroupStart::place_waiting() {
  std::erase_if(waiting_, [&](const auto& entry) {
    AssignedPartition* partition = find_in(waiting_, entry.first);
    if (!partition) return true;
    const auto start = starts_.find(entry.first);
    if (start == starts_.end()) {
      if (knows_age()) context_.subscriptions.request_reset(*partition, OffsetReset::earliest, ResetCause::policy);
      return knows_age();
    }
    if (start->second.is_released) context_.subscriptions.seek(*partition, start->second.position.value());
    return start->second.is_released;
  });
}

AssignedPartition* GroupStart::find_in(const Runs& runs, const TopicPartition& name) {
  const auto run = runs.find(name);
  AssignedPartition* partition = context_.subscriptions.find(name);
  return partition && run != runs.end() && partition->run == run->second ? partition : nullptr;
}

void GroupStart::fail_if_waiting(const TopicPartition& name, const Error& error) {
  if (AssignedPartition* partition = find_in(waiting_, name)) fail_(*partition, error);
  waiting_.erase(name);
}

Time GroupStart::after_pause() const {
  return client::after(client::host().now(), context_.config.client.retry_backoff_max);
}

}  // namespace weir::consumer
