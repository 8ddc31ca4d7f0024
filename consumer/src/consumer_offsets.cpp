// The calls about a consumer's positions, its group's commits and the ends of partitions.

#include <algorithm>
#include <memory>
#include <utility>

#include <weir/consumer.hpp>

#include "client/src/commit_metadata.hpp"
#include "client/src/host/host.hpp"
#include "consumer/src/arguments.hpp"
#include "consumer/src/consumer_impl.hpp"

namespace weir {
namespace {

using consumer::IfMissing;
using consumer::PartitionAnswers;

Result<void> check_offsets(const Offsets& offsets) {
  for (const auto& [partition, position] : offsets) {
    if (auto valid = consumer::check_offset(partition, position.offset); !valid) return valid;
    if (auto fits = client::check_commit_metadata(partition, position); !fits) return fits;
  }
  return {};
}

std::map<TopicPartition, Timestamp> all_at(const std::vector<TopicPartition>& partitions, Timestamp time) {
  std::map<TopicPartition, Timestamp> times;
  for (const TopicPartition& partition : partitions) times[partition] = time;
  return times;
}

/// Gathers the instalments of an answer. It is shared with the query, which may outlive the call that asked.
template <class T>
struct Gathered {
  std::map<TopicPartition, T> values;
  std::optional<Error> failure;

