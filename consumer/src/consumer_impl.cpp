#include "consumer/src/consumer_impl.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "client/src/host/host.hpp"
#include "client/src/metadata/cluster_identity.hpp"
#include "consumer/src/consumer_config.hpp"
#include "consumer/src/group/classic_rebalancer.hpp"
#include "consumer/src/group/consumer_rebalancer.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;
using client::after;
using client::Time;

constexpr client::Millis default_close_timeout = 30s;
constexpr client::Millis destructor_timeout = 3s;
// How long past a deadline to wait for the thread that is due to report it.
constexpr client::Millis answer_grace = 250ms;
// A courtesy to the brokers, for which a silent one must not hold up a close.
constexpr client::Millis session_close_timeout = 250ms;

/// Raises a flag for a scope.
class Raised {
 public:
  explicit Raised(bool& flag) : flag_(flag), before_(std::exchange(flag, true)) {}
  Raised(const Raised&) = delete;
  Raised& operator=(const Raised&) = delete;
  ~Raised() { flag_ = before_; }

 private:
  bool& flag_;
  bool before_;
};

}  // namespace

Result<std::unique_ptr<Consumer::Impl>> Consumer::Impl::open(ConsumerConfig config) {
  if (auto valid = consumer::validate(config); !valid) return valid.error();
  config.client.client_id = client::choose_client_id(config.client, "consumer");
  client::bind_to_one_cluster(config.client);
  if (!config.client.network_thread) {
    auto thread = start_network_thread();
    if (!thread) return thread.error();
    config.client.network_thread = std::move(*thread);
  }

  auto impl = std::make_unique<Impl>(config);
  if (auto created = impl->create_rebalancer(); !created) return created.error();
  if (auto started = impl->start_threads(); !started) return started.error();
  return impl;
}

Consumer::Impl::Impl(const ConsumerConfig& config)
    : context{.config = config, .logger = client::Logger(config.client, config.client.client_id)},
      fetches(context.config, context.logger, context.subscriptions, context.errors),
      commits(context),
      resolver(context, commits),
      handover(context, commits) {}

Consumer::Impl::~Impl() {
  try {
    const Limit limit{after(client::host().now(), destructor_timeout), {}, false};
    if (context.heartbeat && context.subscriptions.is_subscribed())
      std::ignore = await_departure("the consumer was destroyed", limit);
    if (context.network) close_fetch_sessions(limit);
  } catch (const std::exception& failure) {
    context.logger.warn("could not leave the group: {}", failure.what());
  }
  stop_threads();
}

Result<void> Consumer::Impl::create_rebalancer() {
  if (context.config.group_protocol == GroupProtocol::consumer) {
    rebalancer = std::make_unique<consumer::ConsumerRebalancer>(context, commits, handover);
    return {};
  }
  auto assignors = consumer::Assignors::create(context.config);
  if (!assignors) return assignors.error();
  rebalancer = std::make_unique<consumer::ClassicRebalancer>(context, commits, handover, std::move(*assignors));
  return {};
}

Result<void> Consumer::Impl::start_threads() {
  consumer::Mailbox& mailbox = context.mailbox;
  auto network = consumer::NetworkSide::start(
      context.config, context.logger,
      {.topics = {.show = mailbox.relay<consumer::TopicView>([this](auto view) { show(std::move(view)); }),
                  .report = mailbox.relay<Error>([this](Error error) { context.errors.push(std::move(error)); })},
       .deliver = mailbox.relay<consumer::FetchResult>([this](consumer::FetchResult result) {
         context.meter.on_fetch(result);
         fetches.push(std::move(result));
       })});
  if (!network) return network.error();
  context.network = std::move(*network);
  if (context.config.group_id.empty()) return {};

  auto heartbeat = consumer::HeartbeatThread::start(
      context.config, context.logger, mailbox.relay<consumer::GroupEvent>([this](consumer::GroupEvent event) {
        rebalancer->receive(std::move(event));
      }));
  if (!heartbeat) return heartbeat.error();
  context.heartbeat = std::move(*heartbeat);
  return {};
}

