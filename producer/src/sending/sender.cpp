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
  slots_by_topic_.erase(topic);
  deliveries_.meter().forget(topic);
  return true;
}

void Sender::take_turn(Time now, client::Outbox& outbox) {
  take_batches(now);
  for (const Accumulator::Reshaped& topic : accumulator_.reshaped()) move_batches(topic);
  const std::optional<Error> refusal = identity_.take_refusal();
  if (refusal || next_expiry_ <= now) touch_all();
  touch_rerouted();
  for (Slot* slot : touched_) {
    PartitionQueue& queue = slot->queue;
    check_route(queue);
    if (refusal && queue.lacks_producer_id()) queue.fail_waiting(*refusal);
    if (queue.expiry() <= now) queue.fail_expired(now, expiry_error(queue));
    line_up(*slot);
  }
  if (transactions_ && transactions_->batch_refusal()) fail_waiting(Error(*transactions_->batch_refusal()));
  while (check_lease(now) && send_round(now, outbox)) {
  }
  identity_.poll(now, outbox);

  next_deadline_ = std::min(next_deadline_, identity_.next_deadline());
  settle_touched(now);
  if (transactions_) poll_transactions(now, outbox);
}

void Sender::touch(Slot& slot) {
  if (!std::exchange(slot.is_touched, true)) touched_.push_back(&slot);
}

void Sender::touch_all() {
  next_expiry_ = client::never;
  if (active_count_ == 0) return;
  for (const std::unique_ptr<Slot>& slot : slots_) {
    if (slot && slot->is_active) touch(*slot);
  }
}

void Sender::touch_rerouted() {
  const client::Cluster& cluster = *metadata_.cluster();
  const std::uint64_t known = std::exchange(cluster_revision_, cluster.revision);
  if (cluster.revision == known) return;
  if (cluster.revision != known + 1 || !cluster.changed_topics) return touch_all();
  for (const std::string& topic : *cluster.changed_topics) {
    const auto found = slots_by_topic_.find(topic);
    if (found == slots_by_topic_.end()) continue;
    for (Slot* slot : found->second) {
      if (slot->is_active) touch(*slot);
    }
  }
}

Sender::Leader& Sender::leader_of(client::NodeId node) {
  const auto found = leaders_.find(node);
  if (found != leaders_.end()) return found->second;
  return leaders_.emplace(node, Leader{RequestWindow(config_.max_in_flight_requests_per_connection)}).first->second;
}

void Sender::line_up(Slot& slot) {
  Line& line = slot.queue.has_waiting() ? leader_of(slot.queue.leader()).line : slot.parked;
  if (slot.line != &line) slot.move_to(line);
}

void Sender::fail_waiting(const Error& error) {
  touch_all();
  for (Slot* slot : touched_) {
    slot->queue.fail_waiting(error);
    line_up(*slot);
  }
}

void Sender::settle_touched(Time now) {
  visits_ += touched_.size();
  for (Slot* slot : touched_) {
    const PartitionQueue& queue = slot->queue;
    if (slot->has_unsent && !queue.has_unsent()) {
      slot->has_unsent = false;
      caught_up_.push_back(&queue.destination());
    }
    if (queue.empty() && std::exchange(slot->is_active, false)) --active_count_;
    const bool is_stalled =
        slot->line == &slot->parked && queue.has_waiting() && (slot->is_held || !queue.needs_only_an_answer(now));
    slot->is_touched = slot->is_active && (is_stalled || queue.leader() == client::no_node);
    if (slot->is_touched) next_deadline_ = std::min(next_deadline_, queue.next_deadline(now));
    next_expiry_ = std::min(next_expiry_, queue.expiry());
  }
  std::erase_if(touched_, [](const Slot* slot) { return !slot->is_touched; });
  if (active_count_ == 0) next_expiry_ = client::never;
  next_deadline_ = std::min(next_deadline_, next_expiry_);
}

