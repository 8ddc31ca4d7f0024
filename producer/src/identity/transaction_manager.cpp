// The states and what the application and the sender ask of them. The requests are in transaction_requests.cpp.

#include "producer/src/identity/transaction_manager.hpp"

#include <algorithm>
#include <utility>

#include "client/src/machine/moves.hpp"

namespace weir::producer {

TransactionManager::TransactionManager(const ProducerConfig& config, Accumulator& accumulator, TopicWatcher& topics,
                                       client::Logger logger)
    : config_(config),
      accumulator_(accumulator),
      topics_(topics),
      logger_(std::move(logger)),
      coordinator_(client::CoordinatorType::transaction, config.transactional_id, config.client),
      backoff_(config.client) {
  accumulator_.refuse(state_error());
}

void TransactionManager::init(Done done) {
  if (state_ != State::uninitialized && state_ != State::failed) {
    return done(Error(ErrorCode::illegal_state, "init_transactions() has been called already"));
  }
  if (!expect(State::uninitialized, done)) return;
  on_finished_ = std::move(done);
  needs_epoch_ = true;
  move_to(State::initializing);
}

void TransactionManager::begin(const Done& done) {
  if (!expect(State::ready, done)) return;
  move_to(State::open);
  done({});
}

void TransactionManager::send_offsets(Offsets offsets, GroupMetadata group, Done done, Time now) {
  if (!expect(State::open, done)) return;
  if (offsets.empty()) return done({});
  transaction_.is_empty = false;
  transaction_.offset_commits.push_back(
      {std::move(offsets), std::move(group), client::after(now, config_.delivery_timeout), std::move(done)});
}

void TransactionManager::commit(Done done) {
  if (!expect(State::open, done)) return;
  on_finished_ = std::move(done);
  move_to(State::committing);
}

void TransactionManager::abort(Done done) {
  if (state_ != State::abort_only && !expect(State::open, done)) return;
  on_finished_ = std::move(done);
  failure_.reset();
  move_to(State::aborting);
  drop_unsent(Error(ErrorCode::transaction_aborted, "the transaction was aborted").with_recovery(Recovery::retry));
}

Error TransactionManager::spoil(const Error& refusal) {
  if (state_ == State::abort_only) return refusal.with_recovery(Recovery::abort_transaction);
  return state_ == State::open ? fail(refusal, Recovery::abort_transaction) : refusal;
}

bool TransactionManager::expect(State wanted, const Done& done) const {
  if (state_ != wanted) done(state_error());
  return state_ == wanted;
}

// What a call that needs another state is told.
Error TransactionManager::state_error() const {
  const auto illegal = [](const char* why) { return Error(ErrorCode::illegal_state, why); };
  switch (state_) {
    case State::uninitialized:
    case State::initializing:
      return illegal("a producer with a transactional.id needs init_transactions() to succeed first");
    case State::ready:
      return illegal("no transaction is open: call begin_transaction() first");
    case State::open:
      return illegal("a transaction is open already");
    case State::committing:
      return illegal("the transaction is being committed");
    case State::aborting:
      return illegal("the transaction is being aborted");
    case State::abort_only:
      return failure_->with_context("the transaction must be aborted");
    case State::failed:
      break;
  }
  return failure_->with_context("the producer must be closed");
}

void TransactionManager::move_to(State next) {
  using enum State;
  static constexpr client::Moves<State> moves{
      {uninitialized, {initializing}},
      {initializing, {ready, failed}},
      {ready, {open, failed}},
      {open, {committing, aborting, abort_only, failed}},
      {committing, {ready, abort_only, failed}},
      {abort_only, {aborting, failed}},
      {aborting, {ready, failed}},
  };
  moves.make(state_, next, "a transaction makes only legal moves");
  if (state_ == open) {
    accumulator_.admit();
  } else {
    accumulator_.refuse(state_error());
  }
}

void TransactionManager::finish(const Result<void>& outcome) {
  if (on_finished_) std::exchange(on_finished_, {})(outcome);
}

// Only the first error is kept, since those that follow are its consequences. A fatal one replaces a lesser.
Error TransactionManager::fail(const Error& error, Recovery recovery) {
  const bool is_fatal = recovery == Recovery::fatal;
  Error failure = (is_fatal ? explain_fencing(error, config_) : error).with_recovery(recovery);
  if (state_ == State::failed) return failure.with_recovery(Recovery::fatal);
  if (!is_fatal && state_ != State::open && state_ != State::committing) return failure;

  logger_.info("the {} has failed: {}", is_fatal ? "producer" : "transaction", failure.message());
  failure_ = failure;
  move_to(is_fatal ? State::failed : State::abort_only);
  drop_unsent(state_error());
  finish(state_error());
  return failure;
}

void TransactionManager::drop_unsent(const Error& error) {
  // Each batch adds its own partition to the error, so the cause's goes into the text.
  batch_refusal_ =
      failure_ ? Error(ErrorCode::transaction_aborted, error.message()).with_recovery(error.recovery()) : error;
  transaction_.partitions_to_add.clear();
  for (const OffsetCommit& commit : std::exchange(transaction_.offset_commits, {})) commit.done(error);
  backoff_.reset();
}

std::optional<Error> TransactionManager::obstacle() const {
  if (coordinator_.failure()) return coordinator_.failure();
  if (!transaction_.offset_commits.empty()) {
    const auto group = group_coordinators_.find(transaction_.offset_commits.front().group.group_id);
    if (group != group_coordinators_.end() && group->second.failure()) return group->second.failure();
  }
  return last_error_;
}

std::optional<ProducerId> TransactionManager::id_for(const Destination& destination) const {
  if (needs_epoch_ || batch_refusal_) return std::nullopt;
  const std::vector<bool>& is_added = transaction_.is_added;
  if (protocol_ == TransactionProtocol::v2 || (destination.index < is_added.size() && is_added[destination.index])) {
    return id_;
  }
  return std::nullopt;
}

protocol::Versions TransactionManager::start_produce() {
  // Under v2 even a Produce that fails may have opened the transaction.
  transaction_.started = Started::yes;
  return versions_under(protocol_, protocol::ApiKey::produce);
}

Error TransactionManager::fail_batch(const Error& error, bool was_numbered) {
  transaction_.spoils_epoch |= was_numbered;
  if (error.code() == ErrorCode::transaction_aborted) return error;
  return fail(error, recovery_from_batch(error.code()));
}

void TransactionManager::poll(Time now, client::Outbox& outbox, bool is_sender_idle) {
  const bool was_refusing = batch_refusal_.has_value();
  const State state_before = state_;
  if (on_closed_) start_closing();
  take_new_partitions();
  expire_offsets(now);
  if (state_ != State::failed && !is_in_flight_ && backoff_.ready(now)) send_next(outbox, is_sender_idle);
  if (on_closed_) finish_closing();

  // The sender has batches to fail, or the new state has work of its own.
  const bool has_moved = state_ != state_before || was_refusing != batch_refusal_.has_value();
  next_deadline_ = has_moved ? now : client::never;
  if (state_ == State::failed) return;
  const auto poll_lookup = [&](client::CoordinatorLookup& lookup) {
    lookup.poll(now, outbox);
    next_deadline_ = std::min(next_deadline_, lookup.next_deadline());
  };
  poll_lookup(coordinator_);
  for (auto& [group_id, lookup] : group_coordinators_) poll_lookup(lookup);
  if (!backoff_.ready(now)) next_deadline_ = std::min(next_deadline_, backoff_.ready_at());
  if (!transaction_.offset_commits.empty()) {
    next_deadline_ = std::min(next_deadline_, transaction_.offset_commits.front().expiry);
  }
}

// A partition is added when its first record comes, so that the request is over before the batch has lingered.
void TransactionManager::take_new_partitions() {
  for (const Destination* destination : accumulator_.take_joined()) {
    transaction_.is_empty = false;
    if (batch_refusal_ || (protocol_ == TransactionProtocol::v2 && !needs_epoch_)) continue;
    transaction_.partitions_to_add.emplace(destination->partition, destination->index);
  }
}

// Without a limit, offsets for a topic that does not exist would keep a commit from ever ending.
void TransactionManager::expire_offsets(Time now) {
  if (transaction_.offset_commits.empty() || transaction_.offset_commits.front().expiry > now) return;
  const std::optional<Error> cause = obstacle();
  fail({ErrorCode::timed_out,
        fmt::format("the offsets were not stored within delivery.timeout.ms ({} ms): {}",
                    config_.delivery_timeout.count(), cause ? cause->message() : "the broker did not answer in time")},
       Recovery::abort_transaction);
}

void TransactionManager::start_closing() {
  if (state_ != State::open && state_ != State::abort_only) return;
  take_new_partitions();
  if (!transaction_.is_empty) {
    const std::string why = failure_ ? ", which had failed: " + failure_->message() : "";
    close_outcome_ = Error(ErrorCode::transaction_aborted, "closing aborted the open transaction" + why);
  }
  abort({});
}

void TransactionManager::finish_closing() {
  if (state_ == State::committing || state_ == State::abort_only || state_ == State::aborting) return;
  std::exchange(on_closed_, {})(state_ == State::failed ? *failure_ : close_outcome_);
}

void TransactionManager::complete_transaction() {
  // Under v2, ending a transaction has raised the epoch already.
  needs_epoch_ |= (protocol_ == TransactionProtocol::v1 && transaction_.spoils_epoch) || offered_protocol_ != protocol_;
  transaction_ = {};
  batch_refusal_.reset();
  last_error_.reset();
  move_to(State::ready);
  finish({});
}

}  // namespace weir::producer