void Consumer::Impl::show(consumer::TopicView view) {
  context.topics = std::move(view);
  rebalancer->note_new_metadata();
  resolver.note_metadata();
  if (context.config.group_protocol == GroupProtocol::classic) follow_matches();
}

void Consumer::Impl::follow_matches() {
  if (!context.topics.pattern || context.topics.pattern != context.subscriptions.pattern()) return;
  const bool have_changed = context.subscriptions.subscribe(context.topics.matches);
  if (std::exchange(awaits_matches_, false) || have_changed)
    rebalancer->request_join("the pattern's matches have changed");
}

void Consumer::Impl::stop_threads() {
  admin.reset();
  context.heartbeat.reset();
  context.network.reset();
}

Result<void> Consumer::Impl::check_open(const Impl* impl) {
  if (!impl) return detail::Birthplace::absence_of("the consumer");
  if (!impl->context.network) return Error(ErrorCode::closed, "the consumer is closed");
  return {};
}

Result<void> Consumer::Impl::check_outside_callback(const Impl* impl, std::string_view call) {
  if (auto open = check_open(impl); !open || !impl->may_be_in_callback_) return open;
  return Error(ErrorCode::illegal_state, fmt::format("{} cannot be called from one of the consumer's callbacks", call));
}

Result<void> Consumer::Impl::check_has_group(const Impl* impl, std::string_view call) {
  if (auto open = check_open(impl); !open || impl->context.heartbeat) return open;
  return Error(ErrorCode::invalid_group_id, fmt::format("{} needs a group.id", call));
}

Result<consumer::AssignedPartition*> Consumer::Impl::find_assigned(Impl* impl, const TopicPartition& partition) {
  if (auto open = check_open(impl); !open) return open.error();
  if (auto* assigned = impl->context.subscriptions.find(partition)) return assigned;
  return Error(ErrorCode::illegal_state, "the partition is not assigned to this consumer").with_partition(partition);
}

Result<void> Consumer::Impl::change_all(Impl* impl, const std::vector<TopicPartition>& partitions,
                                        void (*change)(consumer::Context&, consumer::AssignedPartition&)) {
  for (const TopicPartition& partition : partitions) {
    if (auto assigned = find_assigned(impl, partition); !assigned) return assigned.error();
  }
  for (const TopicPartition& partition : partitions) change(impl->context, **find_assigned(impl, partition));
  return check_open(impl);
}

Consumer::Impl::Limit Consumer::Impl::limit_of(const Wait& wait) const {
  const Time deadline = after(client::host().now(), wait.timeout().value_or(context.config.client.default_api_timeout));
  return {std::min(deadline, closing_deadline_), wait.stop(), !may_be_in_callback_};
}

Result<void> Consumer::Impl::check_interruption(const Limit& limit) {
  if (limit.heeds_wakeup && context.mailbox.take_wakeup())
    return Error(ErrorCode::cancelled, "the consumer was woken up");
  if (limit.stop.stop_requested()) return Error(ErrorCode::cancelled, "a stop was requested");
  return {};
}

Result<void> Consumer::Impl::await(std::string_view what, const Limit& limit, const std::function<bool()>& is_done) {
  while (true) {
    context.mailbox.deliver();
    if (is_done()) return {};
    if (auto going_on = check_interruption(limit); !going_on) return going_on;
    if (client::host().now() >= limit.deadline)
      return explain(Error(ErrorCode::timed_out, fmt::format("{} timed out", what)));
    // The pause after a failed lookup is the only timer that a wait here depends on.
    context.mailbox.wait(
        std::min(limit.deadline, after(client::host().now(), context.config.client.retry_backoff_max + 1ms)),
        limit.stop, limit.heeds_wakeup);
  }
}