void Sender::poll_transactions(Time now, client::Outbox& outbox) {
  // A request outlives a batch that has expired, and must not reach its partition after the transaction's marker.
  const bool is_idle = active_count_ == 0 &&
                       std::ranges::all_of(leaders_, [](const auto& entry) { return entry.second.window.is_empty(); });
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
  if (!slot) {
    slot = std::make_unique<Slot>(destination, context_);
    slots_by_topic_[destination.partition.topic].push_back(slot.get());
  }
  if (!std::exchange(slot->is_active, true)) ++active_count_;
  touch(*slot);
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
  for (Slot* slot : slots) {
    slot->is_held = must_wait;
    if (slot->is_active) touch(*slot);
  }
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
        deliveries_.backlog().remove(batch->backlog_ticket);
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
  if (!lease_ || active_count_ == 0) return true;
  const detail::Lease::State state = lease_->state();
  if (state == detail::Lease::State::ended) {
    const Error dropped(ErrorCode::unknown_member_id, "the group has dropped the member that made the record");
    fail_waiting(dropped.with_recovery(Recovery::retry));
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
  bool has_sent = false;
  for (auto& [node, leader] : leaders_) {
    if (!leader.window.has_room()) continue;
    std::vector<Attempt> attempts = fill_request(leader.line, now);
    if (attempts.empty()) continue;
    send(node, std::move(attempts), now, outbox);
    has_sent = true;
  }
  return has_sent;
}

std::vector<Attempt> Sender::fill_request(Line& line, Time now) {
  std::vector<Attempt> attempts;
  std::size_t bytes = 0;
  while (!line.empty()) {
    Slot& slot = *line.front();
    touch(slot);
    if (const Batch* batch = slot.is_held ? nullptr : slot.queue.next(now)) {
      bytes += batch->bytes->size();
      if (!attempts.empty() && bytes > static_cast<std::size_t>(config_.max_request_size)) break;
      deliveries_.backlog().remove(batch->backlog_ticket);
      attempts.push_back(slot.queue.start());
      served_.push_back(&slot);
    }
    slot.move_to(slot.parked);
  }
  // Those served go to the back, so that a full request does not leave out the same partitions each time.
  for (Slot* slot : served_) line_up(*slot);
  served_.clear();
  return attempts;
}

void Sender::send(client::NodeId leader, std::vector<Attempt> attempts, Time now, client::Outbox& outbox) {
  std::ranges::sort(attempts, {},
                    [](const Attempt& attempt) -> const TopicPartition& { return attempt.destination->partition; });
  std::size_t bytes = 0;
  for (const Attempt& attempt : attempts) bytes += attempt.bytes->size();
  leader_of(leader).window.on_sent(bytes);
  client::Route route = produce_route(config_, leader, attempts);
  route.lease = lease_;
  if (transactions_) {
    const protocol::Versions allowed = transactions_->start_produce();
    route.versions = {std::max(route.versions.min, allowed.min), std::min(route.versions.max, allowed.max)};
  }
  protocol::ProduceRequest request = produce_request(config_, attempts);
  outbox.send(std::move(route), std::move(request),
              [this, leader, now, sent = std::move(attempts)](const client::Reply<protocol::ProduceRequest>& reply,
                                                              Time answered_at) {
                RequestWindow& window = leader_of(leader).window;
                if (reply.response) {
                  window.on_answer(now, answered_at);
                } else {
                  window.on_failure();
                }
                handle(sent, reply, answered_at);
              });
}

void Sender::handle(const std::vector<Attempt>& attempts, const client::Reply<protocol::ProduceRequest>& reply,
                    Time now) {
  std::vector<AttemptResult> results = read_produce_reply(config_, attempts, reply);
  for (std::size_t i = 0; i < attempts.size(); ++i) {
    AttemptResult& result = results[i];
    Slot& slot = *slots_[attempts[i].destination->index];
    if (slot.is_active) touch(slot);
    PartitionQueue& queue = slot.queue;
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
  Slot& slot = *slots_[request.destination->index];
  if (slot.is_active) touch(slot);
  slot.queue.handle(request.ticket, std::move(halves));
}

void Sender::abort(const Error& error, Time now) {
  take_batches(now);
  touch_all();
  for (Slot* slot : touched_) slot->queue.fail_all(error);
  deliveries_.finish(context_.finished);
}

}  // namespace weir::producer
