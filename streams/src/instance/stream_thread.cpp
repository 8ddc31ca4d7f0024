#include "streams/src/instance/stream_thread.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "client/src/lease.hpp"
#include "protocol/src/invariant.hpp"
#include "streams/src/config/streams_config.hpp"
#include "streams/src/instance/transaction_support.hpp"
#include "streams/src/query/query_directory.hpp"

namespace weir::streams {
namespace {

/// For the polls of a thread that waits only for a rebalance.
constexpr client::Millis rebalance_poll{20};
constexpr client::Millis shortest_poll_before_running{2};
constexpr client::Millis longest_poll_before_running{100};
/// Ample for a healthy cluster to create its transaction log. After it, the thread looks for what is in the way.
constexpr client::Millis prepare_timeout{8'000};
/// A rebalance takes several polls of each member, and all members wait for the slowest.
constexpr client::Millis longest_slice{100};

/// Up to three slices pass between two polls, and two after a commit has become due.
client::Millis slice_of(const Config& config) {
  client::Millis allowed = max_poll_interval_of(config);
  if (is_exactly_once(config)) allowed = std::min(allowed, transaction_timeout_of(config));
  return std::clamp(allowed / 8, client::Millis{1}, longest_slice);
}

std::size_t queue_bytes_of(const Config& config) {
  const std::int64_t buffer = config.consumer.fetch_buffer_max_bytes.value_or(ConsumerConfig().fetch_buffer_max_bytes);
  return static_cast<std::size_t>(buffer / 4);
}

RecordCollector open_collector(const InstanceServices& instance, const std::string& name, std::int32_t index,
                               const SlowWork& slow_work) {
  if (!is_exactly_once(instance.config)) {
    return {[&instance, name] { return instance.environment.open_producer(name, {}); }, false, instance.abort};
  }
  const std::string id = fmt::format("{}-{}-{}", instance.config.application_id, to_string(instance.process_id), index);
  const auto open = [&instance, name, id, &slow_work] {
    return instance.environment.open_producer_with_timeout(name, id, slow_work.transaction_timeout());
  };
  return {open, true, instance.abort};
}

}  // namespace

StreamThread::StreamThread(const InstanceServices& instance, std::int32_t index, StateListener listener,
                           InstanceMeter* meter)
    : instance_(instance),
      config_(instance.config),
      name_(fmt::format("{}-StreamThread-{}", config_.client.client_id, index)),
      log_(config_.client, name_),
      listener_(std::move(listener)),
      machine_({.is_transactional = is_exactly_once(config_),
                .commit_interval = commit_interval_of(config_),
                .retry_backoff = config_.client.retry_backoff,
                .task_timeout = config_.task_timeout}),
      slice_(slice_of(config_)),
      publisher_(meter, index),
      collector_(open_collector(instance, name_, index, slow_work_)),
      errors_(config_, collector_, log_),
      consumer_(instance.environment.open_consumer(name_, index, *this, instance.abort).value()),
      tasks_({instance, *consumer_, collector_, errors_, log_, &meter_}, &slow_work_, slice_, queue_bytes_of(config_)),
      report_{.process_id = instance.process_id, .endpoint = config_.application_server} {
  if (!collector_.is_transactional()) collector_.write_under(lease_);
}

void StreamThread::start() {
  move_to(ThreadState::starting);
  if (auto reached = instance_.environment.await_cluster(instance_.stop); !reached) {
    if (instance_.stop.stop_requested()) return;
    throw Exception(reached.error().with_context("cannot start"));
  }
  // The sooner that a transaction of this thread's last life is over, the sooner anyone can restore behind it.
  // And a thread that cannot write must not take tasks from those that can.
  while (!prepare_producer()) {
    if (instance_.stop.stop_requested()) return;
  }
  machine_.restart_interval(now().steady);
  subscribe();
}

bool StreamThread::prepare_producer() {
  if (collector_.is_prepared()) return true;
  if (!unprepared_since_) unprepared_since_ = now().steady;
  const Wait wait(prepare_timeout, instance_.stop);
  const auto prepared = collector_.prepare(wait);
  if (prepared) {
    unprepared_since_.reset();
    slow_work_.on_timeout_accepted();
    return true;
  }
  if (instance_.stop.stop_requested()) return false;
  const Error& error = prepared.error();
  if (error.code() == ErrorCode::invalid_transaction_timeout && slow_work_.on_timeout_refused()) return false;

  const auto waited = std::chrono::duration_cast<client::Millis>(now().steady - *unprepared_since_);
  const bool is_starting = state_ == ThreadState::starting;
  const bool is_overdue = waited >= config_.task_timeout;
  if (error.recovery() != Recovery::retry || (is_starting && is_overdue)) {
    throw Exception(explain_lack_of_transactions(error, config_.application_id));
  }
  if (is_overdue) throw Exception(error.with_context("cannot start transactions"));
  if (const auto obstacle =
          is_starting ? instance_.environment.find_transaction_obstacle(waited, wait) : std::nullopt) {
    throw Exception(explain_lack_of_transactions(*obstacle, config_.application_id));
  }
  log_.warn("cannot start transactions: {}", error.message());
  return false;
}

void StreamThread::subscribe() {
  consumer_
      ->subscribe(instance_.plan.source_topics(),
                  {.assigned = [this](auto) { in_callback([&] { on_assigned(); }); },
                   .revoked = [this](auto partitions) { in_callback([&] { on_revoked(partitions); }); },
                   .lost = [this](auto) { in_callback([&] { on_lost(); }); }})
      .value();
}

void StreamThread::run_once() {
  try {
    tasks_.regulate_input();
    poll({poll_timeout(), instance_.stop});
    standbys_.maintain();
    const client::Time polled_at = now().steady;
    publish_metrics_if_due(polled_at);
    more_to_process_ = false;
    if (may_work() && prepare_producer()) {
      tasks_.note_poll(polled_at);
      work_until_next_poll();
      if (machine_.awaits_replay() && state_ == ThreadState::running && tasks_.are_caught_up()) machine_.on_caught_up();
    }
    collector_.throw_if_failed();
  } catch (const Exception&) {
    // A record that could not be delivered for now, or whose transaction is lost, is made again from the input.
    const auto& failure = collector_.failure();
    if (!failure || instance_.stop.stop_requested() || !machine_.may_roll_back_after(*failure, now().steady)) throw;
    log_.warn("going back to the last commit: {}", failure->message());
    restart_from_last_commit();
  }
  if (machine_.phase() == Phase::rolling_back) restart_from_last_commit();
}

client::Millis StreamThread::poll_timeout() const {
  if (more_to_process_) return {};
  // No record ends the poll of a thread whose tasks have yet to start. Most restores are short, so it looks often at
  // first.
  if (state_ != ThreadState::running) {
    const auto waited = std::chrono::duration_cast<client::Millis>(now().steady - assigned_at_);
    return std::min(config_.poll, std::clamp(waited / 4, shortest_poll_before_running, longest_poll_before_running));
  }
  const client::Time next_commit = machine_.next_commit();
  if (!collector_.is_transactional() || next_commit == client::never || !tasks_.commit_needed()) return config_.poll;
  // A long poll.ms would outlast the transaction.
  return std::clamp(std::chrono::ceil<client::Millis>(next_commit - now().steady), client::Millis{0}, config_.poll);
}

void StreamThread::poll(const Wait& wait) {
  const auto fetched = consumer_->poll(wait);
  throw_if_callback_failed();
  tasks_.keep_serving_queries();
  if (fetched) {
    if (machine_.takes_input()) tasks_.add(*fetched);
  } else if (fetched.error().recovery() != Recovery::retry) {
    throw Exception(fetched.error());
  } else if (fetched.error().code() != ErrorCode::cancelled) {
    log_.warn("{}", fetched.error().message());
  }
  if (const auto reason = machine_.take_reason_to_rejoin(now().steady)) {
    consumer_->enforce_rebalance(std::string(*reason)).value();
  }
}

// The producer has the last word. This spares it the work of a thread that may well have lost its tasks.
bool StreamThread::may_write() const { return collector_.is_transactional() || !lease_ || lease_->is_held(); }

void StreamThread::work_until_next_poll() {
  Now time = now();
  const auto next_poll = client::after(time.steady, slice_);
  if (state_ != ThreadState::running) start_restored_tasks(time);
  do {
    // Full stores get here only while no commit is possible.
    const bool is_free = may_work() && !tasks_.stores_are_full() && may_write();
    more_to_process_ = is_free && tasks_.process(batch_size_, time) > 0;
    const bool were_records_slow = is_free && tasks_.has_used_up_slice();
    time = now();
    // The stores may have no room left for the punctuators, or the transaction no time.
    const bool is_pressed = tasks_.stores_are_full() || (time.steady >= next_poll && collector_.is_transactional());
    bool committed = is_pressed && commit_if_due(time.steady);
    const bool may_punctuate = is_free && !tasks_.stores_are_full();
    const bool punctuated = may_punctuate && tasks_.punctuate(time);
    const bool were_punctuators_slow = may_punctuate && tasks_.has_used_up_slice();
    if (punctuated || were_punctuators_slow) time = now();
    committed |= commit_if_due(time.steady);
    if (committed) time = now();
    publish_metrics_if_due(time.steady);

    if (were_records_slow) {
      batch_size_ = 1;
    } else if (punctuated || committed) {
      batch_size_ = std::max<std::size_t>(batch_size_ / 2, 1);
    } else if (more_to_process_) {
      ++batch_size_;
    }
    more_to_process_ |= were_records_slow || were_punctuators_slow || (is_free ? tasks_.has_work() : committed);
  } while (more_to_process_ && time.steady < next_poll && may_work() && !instance_.stop.stop_requested());
}

void StreamThread::start_restored_tasks(const Now& time) {
  const bool all_run = tasks_.start_restored_tasks(time);
  // A commit of first offsets brings the answer to the one in flight.
  throw_if_callback_failed();
  if (all_run && state_ == ThreadState::partitions_assigned) move_to(ThreadState::running);
}

bool StreamThread::commit_if_due(client::Time now) {
  using enum ThreadMachine::Commit;
  const auto due = machine_.commit_due(
      now, {.is_urgent = tasks_.commit_requested() || tasks_.stores_are_full(), .is_sealed = tasks_.has_sealed_work()});
  if (due == none) return false;
  const bool needed = tasks_.commit_needed();
  if (needed && !(due == blocking ? commit_and_wait() : commit_in_background())) return false;
  machine_.restart_interval(this->now().steady);
  return needed;
}

bool StreamThread::commit_and_wait() {
  machine_.stop_awaiting();
  return conclude(tasks_.commit());
}

bool StreamThread::commit_in_background() {
  if (const auto sealed = tasks_.seal(); !sealed) return conclude(sealed);
  const auto hear = [this, ticket = machine_.on_commit_sent()](const Offsets&, const Result<void>& outcome) {
    in_callback([&] { on_commit_answered(ticket, outcome); });
  };
  consumer_->commit_async(tasks_.sealed_offsets(), hear).value();
  return true;
}

void StreamThread::on_commit_answered(ThreadMachine::Ticket ticket, const Result<void>& outcome) {
  if (!machine_.take_answer(ticket)) return;
  if (!outcome && !means_fenced(outcome.error())) {
    // It has had only one attempt, so the blocking commit that follows is the judge.
    return log_.debug("a commit is to be repeated: {}", outcome.error().message());
  }
  if (outcome) tasks_.promote();
  conclude(outcome);
}

bool StreamThread::conclude(const Result<void>& outcome) {
  using enum ThreadMachine::Verdict;
  if (outcome) {
    machine_.on_committed();
    return true;
  }
  meter_.on_failed_commit();
  const Error failure = outcome.error().with_context("cannot commit");
  switch (machine_.on_commit_failed(failure, now().steady)) {
    case roll_back:
      log_.warn("the tasks have moved: {}", failure.message());
      break;
    case await_rebalance:
      log_.debug("{}", failure.message());
      break;
    case try_again:
      if (instance_.abort.stop_requested()) throw Exception(failure);
      log_.warn("{}", failure.message());
      break;
    case give_up:
      throw Exception(failure);
  }
  return false;
}

void StreamThread::discard_tasks(bool is_dropped) {
  const std::optional<Error> failure = collector_.failure();
  machine_.on_work_discarded(tasks_.has_uncommitted_input());
  tasks_.discard_all();
  if (is_dropped || (failure && means_fenced(*failure)) || (lease_ && !lease_->is_held())) {
    slow_work_.on_membership_lost();
  } else if (failure && means_transaction_lost(*failure)) {
    slow_work_.on_transaction_lost();
  } else {
    slow_work_.on_other_failure();
  }
}

void StreamThread::restart_from_last_commit() {
  const bool is_fenced = machine_.phase() == Phase::rolling_back;
  machine_.on_rollback();
  meter_.on_rollback();
  discard_tasks(is_fenced);
  move_to(ThreadState::partitions_revoked);
  // Giving up all partitions is what makes the consumer read from the committed offsets again.
  callback_failure_.reset();
  if (auto left = consumer_->unsubscribe(instance_.stop); !left) log_.warn("{}", left.error().message());
  machine_.on_rolled_back();
  more_to_process_ = false;
  if (!instance_.stop.stop_requested()) subscribe();
}

void StreamThread::commit_last() {
  move_to(ThreadState::pending_shutdown);
  machine_.on_last_commit_begun();
  tasks_.suspend_all();
  const auto deadline = client::after(now().steady, config_.task_timeout);
  while (!machine_.lost_work() && tasks_.commit_needed()) {
    if (machine_.may_commit(now().steady) && commit_and_wait()) break;
    if (instance_.abort.stop_requested() || now().steady >= deadline) {
      throw Exception({ErrorCode::timed_out, "cannot commit: the group did not take the offsets in time"});
    }
    if (!machine_.lost_work()) poll({rebalance_poll, instance_.abort});
  }
  if (machine_.lost_work()) throw Exception(*machine_.lost_work());
}

// A thread that fails leaves its stores as of its last commit, as only such a copy can refill a lost changelog.
void StreamThread::finish_commit_in_flight() try {
  if (machine_.stop_awaiting()) tasks_.commit_sealed().value();
} catch (...) {
  log_.warn("cannot finish the commit that was under way: {}", current_error().message());
}

Result<void> StreamThread::shut_down_application() try {
  move_to(ThreadState::pending_shutdown);
  finish_commit_in_flight();
  machine_.on_stop_wanted();
  tasks_.discard_all();
  callback_failure_.reset();
  report_.error = MemberError::shutdown_requested;
  const auto deadline = client::after(now().steady, config_.client.default_api_timeout);
  while (!heard_shutdown_request()) {
    if (instance_.abort.stop_requested() || now().steady >= deadline) {
      return Error(ErrorCode::timed_out, "the group did not rebalance in time");
    }
    poll({rebalance_poll, instance_.abort});
  }
  return {};
} catch (...) {
  return current_error();
}

void StreamThread::close() {
  move_to(ThreadState::pending_shutdown);
  finish_commit_in_flight();
  machine_.on_close();
  standbys_.assign({});
  tasks_.discard_all();
  if (auto closed = collector_.close(instance_.abort); !closed) log_.warn("{}", closed.error().message());
  if (auto closed = consumer_->close(instance_.abort); !closed) log_.warn("{}", closed.error().message());
  publisher_.publish(tasks_, standbys_, errors_, now().steady);
  move_to(ThreadState::dead);
}

ThreadReport StreamThread::prepare_join() {
  if (machine_.stop_awaiting()) in_callback([&] { conclude(tasks_.commit_sealed()); });
  if (collector_.is_transactional()) {
    in_callback([&] {
      // The last chance in this generation, and the transaction must not stay open while the group waits for someone.
      if (machine_.phase() == Phase::working && tasks_.commit_needed()) commit_and_wait();
      // An input that cannot be read would open one with its dead letter.
      tasks_.hold_input();
    });
  }
  machine_.on_join();
  report_.offset_sums = tasks_.offset_sums();
  return report_;
}

void StreamThread::on_assignment(ThreadAssignment assignment) {
  const bool kept_tasks = machine_.keeps_tasks();
  machine_.on_assignment(assignment, now().steady);
  // A request to stop outranks a commit that has failed in this poll, after which the thread would go on.
  if (kept_tasks && heard_shutdown_request()) callback_failure_ = assignment.error;
  report_.tasks.clear();
  for (const auto& task : assignment.tasks) report_.tasks.push_back({task.id, TaskRole::active});
  for (const TaskId task : assignment.standby_tasks) report_.tasks.push_back({task, TaskRole::standby});
  if (assignment.hosts && instance_.queries != nullptr) instance_.queries->set_hosts(assignment.hosts);
  in_callback([&] {
    if (assignment.error) throw Exception(*assignment.error);
    standbys_.assign(assignment.standby_tasks);
    tasks_.assign(assignment.tasks);
  });
}

void StreamThread::on_assigned() {
  assigned_at_ = now().steady;
  tasks_.release_input();
  tasks_.pause_waiting_tasks();
  move_to(ThreadState::partitions_assigned);
}

void StreamThread::on_revoked(std::span<const TopicPartition> partitions) {
  if (partitions.empty()) return;
  // Nothing can be committed, and no task may outlive its partitions.
  if (machine_.phase() == Phase::rolling_back) return tasks_.discard_all();
  move_to(ThreadState::partitions_revoked);
  const bool had_work = tasks_.commit_needed();
  machine_.stop_awaiting();
  const auto committed = tasks_.revoke(partitions);
  if (!committed) {
    const Error cause = committed.error().with_context("cannot commit revoked tasks");
    log_.warn("some input will be processed again: {}", cause.message());
    machine_.on_revoked_uncommitted(cause);
  }
  if (had_work || !committed) conclude(committed);
}

void StreamThread::on_lost() {
  log_.warn("the group has taken this thread's tasks away");
  machine_.on_lost(tasks_.commit_needed());
  move_to(ThreadState::partitions_revoked);
  discard_tasks(true);
}

void StreamThread::in_callback(const std::function<void()>& action) {
  if (!machine_.keeps_tasks() || callback_failure_) return;
  try {
    action();
  } catch (...) {
    callback_failure_ = current_error();
  }
}

void StreamThread::throw_if_callback_failed() const {
  if (callback_failure_) throw Exception(*callback_failure_);
}

void StreamThread::publish_metrics_if_due(client::Time now) {
  if (publisher_.is_due(now)) publisher_.publish(tasks_, standbys_, errors_, now);
}

void StreamThread::move_to(ThreadState state) {
  // Rebalances go on while the thread waits to make its last commit.
  if (state_ == ThreadState::pending_shutdown && state != ThreadState::dead) return;
  invariant(may_move(state_, state), "a stream thread makes only legal moves");
  log_.info("thread moves from {} to {}", to_string(state_), to_string(state));
  state_ = state;
  listener_(state);
}

}  // namespace weir::streams