Result<void> Consumer::Impl::await_answer(std::string_view what, Limit limit, const std::function<bool()>& is_done) {
  limit.deadline = std::min(after(limit.deadline, answer_grace), closing_deadline_);
  // Otherwise a quick answer would decide whether this call or the next takes a wake-up that came before it.
  if (auto going_on = is_done() ? Result<void>() : check_interruption(limit); !going_on) return going_on;
  return await(what, limit, is_done);
}

Error Consumer::Impl::explain(const Error& error) const {
  if (error.code() != ErrorCode::timed_out) return error;
  auto failure = context.network->connection_failure();
  if (!failure && context.heartbeat) failure = context.heartbeat->connection_failure();
  if (!failure || error.cause().find(failure->cause()) != std::string::npos) return error;
  return {ErrorCode::timed_out, fmt::format("{}: {}", error.cause(), failure->cause())};
}

Result<void> Consumer::Impl::subscribe(std::vector<std::string> topics, std::optional<consumer::TopicPattern> pattern,
                                       RebalanceListener listener) {
  consumer::SubscriptionState& subscriptions = context.subscriptions;
  if (!subscriptions.is_subscribed()) {
    if (!subscriptions.partitions().empty()) {
      return Error(ErrorCode::illegal_state, "subscribe() cannot follow assign(); call unsubscribe() in between");
    }
    commits.commit_as(Error(ErrorCode::rebalance_in_progress, "the consumer has not joined its group yet; call poll()")
                          .with_recovery(Recovery::retry));
  }
  handover.set_listener(std::move(listener));

  const bool has_new_pattern = subscriptions.set_pattern(std::move(pattern));
  if (subscriptions.pattern() && context.config.group_protocol == GroupProtocol::classic) {
    awaits_matches_ = awaits_matches_ || has_new_pattern;
    follow_matches();
  } else if (subscriptions.subscribe(std::move(topics)) || has_new_pattern) {
    rebalancer->request_join("the subscription has changed");
  }
  resolver.note_subscription();
  return {};
}

Result<Records> Consumer::Impl::poll(const Wait& wait) {
  if (!context.subscriptions.is_subscribed() && context.subscriptions.partitions().empty()) {
    return Error(ErrorCode::illegal_state, "poll() needs a subscription or assigned partitions");
  }
  Limit limit = limit_of(wait);
  if (!wait.timeout()) limit.deadline = client::never;
  const Raised in_poll(may_be_in_callback_);
  client::host().yield();
  while (true) {
    const Time now = note_poll();
    if (auto going_on = check_interruption(limit); !going_on) return going_on.error();
    context.mailbox.deliver();
    commits.run_callbacks();
    if (!resolver.holds_join()) rebalancer->poll(now);
    // Positions move only when this call returns, so this covers earlier polls alone.
    commits.auto_commit(now);

    // Records and errors take turns, so that neither can starve the other.
    const bool may_drain = std::exchange(has_returned_error_, false) || context.errors.empty();
    Records records = may_drain ? fetches.drain() : Records();
    resolver.poll(now);
    lags.poll(now);
    synchronize();
    const Time end = note_poll();
    context.meter.on_poll(records, context.subscriptions, fetches.bytes(), end);
    if (commits.is_automatic()) context.finished.lend(records);
    const bool has_new_lags = lags.take_news();
    if (!records.partitions().empty()) return records;
    has_returned_error_ = !context.errors.empty();
    if (has_returned_error_) return context.errors.pop().value();
    if (rebalancer->fencing()) return *rebalancer->fencing();
    if (has_new_lags || end >= limit.deadline) return records;

    const Time rebalance_at = resolver.holds_join() ? client::never : rebalancer->next_deadline();
    context.mailbox.wait(std::min({limit.deadline, rebalance_at, commits.next_deadline(), resolver.next_deadline(),
                                   context.meter.next_deadline(), after(end, context.config.max_poll_interval / 2)}),
                         limit.stop, limit.heeds_wakeup);
  }
}

