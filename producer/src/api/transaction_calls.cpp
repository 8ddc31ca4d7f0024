#include "producer/src/api/transaction_calls.hpp"

#include <tuple>
#include <utility>

#include "client/src/commit_metadata.hpp"
#include "producer/src/base/calls.hpp"
#include "protocol/src/topic_name.hpp"

namespace weir::producer {
namespace {

using Done = TransactionManager::Done;

Result<void> check_offsets(const Offsets& offsets, const GroupMetadata& group) {
  if (group.group_id.empty()) {
    return Error(ErrorCode::invalid_argument, "offsets need a group: pass group_metadata() of a consumer that has one");
  }
  if (group.generation_id > 0 && group.member_id.empty()) {
    return Error(ErrorCode::invalid_argument, "the group metadata has a generation but no member id");
  }
  for (const auto& [partition, position] : offsets) {
    if (Result<void> name = protocol::check_topic_name(partition.topic); !name) return name;
    if (partition.partition < 0 || position.offset < 0) {
      return Error(ErrorCode::invalid_argument, "neither a partition nor an offset can be negative")
          .with_partition(partition)
          .with_offset(position.offset);
    }
    if (auto fits = client::check_commit_metadata(partition, position); !fits) return fits;
  }
  return {};
}

}  // namespace

TransactionCalls::TransactionCalls(const ProducerConfig& config, TransactionManager* manager, DeliveryQueue& deliveries,
                                   Progress& progress, Hooks hooks)
    : config_(config), manager_(manager), deliveries_(deliveries), progress_(progress), hooks_(std::move(hooks)) {}

Result<void> TransactionCalls::init(const Wait& wait) {
  return run_to_end("init_transactions", &TransactionManager::init, wait);
}

Result<void> TransactionCalls::commit(const Wait& wait) {
  return run_to_end("commit_transaction", &TransactionManager::commit, wait);
}

Result<void> TransactionCalls::abort(const Wait& wait) {
  Result<void> aborted = run_to_end("abort_transaction", &TransactionManager::abort, wait);
  // The failures of its records are no news to the next transaction's flush.
  if (aborted) deliveries_.take_unheard_failure();
  return aborted;
}

Result<void> TransactionCalls::begin() {
  std::unique_lock lock(mutex_);
  if (Result<void> allowed = check("begin_transaction"); !allowed) return allowed;
  lock.unlock();
  return ask([this](const Done& done, Time) { manager_->begin(done); });
}

Result<void> TransactionCalls::send_offsets(const Offsets& offsets, const GroupMetadata& group, const Wait& wait) {
  std::unique_lock lock(mutex_);
  if (Result<void> allowed = check("send_offsets_to_transaction"); !allowed) return allowed;
  lock.unlock();
  if (Result<void> valid = check_offsets(offsets, group); !valid) return spoil(valid.error());
  const OutcomePtr outcome = start([this, copy = offsets, member = group](Done done, Time now) mutable {
    manager_->send_offsets(std::move(copy), std::move(member), std::move(done), now);
  });
  const Waited waited = await(*outcome, deadline_of(wait, config_.max_block), wait.stop());
  if (waited == Waited::done) return result_of(*outcome);
  return unfinished("the offsets are still being sent, and a commit will wait for them", waited, wait);
}

Error TransactionCalls::spoil(const Error& refusal) {
  if (!manager_) return refusal;
  return ask([this, refusal](const Done& done, Time) { done(manager_->spoil(refusal)); }).error();
}

Result<void> TransactionCalls::close(const Wait& wait) {
  is_closed_ = true;
  const OutcomePtr outcome = start([this](Done done, Time) { manager_->close(std::move(done)); });
  const Waited waited = await(*outcome, deadline_of(wait, config_.max_block), wait.stop());
  if (waited == Waited::done) return result_of(*outcome);
  const Error error = unfinished("the last transaction is left for the coordinator to end", waited, wait);
  // Once this is answered the manager has had a whole turn, which is enough if no broker needs to be told.
  std::ignore = ask([](const Done& done, Time) { done({}); });
  return outcome->is_known ? outcome->result : error.with_recovery(Recovery::fatal);
}

void TransactionCalls::stop() {
  is_closed_ = true;
  is_stopped_ = true;
  progress_.announce();
}

// Requires the lock.
Result<void> TransactionCalls::check(std::string_view method) const {
  if (deliveries_.is_in_callback()) return called_from_callback(method);
  if (is_closed_) return closed_error();
  if (!manager_) return Error(ErrorCode::illegal_state, fmt::format("{}() needs a transactional.id", method));
  if (pending_ && pending_method_ != method) {
    return Error(ErrorCode::illegal_state,
                 fmt::format("{0}() has not returned its outcome: call {0}() again, or close()", pending_method_));
  }
  return {};
}

Result<void> TransactionCalls::run_to_end(std::string_view method, void (TransactionManager::*step)(Done),
                                          const Wait& wait) {
  std::unique_lock lock(mutex_);
  if (Result<void> allowed = check(method); !allowed) return allowed;
  if (!pending_) {
    pending_method_ = method;
    pending_ = start([this, step](Done done, Time) { (manager_->*step)(std::move(done)); });
  }
  const OutcomePtr outcome = pending_;
  lock.unlock();

  const Time deadline = deadline_of(wait, config_.max_block);
  Waited waited = await(*outcome, deadline, wait.stop());
  if (waited == Waited::done && result_of(*outcome)) waited = deliveries_.await_reports(deadline, wait.stop());
  if (waited != Waited::done) {
    return unfinished(fmt::format("{}() goes on; call it again for the outcome", method), waited, wait);
  }
  lock.lock();
  if (pending_ == outcome) pending_.reset();
  return result_of(*outcome);
}

TransactionCalls::OutcomePtr TransactionCalls::start(Command command) {
  auto outcome = std::make_shared<Outcome>();
  hooks_.post([this, outcome, run = std::move(command)](Time now) {
    const auto done = [this, outcome](Result<void> result) {
      outcome->result = std::move(result);
      outcome->is_known = true;
      progress_.announce();
    };
    run(done, now);
  });
  return outcome;
}

Waited TransactionCalls::await(const Outcome& outcome, Time deadline, const std::stop_token& stop) {
  return progress_.wait(deadline, stop, [&] {
    deliveries_.run_callbacks();
    return outcome.is_known || is_stopped_;
  });
}

// For a command that the manager answers at once. Its thread never blocks, so this needs no deadline.
Result<void> TransactionCalls::ask(Command command) {
  const OutcomePtr outcome = start(std::move(command));
  progress_.wait(client::never, {}, [&] { return outcome->is_known || is_stopped_; });
  return result_of(*outcome);
}

Result<void> TransactionCalls::result_of(const Outcome& outcome) {
  return outcome.is_known ? outcome.result : closed_error();
}

// Asking the manager also makes sure that it has seen the call, and so refuses records, before the call returns.
Error TransactionCalls::unfinished(std::string_view what, Waited waited, const Wait& wait) {
  const Result<void> unhindered = ask([this](const Done& done, Time) {
    const std::optional<Error> obstacle = manager_->obstacle();
    done(obstacle ? *obstacle : Result<void>());
  });
  if (waited == Waited::cancelled) return {ErrorCode::cancelled, fmt::format("a stop was requested; {}", what)};
  const std::optional<Error> cause = unhindered ? hooks_.connection_failure() : unhindered.error();
  return {ErrorCode::timed_out, fmt::format("not done within {}; {}{}", blocking_limit(config_, wait), what,
                                            cause ? ": " + cause->message() : "")};
}

}  // namespace weir::producer
