#include "producer/src/sending/sender.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "producer/src/base/producer_config.hpp"
#include "producer/src/base/topic_errors.hpp"

namespace weir::producer {
namespace {

bool is_topic_gone(const Outcome& outcome) {
  return outcome.error && (outcome.error->code() == ErrorCode::unknown_topic_id ||
                           outcome.error->code() == ErrorCode::unknown_topic_or_partition);
}

}  // namespace

Sender::Sender(const ProducerConfig& config, Accumulator& accumulator, DeliveryQueue& deliveries,
               client::MetadataSource& metadata, TopicWatcher& topics, Hooks hooks, client::Logger logger)
    : config_(config),
      accumulator_(accumulator),
      deliveries_(deliveries),
      metadata_(metadata),
      topics_(topics),
      connection_failure_(std::move(hooks.connection_failure)),
      identity_(config.client),
      transactions_(config.transactional_id.empty()
                        ? nullptr
                        : std::make_unique<TransactionManager>(config, accumulator, topics, logger)),
      context_{config, is_idempotent(config) && !transactions_ ? &identity_ : nullptr, transactions_.get(),
               std::move(logger), std::move(hooks.split)} {}

void Sender::poll(Time now, client::Outbox& outbox) {
  take_turn(now, outbox);
  // Partitions that have caught up may have a batch that is due. More turns than two wait for the event loop.
  if (!caught_up_.empty()) take_turn(now, outbox);
  if (!caught_up_.empty()) next_deadline_ = now;
  deliveries_.finish(context_.finished);

  if (!caught_up_.empty() || (transactions_ && !transactions_->is_between_transactions())) return;
  bool has_released = false;
  const Time sweep = topics_.forget_idle(now, [&](const std::string& topic) {
    const bool is_released = release_topic(topic);
    has_released |= is_released;
    return is_released;
  });
  next_deadline_ = has_released ? now : std::min(next_deadline_, sweep);
}

bool Sender::release_topic(const std::string& topic) {
  const auto dropped = accumulator_.forget(topic, [this](const Destination& destination) {
    const Slot* slot = find_slot(destination);
    return slot != nullptr && (slot->is_active || slot->queue.awaits_answer());
  });
  if (!dropped) return false;
  for (const DestinationPtr& destination : *dropped) {
    const Slot* slot = find_slot(*destination);
    if (slot == nullptr) continue;
    // The partition's next batch will start from sequence 0, which under this epoch the broker would take for a repeat.
    if (const std::optional<ProducerId>& used = slot->queue.producer_id(); used && transactions_) {
      transactions_->retire(*used);
    } else if (used) {
      identity_.retire(*used);
    }
    slots_[destination->index].reset();
  }
  deliveries_.meter().forget(topic);
  return true;
}

void Sender::take_turn(Time now, client::Outbox& outbox) {
  take_batches(now);
  for (const Accumulator::Reshaped& topic : accumulator_.reshaped()) move_batches(topic);
  const std::optional<Error> refusal = identity_.take_refusal();
  for (Slot* slot : active_) {
    PartitionQueue& queue = slot->queue;
    check_route(queue);
    if (refusal && queue.lacks_producer_id()) queue.fail_waiting(*refusal);
    if (queue.expiry() <= now) queue.fail_expired(now, expiry_error(queue));
  }
  if (transactions_ && transactions_->batch_refusal()) {
    const Error ending = *transactions_->batch_refusal();
    for (Slot* slot : active_) slot->queue.fail_waiting(ending);
  }
  while (check_lease(now) && send_round(now, outbox)) {
  }
  identity_.poll(now, outbox);

  next_deadline_ = std::min(next_deadline_, identity_.next_deadline());
  for (Slot* slot : active_) {
    if (slot->has_unsent && !slot->queue.has_unsent()) {
      slot->has_unsent = false;
      caught_up_.push_back(&slot->queue.destination());
    }
    slot->is_active = !slot->queue.empty();
    if (slot->is_active) next_deadline_ = std::min(next_deadline_, slot->queue.next_deadline(now));
  }
  std::erase_if(active_, [](const Slot* slot) { return !slot->is_active; });
  if (transactions_) poll_transactions(now, outbox);
}

void Sender::poll_transactions(Time now, client::Outbox& outbox) {
  // A request outlives a batch that has expired, and must not reach its partition after the transaction's marker.
  const bool is_idle =
      active_.empty() && std::ranges::all_of(requests_in_flight_, [](const auto& entry) { return entry.second == 0; });
  transactions_->poll(now, outbox, is_idle);
  if (transactions_->take_doubt_of_metadata()) metadata_.request_refresh();
  next_deadline_ = std::min(next_deadline_, transactions_->next_deadline());
}

void Sender::take_batches(Time now) {
  next_deadline_ = accumulator_.drain(now, caught_up_, drained_);
  caught_up_.clear();
  for (BatchPtr& batch : drained_) enqueue(std::move(batch));
  drained_.clear();
}

void Sender::enqueue(BatchPtr batch) {
  const Destination& destination = *batch->destination;
  if (destination.index >= slots_.size()) slots_.resize(destination.index + 1);
  std::unique_ptr<Slot>& slot = slots_[destination.index];
  if (!slot) slot = std::make_unique<Slot>(destination, context_);
  if (!std::exchange(slot->is_active, true)) active_.push_back(slot.get());
  slot->has_unsent = true;
  slot->queue.push(std::move(batch));
}

Sender::Slot* Sender::find_slot(const Destination& destination) const {
  return destination.index < slots_.size() ? slots_[destination.index].get() : nullptr;
}

// The batches were filled for a topic that is gone. Once none is under way, their records are partitioned anew.
void Sender::move_batches(const Accumulator::Reshaped& topic) {
  std::vector<Slot*> slots;
  for (const DestinationPtr& destination : topic.destinations) {
    if (Slot* slot = find_slot(*destination)) slots.push_back(slot);
  }
  const bool must_wait =
      !topic.is_drained || std::ranges::any_of(slots, [](const Slot* slot) { return slot->queue.awaits_answer(); });
  for (Slot* slot : slots) slot->is_held = must_wait;
  if (must_wait) return;

  const auto exists = [&](const PartitionQueue& queue) {
    return std::cmp_less(queue.destination().partition.partition, topic.partition_count);
  };
  const Error gone(ErrorCode::unknown_topic_or_partition,
                   fmt::format("the topic was deleted and created again with {} partitions", topic.partition_count));
  std::multimap<Time, BatchPtr> by_age;
  for (Slot* slot : slots) {
    if (transactions_) {
      // What it wrote to the old topic is lost, so it has to start again.
      slot->queue.fail_waiting(gone);
    } else if (!exists(slot->queue) || !slot->queue.has_batch_in_doubt()) {
      // One that the new topic may hold stays, so that its sequence shows the broker whether it is a repeat.
      for (BatchPtr& batch : slot->queue.recall()) {
        const Time created = batch->created;
        by_age.emplace(created, std::move(batch));
      }
    }
  }

  protocol::Compressor compressor;
  const auto partitions = std::span(topic.destinations).first(topic.partition_count);
  for (const auto& [created, batch] : by_age) {
    for (BatchPtr& part : repartition(*batch, partitions, config_.partitioner, compressor)) enqueue(std::move(part));
  }
  for (Slot* slot : slots) {
    if (!exists(slot->queue)) slot->queue.fail_waiting(gone);
  }
  topics_.resume(topic.topic);
}

// Returns whether batches may leave.
bool Sender::check_lease(Time now) {
  if (!lease_ || active_.empty()) return true;
  const detail::Lease::State state = lease_->state();
  if (state == detail::Lease::State::ended) {
    const Error dropped(ErrorCode::unknown_member_id, "the group has dropped the member that made the record");
    for (Slot* slot : active_) slot->queue.fail_waiting(dropped.with_recovery(Recovery::retry));
  } else if (state == detail::Lease::State::lapsed) {
    // Nothing announces what becomes of it.
    constexpr client::Millis recheck_interval{20};
    next_deadline_ = std::min(next_deadline_, now + recheck_interval);
  }
  return state == detail::Lease::State::held;
}

void Sender::check_route(PartitionQueue& queue) {
  queue.follow(*metadata_.cluster());
  if (queue.leader() != client::no_node || queue.empty()) return;
  const auto& [topic, partition] = queue.destination().partition;
  topics_.look_up(topic, TopicWatcher::Asker::record);
  std::optional<Error> cause = metadata_.failure();
  if (!cause) cause = why_missing(*metadata_.cluster(), topic, partition);
  if (cause && cause->recovery() == Recovery::fatal) queue.fail_waiting(*cause);
}

Error Sender::expiry_error(const PartitionQueue& queue) const {
  const auto& [topic, partition] = queue.destination().partition;
  std::optional<Error> cause = why_missing(*metadata_.cluster(), topic, partition);
  if (!cause && lease_ && !lease_->is_held()) {
    cause = Error(ErrorCode::coordinator_not_available, "the group has not confirmed the member's session");
  }
  if (!cause && queue.lacks_producer_id()) cause = identity_.failure();
  if (!cause && transactions_ && !transactions_->id_for(queue.destination())) cause = transactions_->obstacle();
  if (!cause) cause = queue.last_error();
  if (!cause && queue.leader() == client::no_node) {
    cause = Error(ErrorCode::leader_not_available, "the partition has no leader");
  }
  if (!cause) cause = connection_failure_();
  return {ErrorCode::timed_out,
          fmt::format("not delivered within delivery.timeout.ms ({} ms): {}", config_.delivery_timeout.count(),
                      cause ? cause->message() : "the broker did not answer in time")};
}

// Sends each leader that has room at most one request, with at most one batch per partition.
bool Sender::send_round(Time now, client::Outbox& outbox) {
  struct Load {
    std::vector<Attempt> attempts;
    std::size_t bytes = 0;
  };
  std::map<client::NodeId, Load> loads;
  const auto serve = [&](PartitionQueue& queue) {
    if (requests_in_flight_[queue.leader()] >= config_.max_in_flight_requests_per_connection) return false;
    const Batch* batch = queue.next(now);
    if (!batch) return false;
    Load& load = loads[queue.leader()];
    const std::size_t bytes = load.bytes + batch->bytes->size();
    if (!load.attempts.empty() && bytes > static_cast<std::size_t>(config_.max_request_size)) return false;
    load.bytes = bytes;
    load.attempts.push_back(queue.start());
    return true;
  };

  // Those served go to the back, so that a full request does not leave out the same partitions each time.
  auto unserved_end = active_.begin();
  for (Slot* slot : active_) {
    if (!slot->is_held && serve(slot->queue)) {
      served_.push_back(slot);
    } else {
      *unserved_end++ = slot;
    }
  }
  std::ranges::copy(served_, unserved_end);
  served_.clear();

  for (auto& [leader, load] : loads) send(leader, std::move(load.attempts), outbox);
  return !loads.empty();
}

void Sender::send(client::NodeId leader, std::vector<Attempt> attempts, client::Outbox& outbox) {
  std::ranges::sort(attempts, {},
                    [](const Attempt& attempt) -> const TopicPartition& { return attempt.destination->partition; });
  ++requests_in_flight_[leader];
  client::Route route = produce_route(config_, leader, attempts);
  route.lease = lease_;
  if (transactions_) {
    const protocol::Versions allowed = transactions_->start_produce();
    route.versions = {std::max(route.versions.min, allowed.min), std::min(route.versions.max, allowed.max)};
  }
  protocol::ProduceRequest request = produce_request(config_, attempts);
  outbox.send(std::move(route), std::move(request),
              [this, leader, sent = std::move(attempts)](const client::Reply<protocol::ProduceRequest>& reply,
                                                         Time now) { handle(leader, sent, reply, now); });
}

void Sender::handle(client::NodeId leader, const std::vector<Attempt>& attempts,
                    const client::Reply<protocol::ProduceRequest>& reply, Time now) {
  --requests_in_flight_[leader];
  std::vector<AttemptResult> results = read_produce_reply(config_, attempts, reply);
  for (std::size_t i = 0; i < attempts.size(); ++i) {
    AttemptResult& result = results[i];
    PartitionQueue& queue = slots_[attempts[i].destination->index]->queue;
    if (result.hint) {
      metadata_.apply(*result.hint);
    } else if (is_topic_gone(result.outcome) && !queue.empty()) {
      topics_.look_up(queue.destination().partition.topic, TopicWatcher::Asker::record);
    } else if (result.outcome.error && result.outcome.error->recovery() == Recovery::retry &&
               result.outcome.error->code() != ErrorCode::concurrent_transactions) {
      metadata_.request_refresh();
    }
    queue.handle(attempts[i].ticket, std::move(result), now);
  }
}

void Sender::handle(const SplitRequest& request, Halves halves) {
  slots_[request.destination->index]->queue.handle(request.ticket, std::move(halves));
}

void Sender::abort(const Error& error, Time now) {
  take_batches(now);
  for (Slot* slot : active_) slot->queue.fail_all(error);
  deliveries_.finish(context_.finished);
}

}  // namespace weir::producer