  static consumer::AnswerCallback<T> filler(consumer::Mailbox& mailbox, std::shared_ptr<Gathered> self) {
    return mailbox.relay<PartitionAnswers<T>>([self = std::move(self)](PartitionAnswers<T> answers) {
      for (auto& [partition, answer] : answers) {
        if (answer) {
          self->values.emplace(partition, std::move(*answer));
        } else if (!self->failure) {
          self->failure = answer.error();
        }
      }
    });
  }
};

}  // namespace

Result<void> Consumer::commit(const Wait& wait) {
  if (auto allowed = Impl::check_has_group(impl_.get(), "commit()"); !allowed) return allowed;
  return impl_->commit(impl_->context.subscriptions.positions(), IfMissing::skip, wait);
}

Result<void> Consumer::commit(const Offsets& offsets, const Wait& wait) {
  if (auto allowed = Impl::check_has_group(impl_.get(), "commit()"); !allowed) return allowed;
  return impl_->commit(offsets, IfMissing::fail, wait);
}

Result<void> Consumer::Impl::commit(const Offsets& offsets, IfMissing if_missing, const Wait& wait) {
  if (auto valid = check_offsets(offsets); !valid) return valid;
  context.mailbox.deliver();
  context.finished.note_commit(offsets);
  const Limit limit = limit_of(wait);
  const auto outcome = commits.commit(offsets, limit.deadline, if_missing);
  if (auto ended = await_answer("committing offsets", limit, [&] { return outcome->has_value(); }); !ended)
    return ended;
  run_commit_callbacks();
  return **outcome ? Result<void>() : explain((*outcome)->error());
}

Result<void> Consumer::commit_async(CommitCallback callback) {
  if (auto allowed = Impl::check_has_group(impl_.get(), "commit_async()"); !allowed) return allowed;
  return impl_->commit_async(impl_->context.subscriptions.positions(), IfMissing::skip, std::move(callback));
}

Result<void> Consumer::commit_async(Offsets offsets, CommitCallback callback) {
  if (auto allowed = Impl::check_has_group(impl_.get(), "commit_async()"); !allowed) return allowed;
  return impl_->commit_async(std::move(offsets), IfMissing::fail, std::move(callback));
}

Result<void> Consumer::Impl::commit_async(Offsets offsets, IfMissing if_missing, CommitCallback callback) {
  if (auto valid = check_offsets(offsets); !valid) return valid;
  run_commit_callbacks();
  context.finished.note_commit(offsets);
  commits.commit_async(std::move(offsets), std::move(callback), if_missing);
  return {};
}

Result<Offsets> Consumer::committed(const std::vector<TopicPartition>& partitions, const Wait& wait) {
  if (auto allowed = Impl::check_has_group(impl_.get(), "committed()"); !allowed) return allowed.error();
  for (const TopicPartition& partition : partitions) {
    if (auto valid = consumer::check_partition(partition); !valid) return valid.error();
  }
  const Impl::Limit limit = impl_->limit_of(wait);
  const std::set<TopicPartition> asked(partitions.begin(), partitions.end());
  const auto answers = std::make_shared<Gathered<consumer::CommittedOffset>>();
  impl_->context.heartbeat->send(
      consumer::CommittedQuery{asked, limit.deadline, answers->filler(impl_->context.mailbox, answers)});
  auto ended = impl_->await_answer("reading committed offsets", limit,
                                   [&] { return answers->failure || answers->values.size() == asked.size(); });
  if (!ended) return ended.error();
  if (answers->failure) return impl_->explain(*answers->failure);

  Offsets offsets;
  for (const auto& [partition, offset] : answers->values) {
    if (offset) offsets[partition] = *offset;
  }
  return offsets;
}

Result<std::int64_t> Consumer::position(const TopicPartition& partition, const Wait& wait) {
  const auto found = Impl::find_assigned(impl_.get(), partition);
  if (!found) return found.error();
  consumer::AssignedPartition& assigned = **found;
  if (assigned.position) return assigned.position->offset;

  impl_->resolver.hurry(assigned);
  std::optional<Error> failure;
  const Impl::Limit limit = impl_->limit_of(wait);
  const consumer::TopicView& view = impl_->context.topics;
  // The resolver waits for a partition to appear, as `poll()` should. This call must not, unless the group vouches for
  // the partition, or the topic is about to be created.
  const auto is_doubted = [&] {
    if (impl_->context.subscriptions.is_subscribed() || !view.covers(partition.topic)) return false;
    return !view.has(partition) &&
           (view.partition_counts.contains(partition.topic) || !impl_->context.config.allow_auto_create_topics);
  };
  std::shared_ptr<Gathered<consumer::ListedOffset>> probe;
  auto ended = impl_->await(fmt::format("finding the position of {}", to_string(partition)), limit, [&] {
    impl_->resolver.poll(client::host().now());
    impl_->synchronize_topics();
    if (!probe && is_doubted()) {
      probe = std::make_shared<Gathered<consumer::ListedOffset>>();
      impl_->context.network->send(consumer::OffsetQuery{all_at({partition}, consumer::latest_timestamp),
                                                         limit.deadline, probe->filler(impl_->context.mailbox, probe),
                                                         true});
    }
    failure = impl_->context.errors.pop(partition);
    if (!failure && probe) failure = probe->failure;
    return assigned.position || failure;
  });
  if (assigned.position) return assigned.position->offset;
  if (failure) return *failure;
  const auto& refusals = view.refusals;
  if (const auto refusal = refusals.find(partition.topic);
      refusal != refusals.end() && ended.error().code() == ErrorCode::timed_out) {
    return consumer::topic_error(partition.topic, refusal->second);
  }
  return ended.error();
}

Result<void> Consumer::seek(const TopicPartition& partition, std::int64_t offset) {
  return seek(partition, OffsetAndMetadata{.offset = offset});
}

Result<void> Consumer::seek(const TopicPartition& partition, const OffsetAndMetadata& position) {
  const auto assigned = Impl::find_assigned(impl_.get(), partition);
  if (!assigned) return assigned.error();
  if (auto valid = consumer::check_offset(partition, position.offset); !valid) return valid;
  consumer::AssignedPartition& moved = **assigned;
  impl_->context.finished.note_seek(moved, position.offset);
  impl_->context.subscriptions.seek(moved, {position.offset, position.leader_epoch});
  moved.sought = position.offset;
  return {};
}

Result<void> Consumer::seek_to_beginning(const std::vector<TopicPartition>& partitions) {
  return Impl::change_all(impl_.get(), partitions, [](auto& context, auto& partition) {
    context.finished.note_seek(partition, 0);
    context.subscriptions.request_reset(partition, OffsetReset::earliest);
  });
}

Result<void> Consumer::seek_to_end(const std::vector<TopicPartition>& partitions) {
  return Impl::change_all(impl_.get(), partitions, [](auto& context, auto& partition) {
    context.finished.note_seek(partition, 0);
    context.subscriptions.request_reset(partition, OffsetReset::latest);
  });
}

std::optional<std::int64_t> Consumer::current_lag(const TopicPartition& partition) {
  if (!Impl::check_open(impl_.get())) return std::nullopt;
  impl_->context.mailbox.deliver();
  const consumer::AssignedPartition* assigned = impl_->context.subscriptions.find(partition);
  return assigned ? assigned->lag() : std::nullopt;
}

Result<void> Consumer::refresh_lag(const std::vector<TopicPartition>& partitions) {
  if (auto assigned = Impl::change_all(impl_.get(), partitions, [](auto&, auto&) {}); !assigned) return assigned;
  for (const TopicPartition& name : partitions) impl_->lags.refresh(*impl_->context.subscriptions.find(name));
  return {};
}

Result<PartitionOffsets> Consumer::beginning_offsets(const std::vector<TopicPartition>& partitions, const Wait& wait) {
  return Impl::list_offsets(impl_.get(), all_at(partitions, consumer::earliest_timestamp), wait);
}

Result<PartitionOffsets> Consumer::end_offsets(const std::vector<TopicPartition>& partitions, const Wait& wait) {
  return Impl::list_offsets(impl_.get(), all_at(partitions, consumer::latest_timestamp), wait);
}

Result<PartitionOffsets> Consumer::offsets_for_times(const std::map<TopicPartition, Timestamp>& times,
                                                     const Wait& wait) {
  for (const auto& [partition, time] : times) {
    if (time < 0) return Error(ErrorCode::invalid_argument, "a timestamp cannot be negative").with_partition(partition);
  }
  return Impl::list_offsets(impl_.get(), times, wait);
}

Result<PartitionOffsets> Consumer::Impl::list_offsets(Impl* impl, const std::map<TopicPartition, Timestamp>& times,
                                                      const Wait& wait) {
  if (auto open = check_open(impl); !open) return open.error();
  for (const auto& [partition, time] : times) {
    if (auto valid = consumer::check_partition(partition); !valid) return valid.error();
  }
  const Limit limit = impl->limit_of(wait);
  const auto answers = std::make_shared<Gathered<consumer::ListedOffset>>();
  impl->context.network->send(
      consumer::OffsetQuery{times, limit.deadline, answers->filler(impl->context.mailbox, answers), true});
  auto ended = impl->await_answer("looking up offsets", limit,
                                  [&] { return answers->failure || answers->values.size() == times.size(); });
  if (!ended) return ended.error();
  if (answers->failure) return impl->explain(*answers->failure);

  PartitionOffsets offsets;
  for (const auto& [partition, listed] : answers->values) {
    if (listed.offset >= 0) offsets[partition] = listed.offset;
  }
  return offsets;
}

}  // namespace weir
