#include "streams/src/instance/slow_work.hpp"

#include <fmt/core.h>

#include "streams/src/config/streams_config.hpp"

namespace weir::streams {
namespace {

/// The first may be a pause of the whole process, and tells only the batch.
constexpr int most_losses = 3;

std::string describe_step(const SlowWork::Step& step) {
  using enum SlowWork::Kind;
  std::string what = step.kind == caches ? "forwarding the caches' updates" : "delivering the outputs";
  if (step.kind == punctuation) what = "a punctuation of task " + to_string(step.task);
  if (step.kind == records)
    what = fmt::format("{} of task {}", step.record ? "a record" : "a batch", to_string(step.task));
  return fmt::format("{} took {} ms", what, step.duration.count());
}

}  // namespace

SlowWork::SlowWork(const Config& config, const client::Logger& log)
    : config_(config),
      log_(log),
      timeout_(is_exactly_once(config) ? transaction_timeout_of(config) : client::Millis::max()),
      accepted_timeout_(timeout_),
      // Work that takes longer loses the membership in any case.
      longest_timeout_(std::min(max_poll_interval_of(config), usual_max_transaction_timeout)) {}

bool SlowWork::on_timeout_refused() {
  if (timeout_ == accepted_timeout_) return false;
  log_.warn("the brokers refuse transactions of {} ms", timeout_.count());
  timeout_ = longest_timeout_ = accepted_timeout_;
  return true;
}

void SlowWork::note(Step step) {
  if (!slowest_ || step.duration > slowest_->duration) slowest_ = std::move(step);
}

bool SlowWork::has_yet_to_pass(const StreamTask& task) {
  const auto loss = losses_.find({Kind::records, task.context().id});
  if (loss == losses_.end()) return false;
  for (const auto& [partition, offset] : loss->second.reached) {
    const auto input = task.inputs().find(partition);
    if (input != task.inputs().end() && input->second.committed_offset < offset) return true;
  }
  losses_.erase(loss);
  return false;
}

void SlowWork::on_committed() {
  const std::optional<Step> step = std::exchange(slowest_sealed_, std::nullopt);
  if (step && step->kind == Kind::punctuation) losses_.erase({Kind::punctuation, step->task});
  losses_.erase({Kind::caches, {}});
  losses_.erase({Kind::deliveries, {}});
}

void SlowWork::on_transaction_lost() {
  const std::optional<Step> step = take_slowest();
  if (!step) return;
  Loss& loss = remember(*step);
  // Once, slow deliveries are more likely an outage than a quota.
  if (step->kind == Kind::deliveries && ++loss.count == 1) return;
  if (timeout_ < longest_timeout_) {
    const client::Millis raised = std::min(2 * std::max(timeout_, step->duration), longest_timeout_);
    log_.warn("{}, and its transaction was lost: this thread raises transaction.timeout.ms from {} to {}",
              describe_step(*step), timeout_.count(), raised.count());
    timeout_ = raised;
  } else if (step->duration >= timeout_ / 2) {
    count(*step, fmt::format("transaction.timeout.ms, which is {}. Raise that, within the brokers' "
                             "transaction.max.timeout.ms, or set processing.guarantee=at_least_once",
                             timeout_.count()));
  }
}

void SlowWork::on_membership_lost() {
  const std::optional<Step> step = take_slowest();
  const client::Millis interval = max_poll_interval_of(config_);
  if (!step || step->duration < interval / 2) return;
  count(*step, fmt::format("max.poll.interval.ms, which is {}. Raise that", interval.count()));
}

std::optional<SlowWork::Step> SlowWork::take_slowest() {
  if (auto sealed = std::exchange(slowest_sealed_, std::nullopt)) note(std::move(*sealed));
  return std::exchange(slowest_, std::nullopt);
}

SlowWork::Loss& SlowWork::remember(const Step& step) {
  Loss& loss = losses_[{step.kind, step.task}];
  loss.reached = step.reached;
  return loss;
}

void SlowWork::count(const Step& step, const std::string& limit) {
  // The brokers' slowness is for task.timeout.ms to judge.
  if (step.kind == Kind::deliveries || ++remember(step).count < most_losses) return;
  Error error(ErrorCode::timed_out, fmt::format("the same work was lost {} times: {}, too long for {}", most_losses,
                                                describe_step(step), limit));
  if (step.record) error = error.with_partition(step.record->first).with_offset(step.record->second);
  throw Exception(error.with_recovery(Recovery::fatal));
}

}  // namespace weir::streams
