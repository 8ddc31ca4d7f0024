#include "producer/src/delivery/delivery_queue.hpp"

#include <algorithm>
#include <utility>

#include <weir/detail/batch_observer.hpp>

#include "client/src/user_code.hpp"

namespace weir::producer {

DeliveryQueue::DeliveryQueue(const ProducerConfig& config, MemoryBudget& memory, Progress& progress,
                             client::Logger logger)
    : is_transactional_(!config.transactional_id.empty()),
      memory_(memory),
      progress_(progress),
      logger_(std::move(logger)),
      backlog_(static_cast<std::size_t>(config.buffer_memory)),
      spare_callbacks_(static_cast<std::size_t>(config.buffer_memory) / 4 / sizeof(PendingCallback)),
      spare_shares_(static_cast<std::size_t>(config.buffer_memory) / 4 / sizeof(PendingShare)) {}

std::uint64_t DeliveryQueue::expect(std::int32_t record_count) {
  const std::scoped_lock lock(mutex_);
  unreported_by_round_[round_] += record_count;
  return round_;
}

std::uint64_t DeliveryQueue::end_round() {
  const std::scoped_lock lock(mutex_);
  return round_++;
}

bool DeliveryQueue::is_reported(std::uint64_t round) const {
  const std::scoped_lock lock(mutex_);
  return unreported_by_round_.empty() || unreported_by_round_.begin()->first > round;
}

Waited DeliveryQueue::await_reports(Time deadline, const std::stop_token& stop) {
  const std::uint64_t round = end_round();
  return progress_.wait(deadline, stop, [&] {
    run_callbacks();
    return is_reported(round);
  });
}

void DeliveryQueue::finish(std::vector<BatchPtr>& batches) {
  if (batches.empty()) return;
  meter_.on_finished(batches);
  std::size_t reserved_bytes = 0;
  std::size_t listener_bytes = 0;
  for (const BatchPtr& batch : batches) {
    batch->bytes.reset();
    reserved_bytes += batch->reserved_bytes;
    listener_bytes += batch->listener_bytes();
    backlog_.remove(batch->backlog_ticket);
  }
  memory_.release_batches(reserved_bytes, listener_bytes);
  std::optional<Error> to_log;
  {
    const std::scoped_lock lock(mutex_);
    for (BatchPtr& batch : batches) {
      const std::int64_t unheard = batch->record_count - batch->heard_count();
      const std::optional<Error>& error = batch->outcome.error;
      if (error && unheard > 0 && note_losses(*error, unheard)) to_log = error;
      if (batch->heard_count() == 0) {
        retire(*batch);
      } else {
        due_.push_back(std::move(batch));
      }
    }
    has_due_ = !due_.empty();
  }
  batches.clear();
  // A transaction cannot commit without them, and whoever discards callbacks logs what is lost.
  if (to_log && !is_transactional_ && !discards_) {
    logger_.warn("a record without a callback was not delivered: {}", to_log->message());
  }
  progress_.announce();
}

std::size_t DeliveryQueue::run_due() {
  {
    const std::scoped_lock lock(mutex_);
    if (due_.empty() || runner_.load() != nullptr) return 0;
    runner_ = client::this_thread_id();
    running_.swap(due_);
    has_due_ = false;
  }
  std::size_t count = 0;
  std::size_t listener_bytes = 0;
  for (const BatchPtr& batch : running_) {
    run_callbacks_of(*batch);
    count += static_cast<std::size_t>(batch->heard_count());
    listener_bytes += batch->listener_bytes();
    // Outside the lock, since what a callback captured may call the producer as it is destroyed.
    batch->callbacks.clear();
    release_shares_of(*batch);
    batch->shares.clear();
  }
  memory_.release_callbacks(listener_bytes);
  {
    const std::scoped_lock lock(mutex_);
    for (const BatchPtr& batch : running_) retire(*batch);
    running_.clear();
    runner_ = nullptr;
  }
  progress_.announce();
  return count;
}

void DeliveryQueue::run_callbacks_of(const Batch& batch) {
  const Outcome& outcome = batch.outcome;
  if (discards_) {
    if (!outcome.error) return;
    const std::scoped_lock lock(mutex_);
    note_losses(*outcome.error, batch.heard_count());
    return;
  }
  Delivery delivery{.topic = batch.destination->partition.topic,
                    .partition = batch.destination->partition.partition,
                    .persistence = outcome.persistence,
                    .error = outcome.error ? &*outcome.error : nullptr};
  const auto tell = [&](std::int32_t index, Timestamp timestamp, const auto& call) {
    if (outcome.base_offset >= 0) {
      // Unsigned, so that an absurd offset from the network cannot overflow.
      delivery.offset = static_cast<std::int64_t>(static_cast<std::uint64_t>(outcome.base_offset) + index);
    }
    delivery.timestamp = outcome.log_append_time == no_timestamp ? timestamp : outcome.log_append_time;
    try {
      call();
    } catch (...) {
      note_callback_failure(client::thrown_by("a delivery callback").with_partition(batch.destination->partition));
    }
  };
  if (batch.observer) return tell(0, no_timestamp, [&] { batch.observer->on_delivery(delivery, batch.record_count); });

  auto own = batch.callbacks.begin();
  const auto tell_own_before = [&](std::int32_t end) {
    for (; own != batch.callbacks.end() && own->index < end; ++own) {
      tell(own->index, own->timestamp, [&] { own->callback(delivery); });
    }
  };
  for (const PendingShare& pending : batch.shares) {
    tell_own_before(pending.index);
    tell(pending.index, pending.timestamp, [&] { pending.shared->callback(pending.index_in_call, delivery); });
  }
  tell_own_before(batch.record_count);
}

void DeliveryQueue::release_shares_of(const Batch& batch) {
  for (auto run = batch.shares.begin(); run != batch.shares.end();) {
    SharedCallback* const shared = run->shared;
    const auto end = std::find_if(run, batch.shares.end(), [&](const auto& next) { return next.shared != shared; });
    release(*shared, static_cast<std::size_t>(end - run));
    run = end;
  }
}

SharedCallback& DeliveryQueue::share(IndexedDeliveryCallback callback, std::size_t users) {
  const std::scoped_lock lock(mutex_);
  SharedCallback& shared = shared_.emplace_front(std::move(callback), users);
  shared.self = shared_.begin();
  return shared;
}

void DeliveryQueue::release(SharedCallback& shared, std::size_t users) {
  if (shared.users.fetch_sub(users, std::memory_order_acq_rel) != users) return;
  // Destroyed after the lock is released.
  std::list<SharedCallback> unused;
  const std::scoped_lock lock(mutex_);
  unused.splice(unused.end(), shared_, shared.self);
}

void DeliveryQueue::note_callback_failure(const Error& error) {
  {
    const std::scoped_lock lock(mutex_);
    if (callback_failure_) return;
    callback_failure_ = error;
  }
  logger_.error("{}", error.message());
}

void DeliveryQueue::retire(Batch& batch) {
  const auto round = unreported_by_round_.find(batch.flush_round);
  round->second -= batch.record_count;
  if (round->second == 0) unreported_by_round_.erase(round);

  if (const std::size_t room = batch.callbacks.capacity()) spare_callbacks_.put(std::move(batch.callbacks), room);
  if (const std::size_t room = batch.shares.capacity()) spare_shares_.put(std::move(batch.shares), room);
}

// Requires the lock. Returns whether they are the first since the last flush.
bool DeliveryQueue::note_losses(const Error& error, std::int64_t count) {
  for (Losses* losses : {&unflushed_, &fresh_}) {
    losses->count += count;
    if (!losses->first) losses->first = error;
  }
  has_fresh_failure_ = true;
  return unflushed_.count == count;
}

std::optional<Error> DeliveryQueue::take(Losses& losses) const {
  const Losses taken = std::exchange(losses, {});
  if (!taken.first) return std::nullopt;
  const Error error = taken.first->with_context(
      taken.count == 1 ? "an earlier record failed" : fmt::format("{} earlier records failed; the first", taken.count));
  // Repeating the call would succeed, and so hide the loss.
  return is_transactional_ ? error : error.with_recovery(Recovery::fatal);
}

std::optional<Error> DeliveryQueue::take_unheard_failure() {
  const std::scoped_lock lock(mutex_);
  fresh_ = {};
  has_fresh_failure_ = false;
  return take(unflushed_);
}

std::optional<Error> DeliveryQueue::take_fresh_failure() {
  const std::scoped_lock lock(mutex_);
  has_fresh_failure_ = false;
  return take(fresh_);
}

std::optional<Error> DeliveryQueue::take_callback_failure() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(callback_failure_, std::nullopt);
}

void DeliveryQueue::recycle_into(std::vector<PendingCallback>& list) {
  const std::scoped_lock lock(mutex_);
  list = spare_callbacks_.take();
}

void DeliveryQueue::recycle_into(std::vector<PendingShare>& list) {
  const std::scoped_lock lock(mutex_);
  list = spare_shares_.take();
}

}  // namespace weir::producer
