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
constexpr client::Millis longest_poll_before_running{100};
/// Ample for a healthy cluster to create its transaction log. After it, the thread looks for what is in the way.
constexpr client::Millis prepare_timeout{8'000};
/// How far a batch may run past the commit interval before it is cut short.
constexpr client::Millis commit_leeway{1'000};

bool means_fenced(const Error& error) {
  return error.code() == ErrorCode::illegal_generation || error.code() == ErrorCode::unknown_member_id;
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
      publisher_(meter, index),
      collector_(open_collector(instance, name_, index, slow_work_)),
      errors_(config_, collector_, log_),
      consumer_(instance.environment.open_consumer(name_, index, *this, instance.abort).value()),
      tasks_({instance, *consumer_, collector_, errors_, log_, &meter_}, &slow_work_),
      report_{.process_id = instance.process_id, .endpoint = config_.application_server},
      patience_(config_.task_timeout) {
  if (collector_.is_transactional()) {
    collector_.commit_within(std::min(commit_interval_of(config_) + commit_leeway, transaction_timeout_of(config_) / 2),
                             instance.environment);
  } else {
    collector_.write_under(lease_);
  }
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
  next_commit_ = client::after(now().steady, commit_interval_of(config_));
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
    tasks_.resume_drained_partitions();
    poll({poll_timeout(), instance_.stop});
    standbys_.maintain();
    publish_metrics_if_due(now().steady);
    probe_if_due();
    if (joining_ && collector_.is_transactional()) {
      more_to_process_ = false;
    } else if (!fenced_ && prepare_producer()) {
      tasks_.refresh_lags();
      work_until_next_poll();
      note_recovery_if_idle();
    }
    collector_.throw_if_failed();
  } catch (const Exception&) {
    // A record that could not be delivered for now, or whose transaction is lost, is made again from the input.
    const auto& failure = collector_.failure();
    if (!failure || instance_.stop.stop_requested() || heard_shutdown_request_ || !may_go_back_after(*failure)) throw;
    log_.warn("going back to the last commit: {}", failure->message());
    restart_from_last_commit();
  }
  if (fenced_) restart_from_last_commit();
}

bool StreamThread::may_go_back_after(const Error& failure) {
  if (failure.recovery() != Recovery::retry) return false;
  return means_transaction_lost(failure) || patience_.tolerates(failure, now().steady);
}

client::Millis StreamThread::poll_timeout() const {
  if (more_to_process_) return {};
  // No record ends the poll of a thread whose tasks have yet to start.
  if (state_ != ThreadState::running) return std::min(config_.poll, longest_poll_before_running);
  if (!collector_.is_transactional() || joining_ || !tasks_.commit_needed()) return config_.poll;
  // A long poll.ms would outlast the transaction.
  const auto until_commit = std::chrono::ceil<client::Millis>(std::max(next_commit_, earliest_commit_) - now().steady);
  return std::clamp(until_commit, client::Millis{0}, config_.poll);
}

void StreamThread::poll(const Wait& wait) {
  const auto fetched = consumer_->poll(wait);
  if (callback_failure_) throw Exception(*callback_failure_);
  tasks_.keep_serving_queries();
  if (fetched) {
    if (!fenced_ && !abandoned_) tasks_.add(*fetched);
  } else if (fetched.error().recovery() != Recovery::retry) {
    throw Exception(fetched.error());
  } else if (fetched.error().code() != ErrorCode::cancelled) {
    log_.warn("{}", fetched.error().message());
  }
  if (std::exchange(follow_up_rebalance_, false)) consumer_->enforce_rebalance("the assignment asked for it").value();
}

// The producer has the last word. This spares it the work of a thread that may well have lost its tasks.
bool StreamThread::may_write() const { return collector_.is_transactional() || !lease_ || lease_->is_held(); }

void StreamThread::probe_if_due() {
  if (probing_rebalance_ == client::never || joining_ || now().steady < probing_rebalance_) return;
  probing_rebalance_ = client::never;
  consumer_->enforce_rebalance("probing whether warm-up replicas have caught up").value();
}

void StreamThread::work_until_next_poll() {
  Now time = now();
  const auto next_poll = client::after(time.steady, max_poll_interval_of(config_) / 2);
  bool overdue = false;
  do {
    if (state_ != ThreadState::running && tasks_.start_restored_tasks(time) &&
        state_ == ThreadState::partitions_assigned) {
      move_to(ThreadState::running);
    }
    // Full stores get here only while no commit is possible.
    const bool may_work = !tasks_.stores_are_full() && may_write();
    more_to_process_ = may_work && tasks_.process(batch_size_, time) > 0;
    time = now();
    bool committed = collector_.is_commit_overdue() && commit_if_due(time.steady);
    const bool punctuated = may_work && tasks_.punctuate(time);
    committed |= commit_if_due(time.steady);
    if (punctuated || committed) time = now();
    publish_metrics_if_due(time.steady);
    overdue = time.steady >= next_poll;
    more_to_process_ |= !may_work && committed;
    if (punctuated || committed || overdue) {
      batch_size_ = std::max<std::size_t>(batch_size_ / 2, 1);
    } else if (more_to_process_) {
      ++batch_size_;
    }
  } while (more_to_process_ && !overdue && !fenced_ && !instance_.stop.stop_requested());
}

bool StreamThread::commit_if_due(client::Time now) {
  if (joining_ || now < earliest_commit_) return false;
  if (now < next_commit_ && !tasks_.commit_requested() && !tasks_.stores_are_full() &&
      !collector_.is_commit_overdue()) {
    return false;
  }
  const bool needed = tasks_.commit_needed();
  if (needed && !try_commit()) return false;
  next_commit_ = client::after(this->now().steady, commit_interval_of(config_));
  return needed;
}

bool StreamThread::try_commit() {
  const auto committed = tasks_.commit();
  if (committed) {
    patience_.note_progress();
  } else {
    on_commit_failure(committed.error());
  }
  return committed.has_value();
}

void StreamThread::on_commit_failure(const Error& error) {
  meter_.on_failed_commit();
  const Error failure = error.with_context("cannot commit");
  if (means_fenced(error)) {
    log_.warn("the tasks have moved: {}", failure.message());
    fenced_ = true;
    discarded_because_ = failure;
  } else if (error.code() == ErrorCode::rebalance_in_progress) {
    log_.debug("{}", failure.message());
  } else if (!instance_.abort.stop_requested() && patience_.tolerates(error, now().steady)) {
    log_.warn("{}", failure.message());
  } else {
    throw Exception(failure);
  }
  earliest_commit_ = client::after(now().steady, config_.client.retry_backoff);
}

// A commit that seemed to fail may have succeeded, or the next owner may have done the work. No commit then shows that
// the trouble is over.
void StreamThread::note_recovery_if_idle() {
  if (patience_.is_counting() && has_input_to_replay_ && state_ == ThreadState::running && tasks_.are_caught_up()) {
    patience_.note_progress();
    has_input_to_replay_ = false;
  }
}

void StreamThread::discard_tasks(bool is_dropped) {
  const std::optional<Error> failure = collector_.failure();
  has_input_to_replay_ = tasks_.has_uncommitted_input();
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
  meter_.on_rollback();
  discard_tasks(fenced_);
  move_to(ThreadState::partitions_revoked);
  // Giving up all partitions is what makes the consumer read from the committed offsets again.
  callback_failure_.reset();
  if (auto left = consumer_->unsubscribe(instance_.stop); !left) log_.warn("{}", left.error().message());
  fenced_ = more_to_process_ = false;
  if (!instance_.stop.stop_requested()) subscribe();
}

void StreamThread::commit_last() {
  move_to(ThreadState::pending_shutdown);
  discarded_because_.reset();
  tasks_.suspend_all();
  const auto deadline = client::after(now().steady, config_.task_timeout);
  while (!discarded_because_ && tasks_.commit_needed()) {
    if (!joining_ && now().steady >= earliest_commit_ && try_commit()) break;
    if (instance_.abort.stop_requested() || now().steady >= deadline) {
      throw Exception({ErrorCode::timed_out, "cannot commit: the group did not take the offsets in time"});
    }
    if (!fenced_) poll({rebalance_poll, instance_.abort});
  }
  if (discarded_because_) throw Exception(*discarded_because_);
}

Result<void> StreamThread::shut_down_application() try {
  move_to(ThreadState::pending_shutdown);
  abandoned_ = true;
  tasks_.discard_all();
  callback_failure_.reset();
  report_.error = MemberError::shutdown_requested;
  follow_up_rebalance_ = true;
  const auto deadline = client::after(now().steady, config_.client.default_api_timeout);
  while (!heard_shutdown_request_) {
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
  abandoned_ = true;
  standbys_.assign({});
  tasks_.discard_all();
  if (auto closed = collector_.close(instance_.abort); !closed) log_.warn("{}", closed.error().message());
  if (auto closed = consumer_->close(instance_.abort); !closed) log_.warn("{}", closed.error().message());
  publisher_.publish(tasks_, standbys_, errors_, now().steady);
  move_to(ThreadState::dead);
}

ThreadReport StreamThread::prepare_join() {
  // The last chance in this generation, and the transaction must not stay open while the group waits for someone.
  if (collector_.is_transactional() && !joining_ && !fenced_) {
    in_callback([&] {
      if (tasks_.commit_needed()) try_commit();
    });
  }
  // An input that cannot be read would open one with its dead letter.
  if (collector_.is_transactional()) in_callback([&] { tasks_.hold_input(); });
  joining_ = true;
  has_sent_shutdown_request_ = report_.error == MemberError::shutdown_requested;
  report_.offset_sums = tasks_.offset_sums();
  return report_;
}

void StreamThread::on_assignment(ThreadAssignment assignment) {
  joining_ = false;
  heard_shutdown_request_ |= assignment.error && assignment.error->code() == ErrorCode::shutdown_requested;
  // It outranks a commit that has failed in this poll, after which the thread would go on.
  if (heard_shutdown_request_ && assignment.error && !abandoned_) callback_failure_ = assignment.error;
  // A request to shut down may have come too late for the join that ends here.
  follow_up_rebalance_ =
      assignment.follow_up_rebalance || (abandoned_ && !has_sent_shutdown_request_ && !heard_shutdown_request_);
  report_.tasks.clear();
  for (const auto& task : assignment.tasks) report_.tasks.push_back({task.id, TaskRole::active});
  for (const TaskId task : assignment.standby_tasks) report_.tasks.push_back({task, TaskRole::standby});
  const auto probing_after = assignment.probing_rebalance_after;
  probing_rebalance_ = probing_after ? client::after(now().steady, *probing_after) : client::never;
  if (assignment.hosts && instance_.queries != nullptr) instance_.queries->set_hosts(assignment.hosts);
  in_callback([&] {
    if (assignment.error) throw Exception(*assignment.error);
    standbys_.assign(assignment.standby_tasks);
    tasks_.assign(assignment.tasks);
  });
}

void StreamThread::on_assigned() {
  tasks_.release_input();
  tasks_.pause_waiting_tasks();
  move_to(ThreadState::partitions_assigned);
}

void StreamThread::on_revoked(std::span<const TopicPartition> partitions) {
  if (partitions.empty()) return;
  // Nothing can be committed, and no task may outlive its partitions.
  if (fenced_) return tasks_.discard_all();
  move_to(ThreadState::partitions_revoked);
  const bool had_work = tasks_.commit_needed();
  if (const auto committed = tasks_.revoke(partitions); !committed) {
    discarded_because_ = committed.error().with_context("cannot commit revoked tasks");
    log_.warn("some input will be processed again: {}", discarded_because_->message());
    // Their records are in the open transaction, which therefore must never commit.
    fenced_ |= collector_.is_transactional();
    on_commit_failure(committed.error());
  } else if (had_work) {
    patience_.note_progress();
  }
}

void StreamThread::on_lost() {
  log_.warn("the group has taken this thread's tasks away");
  if (tasks_.commit_needed()) discarded_because_.emplace(ErrorCode::unknown_member_id, "the tasks were lost");
  move_to(ThreadState::partitions_revoked);
  discard_tasks(true);
}

void StreamThread::in_callback(const std::function<void()>& action) {
  if (abandoned_ || callback_failure_) return;
  try {
    action();
  } catch (...) {
    callback_failure_ = current_error();
  }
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