Time Consumer::Impl::note_poll() {
  const Time now = client::host().now();
  if (context.heartbeat) context.heartbeat->note_poll(now);
  return now;
}

void Consumer::Impl::run_commit_callbacks() {
  context.mailbox.deliver();
  // A callback that commits again would otherwise recurse for as long as commits fail.
  if (may_be_in_callback_) return;
  const Raised in_callbacks(may_be_in_callback_);
  commits.run_callbacks();
}

void Consumer::Impl::synchronize_topics() {
  auto own = context.subscriptions.take_changed_topics();
  auto group = rebalancer->take_changed_group_topics();
  if (own) context.meter.on_partitions_changed(context.subscriptions);
  if (own) watched_.own = std::move(*own);
  if (own) watched_.pattern = context.subscriptions.pattern();
  if (group) watched_.group = std::move(*group);
  if (own || group) context.network->send(watched_);
}

void Consumer::Impl::synchronize() {
  synchronize_topics();
  if (auto update = fetches.take_update(); !update.empty()) context.network->send(std::move(update));
}

Result<void> Consumer::Impl::leave_group(const std::string& reason, const Limit& limit) {
  const Raised in_callbacks(may_be_in_callback_);
  const bool was_subscribed = context.subscriptions.is_subscribed();
  // A member cannot commit in the middle of a rebalance, so one that has something to commit sees it through.
  Limit half = limit;
  half.deadline = client::host().now() + (limit.deadline - client::host().now()) / 2;
  std::ignore = await("finishing the rebalance", half, [&] {
    if (context.subscriptions.partitions().empty()) return true;
    const bool is_settled = rebalancer->settle(note_poll());
    synchronize();
    return is_settled || !handover.may_commit();
  });

  handover.start_revoking(context.subscriptions.assignment(), limit.deadline);
  std::ignore = await("committing offsets", limit, [&] { return !commits.has_open_commits(); });
  commits.run_callbacks();
  Result<void> outcome;
  if (auto committed = handover.finish_revoking(); !committed) outcome = explain(committed.error());
  // The listener may have made commits of its own, which must arrive while this is still a member.
  std::ignore = await("committing offsets", limit, [&] { return !commits.has_open_commits(); });
  commits.run_callbacks();

  context.subscriptions.set_pattern({});
  context.subscriptions.subscribe({});
  handover.set_listener({});
  resolver.note_subscription();
  synchronize();
  // If this fails, the group notices after a session timeout instead.
  if (was_subscribed) std::ignore = await_departure(reason, limit);
  while (auto error = context.errors.pop()) {
    if (outcome && error->code() == ErrorCode::callback_failed) outcome = std::move(*error);
  }
  return outcome;
}

Result<void> Consumer::Impl::await_departure(const std::string& reason, const Limit& limit) {
  const auto has_left = std::make_shared<bool>(false);
  rebalancer->leave(
      {reason, limit.deadline, [this, has_left] { context.mailbox.post([has_left] { *has_left = true; }); }});
  return await("leaving the group", limit, [&] { return *has_left; });
}

void Consumer::Impl::close_fetch_sessions(Limit limit) {
  const auto is_done = std::make_shared<bool>(false);
  context.network->send(
      consumer::CloseSessions{[this, is_done] { context.mailbox.post([is_done] { *is_done = true; }); }});
  limit.deadline = std::min(limit.deadline, after(client::host().now(), session_close_timeout));
  std::ignore = await("closing the fetch sessions", limit, [&] { return *is_done; });
}

Result<void> Consumer::Impl::close(const Wait& wait) {
  closing_deadline_ = after(client::host().now(), wait.timeout().value_or(default_close_timeout));
  Result<void> outcome = leave_group("the consumer is closing", {closing_deadline_, wait.stop(), false});
  close_fetch_sessions({closing_deadline_, wait.stop(), false});
  stop_threads();
  return outcome;
}

}  // namespace weir
