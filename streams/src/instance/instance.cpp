#include "streams/src/instance/instance.hpp"

#include <algorithm>
#include <ranges>
#include <system_error>
#include <utility>

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include <weir/metrics.hpp>

#include "client/src/host/host.hpp"
#include "streams/src/config/streams_config.hpp"
#include "streams/src/instance/global_thread.hpp"
#include "streams/src/serde/service_wait.hpp"
#include "streams/src/storage/state_directory.hpp"

namespace weir::streams {
namespace {

using namespace std::chrono_literals;

/// Longer than the default session timeout, for which a rebalance may wait for a member that has died.
constexpr client::Millis default_close_timeout = 60s;
constexpr client::Millis destructor_close_timeout = 5s;
/// The end of the time to close, which is left to threads whose blocking calls were cancelled.
constexpr client::Millis longest_unwinding = 1s;
constexpr client::Millis cleanup_interval = 1s;
/// A task that moves between threads, or from standby to active, holds no lease for a moment.
constexpr client::Millis shortest_cleanup_delay = 5s;
/// The stores of a slot that no instance has taken for this long are deleted.
constexpr client::Millis abandoned_slot_age = 7 * 24h;
constexpr client::Millis abandoned_slot_interval = 1h;
constexpr client::Millis shortest_purge_interval = 100ms;

/// The instance that started the calling thread.
thread_local const Instance* owner_of_this_thread = nullptr;

bool has_tasks(const Plan& plan) {
  return std::ranges::any_of(plan.subtopologies, [](const Subtopology& each) { return !each.nodes.empty(); });
}

bool concerns_changelog(const Error& error, const Plan& plan) {
  return error.topic() && std::ranges::any_of(plan.subtopologies, [&](const Subtopology& each) {
           return std::ranges::count(each.stores, *error.topic(), &PlannedStore::changelog) > 0;
         });
}

Error not_live() { return {ErrorCode::illegal_state, "the instance is neither running nor rebalancing"}; }

}  // namespace

Instance::Instance(Parts parts)
    : config_(std::move(parts.config)),
      plan_(std::move(parts.plan)),
      uncaught_error_(std::move(parts.listeners.uncaught_error)),
      environment_(std::move(parts.environment)),
      log_(config_.client, config_.client.client_id),
      lifecycle_(has_tasks(plan_) ? config_.num_stream_threads : 0, std::move(parts.listeners.state_changed), log_),
      registry_(std::move(parts.storage), log_),
      restore_progress_(meter_.noting_restores(std::move(parts.listeners.restore_progress))),
      restorer_(
          std::move(parts.restore_consumer), config_.task_timeout, log_, restore_progress_,
          {&plan_, &config_, &registry_.history(), [this] { return environment_->now().wall; }, registry_.directory()}),
      purger_(plan_, *environment_, log_),
      stream_thread_count_(has_tasks(plan_) ? config_.num_stream_threads : 0),
      services_{config_,           plan_,
                *environment_,     registry_,
                restorer_,         parts.process_id,
                stop_.get_token(), abort_.get_token(),
                &purger_,          &stream_thread_count_,
                &globals_,         queries_.get()} {
  for (std::int32_t index = 1; index <= stream_thread_count_; ++index) seats_[index] = std::make_shared<Seat>();
  lifecycle_.set_global_stores_loaded(globals_.are_loaded());
}

void Instance::shut_down() {
  if (state() != State::not_running) {
    if (auto closed = close(destructor_close_timeout); !closed) log_.warn("{}", closed.error().message());
  }
  threads_.clear();
}

Result<void> Instance::start() {
  const std::int32_t stream_threads = stream_thread_count_;
  const bool has_globals = !plan_.globals.empty();
  if (!lifecycle_.start(stream_threads + 1 + (purger_.has_topics() ? 1 : 0) + (has_globals ? 1 : 0))) {
    return Error(ErrorCode::illegal_state, "an application can be started only once, and not after it was closed");
  }
  spawn("weir-restore", [this] { restore_until_stopped(); });
  if (purger_.has_topics()) spawn("weir-purge", [this] { purge_until_stopped(); });
  if (has_globals) spawn("weir-global", [this] { keep_global_stores_until_stopped(); });
  for (std::int32_t index = 1; index <= stream_threads; ++index) {
    spawn(fmt::format("weir-stream-{}", index), [this, index] { stream_until_stopped(index); });
  }
  return {};
}

Result<void> Instance::run(const std::stop_token& stop) {
  if (auto started = start(); !started) return started;
  lifecycle_.await_end(client::never, stop);
  auto closed = close({});
  if (auto failure = error()) return *failure;
  return closed;
}

Result<void> Instance::close(const Wait& wait) {
  const auto timeout = wait.timeout().value_or(default_close_timeout);
  const auto deadline = client::after(client::host().now(), timeout);
  lifecycle_.begin_close();
  stop_.request_stop();
  if (owner_of_this_thread == this || lifecycle_.in_listener()) return {};

  if (!lifecycle_.await_end(deadline - std::min(timeout / 5, longest_unwinding), wait.stop())) {
    abort_.request_stop();
    const bool ended = lifecycle_.await_end(deadline, wait.stop());
    const std::lock_guard lock(mutex_);
    if (ended && !close_error_) return {};
    return Error(wait.stop().stop_requested() ? ErrorCode::cancelled : ErrorCode::timed_out,
                 "the application could not finish closing; what it had not committed will be processed again");
  }
  // The threads have done this, if there ever were any.
  registry_.close();
  const std::lock_guard lock(mutex_);
  if (close_error_) return *close_error_;
  return {};
}

Result<void> Instance::clean_up() {
  if (const State now = state(); now != State::created && now != State::not_running) {
    return Error(ErrorCode::illegal_state, "local state can be cleaned up only before start() or after close()");
  }
  if (auto cleaned = registry_.clean_up(); !cleaned) return cleaned;
  return StateDirectory::clean_free_slots(config_.state_dir, config_.application_id);
}

Result<void> Instance::add_stream_thread() {
  if (!is_live()) return not_live();
  if (!has_tasks(plan_)) return Error(ErrorCode::illegal_state, "the topology has only global stores");
  // The lowest free index, so that a restart finds the same transactional and static ids.
  std::int32_t index = 1;
  std::unique_lock lock(mutex_);
  while (seats_.contains(index)) ++index;
  seats_[index] = std::make_shared<Seat>();
  ++stream_thread_count_;
  lock.unlock();
  if (!lifecycle_.add_stream_thread(index)) {
    --stream_thread_count_;
    return not_live();
  }
  spawn(fmt::format("weir-stream-{}", index), [this, index] { stream_until_stopped(index); });
  return {};
}

Result<void> Instance::remove_stream_thread(const Wait& wait) {
  if (!is_live()) return not_live();
  const bool may_wait = owner_of_this_thread != this && !lifecycle_.in_listener();
  const auto deadline = client::after(client::host().now(), wait.timeout().value_or(default_close_timeout));
  std::unique_lock lock(mutex_);
  std::shared_ptr<Seat> seat;
  for (const auto& each : std::views::values(seats_)) {
    if (!each->is_removed) seat = each;
  }
  if (!seat) return Error(ErrorCode::illegal_state, "there is no stream thread left to remove");
  seat->is_removed = true;
  --stream_thread_count_;
  lock.unlock();
  seat->stop.request_stop();
  if (!may_wait) return {};

  lock.lock();
  seat_vacated_.wait(lock, deadline, wait.stop(), [&] { return seat->outcome.has_value(); });
  return seat->outcome.value_or(Error(wait.stop().stop_requested() ? ErrorCode::cancelled : ErrorCode::timed_out,
                                      "the stream thread is still ending"));
}

bool Instance::is_live() const {
  const State now = state();
  return (now == State::running || now == State::rebalancing) && !stop_.stop_requested();
}

std::optional<Error> Instance::error() const {
  const std::lock_guard lock(mutex_);
  return error_;
}

Metrics Instance::metrics() const {
  Metrics all = meter_.snapshot(config_.client.client_id, state(), stream_thread_count_);
  environment_->append_metrics(all);
  return all;
}

void Instance::spawn(std::string name, std::function<void()> body) {
  // They are joined once the lock is released.
  std::list<Thread> ended;
  try {
    const std::lock_guard lock(mutex_);
    for (auto next = threads_.begin(); next != threads_.end();) {
      if (const auto each = next++; each->has_ended) ended.splice(ended.end(), threads_, each);
    }
    Thread& thread = threads_.emplace_back();
    thread.handle = client::Thread({std::move(name), true}, [this, &thread, body = std::move(body)](auto) {
      owner_of_this_thread = this;
      try {
        body();
      } catch (...) {
        keep_first(error_, current_error());
        stop_.request_stop();
      }
      lifecycle_.on_thread_ended();
      thread.has_ended = true;
    });
  } catch (const std::system_error& failure) {
    keep_first(error_, client::cannot_start_thread(failure));
    stop_.request_stop();
    lifecycle_.on_thread_ended();
  }
}

void Instance::restore_until_stopped() {
  const absl::Cleanup let_go_of_state = [this] {
    restorer_.stop();
    registry_.close();
  };
  try {
    restore_and_clean_up();
  } catch (...) {
    const Error error = current_error();
    log_.error("the instance stops: {}", error.message());
    if (stop_.stop_requested()) return;
    keep_first(error_, error);
    stop_.request_stop();
    // A last commit would write to a changelog that is gone.
    abort_.request_stop();
    response_to(error);
  }
}

void Instance::restore_and_clean_up() {
  const auto may_erase = [this](TaskId task, const TaskState& state) {
    return restorer_.may_erase(task, state, services_.stop);
  };
  client::Time next_cleanup{};
  client::Time next_slot_cleanup{};
  client::Time running_since = client::never;
  while (!stop_.stop_requested()) {
    restorer_.wait_for_work(cleanup_interval, services_.stop);
    const auto now = environment_->now().steady;
    restorer_.run_once(now, services_.stop);
    if (now < next_cleanup) continue;
    next_cleanup = now + cleanup_interval;
    registry_.keep_directory(now);
    // A thread that waits for its group holds no lease, and yet may get all its tasks back.
    running_since = lifecycle_.all_threads_run() ? std::min(running_since, now) : client::never;
    // No task can ask for its state before the global stores are loaded, however long that takes.
    if (!globals_.are_loaded()) continue;
    const bool is_settled = now >= client::after(running_since, shortest_cleanup_delay);
    const auto delay = std::max(config_.state_cleanup_delay, shortest_cleanup_delay);
    registry_.remove_unused(now, is_settled ? delay : client::Millis::max(), may_erase);
    if (!is_settled || now < next_slot_cleanup || config_.refill_changelogs) continue;
    next_slot_cleanup = now + abandoned_slot_interval;
    registry_.clean_abandoned_slots(environment_->now().wall - abandoned_slot_age.count());
  }
}

void Instance::purge_until_stopped() {
  while (!stop_.stop_requested()) {
    client::pause_for(std::max(config_.repartition_purge_interval, shortest_purge_interval), services_.stop);
    purger_.purge(services_.stop);
  }
}

void Instance::keep_global_stores_until_stopped() try {
  const ServiceWait service_wait(log_, services_.stop, services_.abort);
  keep_global_stores(services_, restore_progress_,
                     [this](bool loaded) { lifecycle_.set_global_stores_loaded(loaded); });
} catch (...) {
  const Error error = current_error();
  log_.error("the global thread failed: {}", error.message());
  if (stop_.stop_requested()) return;
  keep_first(error_, error);
  stop_.request_stop();
  // The listener hears of it, but cannot have this thread replaced.
  response_to(error);
}

void Instance::stream_until_stopped(std::int32_t index) {
  std::unique_lock lock(mutex_);
  std::stop_source stop = seats_.at(index)->stop;
  lock.unlock();
  const std::stop_callback stop_with_instance(services_.stop, [&] { stop.request_stop(); });
  Result<void> outcome;
  while (!stop.stop_requested() && globals_.await_loaded(stop.get_token())) {
    // While they are held, the global stores cannot be loaded again.
    if (const auto held = globals_.keep_open(); globals_.are_loaded())
      outcome = run_stream_thread(index, stop.get_token());
    // The replacement may well fail on the same record.
    client::pause_for(config_.client.retry_backoff_max, stop.get_token());
  }
  vacate(index, std::move(outcome));
}

Result<void> Instance::run_stream_thread(std::int32_t index, const std::stop_token& stop) {
  InstanceServices services = services_;
  services.stop = stop;
  const ServiceWait service_wait(log_, stop, services.abort);
  std::optional<StreamThread> thread;
  Result<void> outcome;
  const std::int64_t known_damage = registry_.damage_count();
  try {
    thread.emplace(
        services, index, [this, index](ThreadState state) { lifecycle_.on_thread_state(index, state); }, &meter_);
    thread->start();
    while (!stop.stop_requested() && globals_.are_loaded()) thread->run_once();
    thread->commit_last();
  } catch (...) {
    const Error error = current_error();
    if (stop.stop_requested() && !stop_.stop_requested()) {
      outcome = error;
      log_.warn("a stream thread is removed without its last commit: {}", error.message());
    } else if (!stop_.stop_requested() && may_start_over_after(error, known_damage)) {
      meter_.on_thread_failure();
      log_.warn("a stream thread starts over, to mend its state: {}", error.message());
    } else {
      on_failure(error, thread ? &*thread : nullptr);
    }
  }
  if (thread) thread->close();
  return outcome;
}

// To start over for any other error would only run into it again.
bool Instance::may_start_over_after(const Error& error, std::int64_t known_damage) const {
  if (error.code() == ErrorCode::log_truncated) return config_.refill_changelogs && concerns_changelog(error, plan_);
  // Only the storage can vouch for damage.
  return is_state_damage(error) && (registry_.damage_count() > known_damage || globals_.are_damaged());
}

void Instance::vacate(std::int32_t index, Result<void> outcome) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Seat> seat = seats_.at(index);
  if (!seat->is_removed) return;
  lock.unlock();
  if (auto left = environment_->remove_static_member(index, services_.abort); !left) {
    log_.warn("a removed thread keeps its tasks until its session expires: {}", left.error().message());
    if (outcome) outcome = left;
  }
  lifecycle_.forget_stream_thread(index);
  lock.lock();
  seat->outcome = std::move(outcome);
  seats_.erase(index);
  seat_vacated_.notify();
}

