#include "consumer/src/fetch/completed_fetches.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "consumer/src/fetch/memory_shares.hpp"

namespace weir::consumer {
namespace {

std::int64_t size_of(const protocol::SharedBuffer& frame) {
  return frame ? static_cast<std::int64_t>(frame->size()) : 0;
}

}  // namespace

CompletedFetches::CompletedFetches(const ConsumerConfig& config, client::Logger logger,
                                   SubscriptionState& subscriptions, PollErrors& errors)
    : config_(config),
      logger_(std::move(logger)),
      subscriptions_(subscriptions),
      errors_(errors),
      reader_(protocol::BufferPool(static_cast<std::size_t>(unpacked_bytes_limit(config))),
              {.check_crcs = config.check_crcs,
               .max_decompressed_bytes = static_cast<std::size_t>(config.decompressed_batch_max_bytes),
               .max_headers = config.record_headers_max}),
      storages_(std::make_shared<detail::RecordsStorage::Pool>()) {}

void CompletedFetches::push(FetchResult result) {
  charged_bytes_ += result.charged_bytes;
  for (CompletedFetch& fetch : result.partitions) {
    AssignedPartition* partition = partition_of(fetch);
    if (!partition) continue;
    if (fetch.end_offset) partition->end_offset = fetch.end_offset;
    if (!fetch.topic_id.is_zero()) partition->position->topic_id = fetch.topic_id;
    if (fetch.error && fetch.error->code() == ErrorCode::inconsistent_topic_id) partition->is_obsolete = true;
    if (fetch.records.empty() && !fetch.error) continue;
    hold(fetch.frame);
    entries_.emplace_back(std::move(fetch));
  }
}

Records CompletedFetches::drain() {
  is_busy_ = false;
  unpark_changed();
  if (entries_.empty() && parked_.empty()) return {};
  if (!next_records_) next_records_ = storages_->take();
  ++polls_;
  PollBudget budget{.records = static_cast<std::size_t>(config_.max_poll_records),
                    .unpacked_bytes = unpacked_bytes_limit(config_)};
  for (auto entry = entries_.begin(); entry != entries_.end() && !budget.is_spent();) {
    AssignedPartition* partition = partition_of(entry->fetch());
    if (partition && partition->is_held_back()) {
      entry = park(entry);
    } else {
      entry = !partition || read(*entry, *partition, budget) ? erase(entry) : std::next(entry);
    }
  }
  is_busy_ = budget.is_spent() && parked_.empty();
  if (!parked_.empty()) limit_paused_bytes();
  return next_records_->has_shares() ? detail::RecordsStorage::seal(std::move(next_records_)) : Records();
}

FetchUpdate CompletedFetches::take_update() {
  FetchUpdate update{.released_bytes = std::exchange(charged_bytes_, bytes_) - bytes_};
  unpark_changed();
  subscriptions_.take_changed_targets(update.targets);
  // Each update wakes the Fetcher to look at every partition. One for each entry would make an answer's cost quadratic.
  if (!is_busy_ || !update.empty()) update.drained = std::exchange(drained_, {});
  return update;
}

AssignedPartition* CompletedFetches::partition_of(const CompletedFetch& fetch) {
  AssignedPartition* partition = subscriptions_.find(fetch.partition);
  return partition && partition->run == fetch.run ? partition : nullptr;
}

bool CompletedFetches::read(BufferedFetch& entry, AssignedPartition& partition, PollBudget& budget) {
  // A partition has one share of a poll, and an error waits until the records before it have been returned.
  const bool has_share = partition.last_poll == polls_;
  if (has_share && (entry.fetch().error || !next_records_->ends_with(partition.name.get()))) return false;
  if (entry.fetch().error) {
    handle_error(*entry.fetch().error, partition);
    return true;
  }

  const std::int64_t start = partition.position->offset;
  const Result<void> outcome = entry.read(reader_, partition, budget, *next_records_);
  if (partition.position->offset != start) {
    next_records_->end_share(partition.name, *partition.position);
    partition.last_poll = polls_;
  }
  if (outcome) return entry.unread_bytes() == 0;
  handle_error(outcome.error()
                   .with_partition(*partition.name)
                   .with_offset(partition.position->offset)
                   .with_broker(entry.fetch().broker),
               partition);
  return true;
}

void CompletedFetches::handle_error(const Error& error, AssignedPartition& partition) {
  const bool may_reset = config_.auto_offset_reset != OffsetReset::none;
  const bool position_is_gone =
      error.code() == ErrorCode::offset_out_of_range || error.code() == ErrorCode::inconsistent_topic_id;
  if (may_reset && position_is_gone) {
    // Whatever the log holds may be unread. Only a seek past its end says that none of it is wanted.
    const bool may_skip = config_.auto_offset_reset == OffsetReset::latest &&
                          error.code() == ErrorCode::offset_out_of_range &&
                          partition.sought == partition.position->offset;
    logger_.warn("{}; going on from {}", error.message(), may_skip ? "the nearest offset" : "the beginning");
    subscriptions_.request_reset(partition, may_skip ? OffsetReset::latest : OffsetReset::earliest,
                                 may_skip ? ResetCause::seek_out_of_log : ResetCause::policy);
  } else if (may_reset && error.code() == ErrorCode::log_truncated) {
    logger_.warn("{}; going on from there", error.message());
    subscriptions_.seek(partition, {.offset = error.offset().value(), .topic_id = partition.position->topic_id});
  } else {
    // The position stays, so the error comes again until its cause is gone or the application seeks.
    errors_.push(error.with_recovery(Recovery::fatal));
    subscriptions_.refetch(partition, true);
  }
}

CompletedFetches::Entries::iterator CompletedFetches::erase(Entries::iterator entry) {
  if (entry->fetch().ends_answer) drained_.push_back({entry->fetch().partition, entry->fetch().run});
  release(entry->frame());
  return entries_.erase(entry);
}

CompletedFetches::Entries::iterator CompletedFetches::park(Entries::iterator entry) {
  const auto next = std::next(entry);
  parked_.splice(parked_.end(), entries_, entry);
  parked_by_partition_[entry->fetch().partition].push_back(entry);
  parked_unpacked_bytes_ += static_cast<std::int64_t>(entry->unpacked_bytes());
  return next;
}

void CompletedFetches::unpark_changed() {
  for (const TopicPartition& name : std::views::reverse(subscriptions_.changed_partitions())) {
    const auto found = parked_by_partition_.extract(name);
    if (!found) continue;
    for (const Entries::iterator entry : std::views::reverse(found.mapped())) {
      parked_unpacked_bytes_ -= static_cast<std::int64_t>(entry->unpacked_bytes());
      entries_.splice(entries_.begin(), parked_, entry);
    }
  }
}

// Paused partitions may hold about half of the memory, which leaves the others enough for a fetch.
void CompletedFetches::limit_paused_bytes() {
  const std::int64_t allowed = received_bytes_limit(config_) / 2;
  if (bytes_ + parked_unpacked_bytes_ <= allowed) return;
  entries_.splice(entries_.begin(), parked_);
  parked_by_partition_.clear();
  parked_unpacked_bytes_ = 0;
  drop_paused_beyond(allowed);
  copy_out_paused();
}

void CompletedFetches::drop_paused_beyond(std::int64_t allowed) {
  std::int64_t kept = 0;
  for (const BufferedFetch& entry : entries_) {
    AssignedPartition* partition = partition_of(entry.fetch());
    if (!partition || !partition->is_held_back()) continue;
    const auto cost = static_cast<std::int64_t>(entry.unread_bytes() + entry.unpacked_bytes());
    // The oldest always stays, or a batch above the limit would be fetched again after every pause.
    if (kept > 0 && cost > 0 && kept + cost > allowed) {
      subscriptions_.refetch(*partition, false);
    } else {
      kept += cost;
    }
  }
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    entry = partition_of(entry->fetch()) ? std::next(entry) : erase(entry);
  }
}

void CompletedFetches::copy_out_paused() {
  std::map<protocol::SharedBuffer, std::size_t> needed;
  for (const BufferedFetch& entry : entries_) needed[entry.frame()] += entry.unread_bytes();
  for (BufferedFetch& entry : entries_) {
    const protocol::SharedBuffer frame = entry.frame();
    if (!frame || !partition_of(entry.fetch())->is_held_back() || needed[frame] > frame->size() / 3 * 2) continue;
    entry.copy_out();
    hold(entry.frame());
    release(frame);
  }
}

void CompletedFetches::hold(const protocol::SharedBuffer& frame) {
  if (frame && frames_[frame.get()]++ == 0) bytes_ += size_of(frame);
}

void CompletedFetches::release(const protocol::SharedBuffer& frame) {
  if (!frame || --frames_[frame.get()] > 0) return;
  frames_.erase(frame.get());
  bytes_ -= size_of(frame);
}

}  // namespace weir::consumer
