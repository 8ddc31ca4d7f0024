#include "producer/src/sending/partition_queue.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "client/src/machine/moves.hpp"
#include "producer/src/identity/transaction_manager.hpp"

namespace weir::producer {
namespace {

// How many of a producer's latest batches a broker can recognise as duplicates.
constexpr std::ptrdiff_t remembered_batches = 5;

// Far below a broker's producer.id.expiration.ms, which is a day by default.
constexpr std::chrono::minutes broker_memory{1};

bool is_too_large(ErrorCode code) {
  return code == ErrorCode::message_too_large || code == ErrorCode::record_list_too_large;
}

bool blames_records(ErrorCode code) {
  return is_too_large(code) || code == ErrorCode::invalid_record || code == ErrorCode::invalid_timestamp;
}

bool blames_numbering(ErrorCode code) {
  return code == ErrorCode::out_of_order_sequence_number || code == ErrorCode::unknown_producer_id;
}

Error numbering_in_doubt() {
  return {ErrorCode::transaction_abortable, "a record was refused while the outcome of another request was unknown"};
}

}  // namespace

PartitionQueue::PartitionQueue(const Destination& destination, Context& context)
    : destination_(destination), context_(context), backoff_(context.config.client) {}

void PartitionQueue::push(BatchPtr batch) { entries_.push_back({std::move(batch)}); }

void PartitionQueue::follow(const client::Cluster& cluster) {
  if (std::exchange(cluster_revision_, cluster.revision) == cluster.revision) return;
  const PartitionDescription* partition = cluster.find_partition(destination_.partition);
  if (!partition) {
    leader_ = client::no_node;
    return;
  }
  // The backoff was meant for the old leader.
  if (partition->leader != leader_ || partition->leader_epoch != leader_epoch_) backoff_.reset();
  leader_ = partition->leader;
  leader_epoch_ = partition->leader_epoch;

  const Uuid id = cluster.find_topic(destination_.partition.topic)->id;
  const bool is_created_again = !id.is_zero() && !topic_id_.is_zero() && id != topic_id_;
  if (is_created_again) known_to_broker_until_ = {};
  if (is_created_again && producer_id_ && context_.identity && numbering_ == Numbering::intact) {
    numbering_ = Numbering::in_doubt;
  }
  topic_id_ = id;
}

const Batch* PartitionQueue::next(Time now) {
  if (context_.transactions && !join_transaction()) return nullptr;
  if (context_.identity) renumber_if_settled();
  const auto entry = first_to_send();
  if (entry == entries_.end() || entry->stage == Stage::splitting) return nullptr;
  if (lacks_producer_id()) producer_id_ = context_.identity->current();
  if (lacks_producer_id() || leader_ == client::no_node || !backoff_.ready(now)) return nullptr;
  return in_flight_ == 0 || may_join_flight(entry, now) ? entry->batch.get() : nullptr;
}

bool PartitionQueue::has_waiting() const {
  return std::ranges::any_of(entries_, [](const Entry& entry) { return entry.stage == Stage::waiting; });
}

bool PartitionQueue::needs_only_an_answer(Time now) const {
  if (!awaits_answer() || lacks_producer_id() || !backoff_.ready(now)) return false;
  return !context_.transactions || context_.transactions->id_for(destination_);
}

PartitionQueue::Entries::iterator PartitionQueue::first_to_send() {
  return std::ranges::find_if(
      entries_, [](const Entry& entry) { return entry.stage == Stage::waiting || entry.stage == Stage::splitting; });
}

bool PartitionQueue::may_join_flight(const Entries::iterator& entry, Time now) {
  const bool is_retry = entry->ticket != 0;
  if (is_retry || in_flight_to_ != leader_) return false;
  if (!context_.is_idempotent()) return true;
  return numbering_ == Numbering::intact && now < known_to_broker_until_ &&
         entry - entries_.begin() < remembered_batches;
}

// Only the coordinator changes a transactional producer's epoch, and only between transactions.
bool PartitionQueue::join_transaction() {
  const std::optional<ProducerId> id = context_.transactions->id_for(destination_);
  if (id && id != producer_id_) restart_numbering(id);
  return id.has_value();
}

void PartitionQueue::renumber_if_settled() {
  if (numbering_ == Numbering::intact || in_flight_ > 0) return;
  const auto is_in_doubt = [](const Entry& entry) {
    return entry.stage != Stage::done && entry.sequence && entry.may_be_written;
  };
  if (numbering_ == Numbering::in_doubt && std::ranges::any_of(entries_, is_in_doubt)) return;

  context_.logger.info("starting the sequence of {} again under a new epoch", to_string(destination_.partition));
  context_.identity->retire(*producer_id_);
  restart_numbering(std::nullopt);
}

void PartitionQueue::restart_numbering(std::optional<ProducerId> id) {
  // A broker that knows the id insists that a new epoch starts at 0, so batches cannot overtake each other.
  if (!id || !producer_id_ || id->id != producer_id_->id) known_to_broker_until_ = {};
  producer_id_ = id;
  next_sequence_ = 0;
  numbering_ = Numbering::intact;
  for (Entry& entry : entries_) entry.sequence.reset();
}

Attempt PartitionQueue::start() {
  Entry& entry = *first_to_send();
  move_to(entry, Stage::in_flight);
  entry.ticket = ++last_ticket_;
  entry.was_sent_first = in_flight_ == 0;
  ++in_flight_;
  in_flight_to_ = leader_;
  protocol::ProducerStamp stamp;
  if (producer_id_) {
    if (!entry.sequence) {
      entry.sequence = std::exchange(next_sequence_, advance_sequence(next_sequence_, entry.batch->record_count));
    }
    stamp = {producer_id_->id, producer_id_->epoch, *entry.sequence, context_.transactions != nullptr};
  }
  protocol::stamp_batch(*entry.batch->bytes, stamp);
  return {&destination_, topic_id_, entry.ticket, entry.batch->bytes};
}

PartitionQueue::Entries::iterator PartitionQueue::find(std::uint64_t ticket, Stage stage) {
  return std::ranges::find_if(entries_,
                              [&](const Entry& entry) { return entry.ticket == ticket && entry.stage == stage; });
}

void PartitionQueue::handle(std::uint64_t ticket, AttemptResult result, Time now) {
  --in_flight_;
  const auto entry = find(ticket, Stage::in_flight);
  if (entry == entries_.end()) return;
  if (entry->has_stale_number && handle_stale_attempt(*entry, result.outcome)) return release_done();
  if (result.outcome.error) {
    known_to_broker_until_ = {};
    handle_failure(entry, result, now);
  } else {
    known_to_broker_until_ = now + broker_memory;
    backoff_.reset();
    last_error_.reset();
    entry->batch->outcome = std::move(result.outcome);
    move_to(*entry, Stage::done);
  }
  release_done();
}

// Returns whether that is all there is to do. Only a certain refusal leaves the number free for another batch.
bool PartitionQueue::handle_stale_attempt(Entry& entry, const Outcome& outcome) {
  if (outcome.persistence != Persistence::not_persisted) {
    fail(entry, numbering_in_doubt());
    return true;
  }
  entry.has_stale_number = false;
  if (!blames_numbering(outcome.error->code())) return false;
  move_to(entry, Stage::waiting);
  return true;
}

void PartitionQueue::handle_failure(const Entries::iterator& failed, const AttemptResult& result, Time now) {
  Entry& entry = *failed;
  const Error& error = *result.outcome.error;
  const ErrorCode code = error.code();
  // A broker refuses a whole batch for one record, so that one is cornered.
  const auto record_count = static_cast<std::size_t>(entry.batch->record_count);
  if (blames_records(code) && record_count > std::max<std::size_t>(result.invalid_records, 1)) {
    move_to(entry, Stage::splitting);
    ++splits_;
    context_.split({&destination_, entry.ticket, entry.batch->bytes});
    return;
  }

  move_to(entry, Stage::waiting);
  if (blames_records(code) && may_commit_without(entry)) return leave_out(failed, error);
  entry.may_be_written |= result.outcome.persistence == Persistence::unknown;
  const bool is_misnumbered = entry.sequence && blames_numbering(code);
  // Behind a batch that failed, this is to be expected and says nothing new.
  if (is_misnumbered && !entry.was_sent_first) return;

  // Nor is it this batch's fault that an earlier one left a hole.
  const bool uses_retry = result.was_sent && (!is_misnumbered || numbering_ != Numbering::in_doubt);
  if (is_misnumbered) numbering_ = Numbering::refused;
  last_error_ = error;
  const bool is_fatal = is_misnumbered ? context_.transactions != nullptr : error.recovery() == Recovery::fatal;
  if (is_fatal || (uses_retry && entry.retries >= context_.config.retries)) {
    fail(entry, error);
    return;
  }
  if (uses_retry) ++entry.retries;
  if (uses_retry) ++context_.retries;
  // Batches that fail together lengthen the backoff once.
  if (backoff_.ready(now)) backoff_.failed(code, now);
  context_.logger.debug("retrying a batch for {}: {}", to_string(destination_.partition), error.message());
}

bool PartitionQueue::may_commit_without(const Entry& entry) const {
  return context_.transactions && context_.config.commit_despite_refusals &&
         entry.batch->heard_count() == entry.batch->record_count;
}

// A transaction cannot change its epoch, so the batches behind move up to close the hole in the sequence. None of them
// is sent before all that are in flight have been answered, as after any error.
void PartitionQueue::leave_out(const Entries::iterator& refused, const Error& error) {
  const auto is_in_doubt = [](const Entry& entry) {
    return entry.may_be_written ||
           (entry.stage == Stage::done && entry.batch->outcome.persistence != Persistence::not_persisted);
  };
  // An attempt that is still on its way to the broker could fit in under its old number.
  if (std::any_of(refused, entries_.end(), is_in_doubt)) return fail(*refused, numbering_in_doubt());

  if (refused->sequence) next_sequence_ = *refused->sequence;
  for (auto entry = refused; entry != entries_.end(); ++entry) {
    entry->sequence.reset();
    entry->has_stale_number = entry->stage == Stage::in_flight;
  }
  refused->batch->outcome = {.persistence = Persistence::not_persisted,
                             .error = error.with_partition(destination_.partition)};
  move_to(*refused, Stage::done);
}

// The halves share out the batch's sequences, so those of the batches behind stay right.
void PartitionQueue::handle(std::uint64_t ticket, Halves halves) {
  --splits_;
  const auto second = find(ticket, Stage::splitting);
  if (second == entries_.end()) return;
  move_to(*second, Stage::waiting);
  Entry first{.batch = split_off_first(*second->batch, std::move(halves)),
              .ticket = ticket,
              .sequence = second->sequence,
              .retries = second->retries,
              .may_be_written = second->may_be_written};
  if (first.sequence) second->sequence = advance_sequence(*first.sequence, first.batch->record_count);
  entries_.insert(second, std::move(first));
}

bool PartitionQueue::has_batch_in_doubt() const { return std::ranges::any_of(entries_, &Entry::may_be_written); }

std::vector<BatchPtr> PartitionQueue::recall() {
  std::vector<BatchPtr> batches;
  for (Entry& entry : std::exchange(entries_, {})) {
    (entry.stage == Stage::done ? context_.finished : batches).push_back(std::move(entry.batch));
  }
  if (producer_id_) numbering_ = Numbering::refused;
  return batches;
}

Time PartitionQueue::expiry() const {
  return empty() ? client::never : client::after(entries_.front().batch->created, context_.config.delivery_timeout);
}

Time PartitionQueue::next_deadline(Time now) const {
  return backoff_.ready(now) ? expiry() : std::min(expiry(), backoff_.ready_at());
}

void PartitionQueue::fail_expired(Time now, const Error& error) {
  while (expiry() <= now) {
    fail(entries_.front(), error);
    release_done();
  }
}

void PartitionQueue::fail_waiting(const Error& error) {
  for (Entry& entry : entries_) {
    if (entry.stage == Stage::waiting) fail(entry, error);
  }
  release_done();
}

void PartitionQueue::fail_all(const Error& error) {
  for (Entry& entry : entries_) {
    if (entry.stage != Stage::done) fail(entry, error);
  }
  release_done();
}

void PartitionQueue::fail(Entry& entry, const Error& error) {
  const bool may_be_written = entry.may_be_written || entry.stage == Stage::in_flight;
  Error reported = error.with_partition(destination_.partition);
  if (context_.transactions)
    reported = context_.transactions->fail_batch(reported, entry.sequence || entry.has_stale_number);
  entry.batch->outcome = {.persistence = may_be_written ? Persistence::unknown : Persistence::not_persisted,
                          .error = std::move(reported)};
  move_to(entry, Stage::done);
  if (entry.sequence && numbering_ == Numbering::intact) numbering_ = Numbering::in_doubt;
}

// Outcomes leave in offset order. With idempotence that is the order of the queue; without it, a batch that is
// retried lands behind those that succeeded meanwhile.
void PartitionQueue::release_done() {
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    if (entry->stage == Stage::done) {
      context_.finished.push_back(std::move(entry->batch));
      entry = entries_.erase(entry);
    } else if (context_.is_idempotent() || entry->ticket == 0) {
      return;
    } else {
      ++entry;
    }
  }
}

void PartitionQueue::move_to(Entry& entry, Stage next) {
  using enum Stage;
  static constexpr client::Moves<Stage> moves{
      {waiting, {in_flight, done}},
      {in_flight, {waiting, splitting, done}},
      {splitting, {waiting, done}},
  };
  moves.make(entry.stage, next, "a batch makes only legal moves");
}

}  // namespace weir::producer