void Instance::on_failure(const Error& error, StreamThread* thread) {
  if (stop_.stop_requested()) {
    log_.warn("a stream thread ends without its last commit: {}", error.message());
    // An instance that is failing has one cause, however many of its threads run into it.
    if (!this->error()) keep_first(close_error_, error);
    return;
  }
  meter_.on_thread_failure();
  log_.error("a stream thread failed: {}", error.message());
  const bool told_to_stop = thread != nullptr && thread->heard_shutdown_request();
  const ErrorResponse response = told_to_stop ? ErrorResponse::shutdown_client : response_to(error);
  if (response == ErrorResponse::replace_thread) return;
  keep_first(error_, error);
  stop_.request_stop();
  if (response == ErrorResponse::shutdown_application && thread != nullptr) {
    if (auto told = thread->shut_down_application(); !told) {
      log_.error("cannot tell the other instances to shut down: {}", told.error().message());
    }
  }
}

ErrorResponse Instance::response_to(const Error& error) const {
  try {
    if (uncaught_error_) return uncaught_error_(error);
  } catch (...) {
    log_.error("the listener for uncaught errors failed: {}", current_error().message());
  }
  return ErrorResponse::shutdown_client;
}

void Instance::keep_first(std::optional<Error>& kept, const Error& error) {
  const std::lock_guard lock(mutex_);
  if (!kept) kept = error;
}

}  // namespace weir::streams
