// The calls that decide what a consumer reads. Those about offsets are in consumer_offsets.cpp.

#include <algorithm>
#include <set>
#include <utility>

#include <weir/consumer.hpp>
#include <weir/metrics.hpp>

#include "client/src/host/host.hpp"
#include "client/src/metadata/cluster_identity.hpp"
#include "consumer/src/arguments.hpp"
#include "consumer/src/consumer_impl.hpp"

namespace weir {

Result<Consumer> Consumer::open(const ConsumerConfig& config) {
  auto impl = Impl::open(config);
  if (!impl) return impl.error();
  return Consumer(std::move(*impl));
}

Consumer::Consumer(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Consumer::Consumer(Consumer&&) noexcept = default;
Consumer& Consumer::operator=(Consumer&&) noexcept = default;
Consumer::~Consumer() = default;

Result<void> Consumer::subscribe(std::vector<std::string> topics, RebalanceListener listener) {
  if (auto allowed = Impl::check_outside_callback(impl_.get(), "subscribe()"); !allowed) return allowed;
  if (auto allowed = Impl::check_has_group(impl_.get(), "subscribe()"); !allowed) return allowed;
  if (topics.empty()) return unsubscribe();
  for (const std::string& topic : topics) {
    if (auto valid = consumer::check_topic(topic); !valid) return valid;
  }
  return impl_->subscribe(std::move(topics), std::nullopt, std::move(listener));
}

Result<void> Consumer::subscribe_pattern(const std::string& pattern, RebalanceListener listener) {
  if (auto allowed = Impl::check_outside_callback(impl_.get(), "subscribe_pattern()"); !allowed) return allowed;
  if (auto allowed = Impl::check_has_group(impl_.get(), "subscribe_pattern()"); !allowed) return allowed;
  auto compiled = consumer::TopicPattern::compile(pattern);
  if (!compiled) return compiled.error();
  return impl_->subscribe({}, std::move(*compiled), std::move(listener));
}

Result<void> Consumer::assign(const std::vector<TopicPartition>& partitions) {
  if (auto allowed = Impl::check_outside_callback(impl_.get(), "assign()"); !allowed) return allowed;
  for (const TopicPartition& partition : partitions) {
    if (auto valid = consumer::check_partition(partition); !valid) return valid;
  }
  consumer::SubscriptionState& subscriptions = impl_->context.subscriptions;
  if (subscriptions.is_subscribed()) {
    return Error(ErrorCode::illegal_state, "assign() cannot follow subscribe(); call unsubscribe() in between");
  }

  std::vector<TopicPartition> dropped;
  std::ranges::set_difference(subscriptions.assignment(), std::set(partitions.begin(), partitions.end()),
                              std::back_inserter(dropped));
  if (!dropped.empty() && impl_->commits.is_automatic())
    impl_->commits.commit_async(impl_->context.finished.offsets(), {}, consumer::IfMissing::skip);
  subscriptions.remove(dropped);
  subscriptions.add(partitions);
  impl_->resolver.note_subscription();
  if (partitions.empty()) impl_->synchronize();
  return {};
}

Result<void> Consumer::unsubscribe(const Wait& wait) {
  if (auto allowed = Impl::check_outside_callback(impl_.get(), "unsubscribe()"); !allowed) return allowed;
  return impl_->leave_group("the consumer has unsubscribed", {impl_->limit_of(wait).deadline, wait.stop(), false});
}

std::vector<std::string> Consumer::subscription() const {
  return impl_ ? impl_->context.subscriptions.topics() : std::vector<std::string>();
}

std::vector<TopicPartition> Consumer::assignment() const {
  return impl_ ? impl_->context.subscriptions.assignment() : std::vector<TopicPartition>();
}

Result<Records> Consumer::poll(const Wait& wait) {
  if (auto allowed = Impl::check_outside_callback(impl_.get(), "poll()"); !allowed) return allowed.error();
  if (auto strayed = impl_->context.config.client.cluster_identity->failure()) return *strayed;
  return impl_->poll(wait);
}

Result<void> Consumer::pause(const std::vector<TopicPartition>& partitions) {
  return Impl::change_all(impl_.get(), partitions,
                          [](auto& context, auto& partition) { context.subscriptions.set_paused(partition, true); });
}

Result<void> Consumer::resume(const std::vector<TopicPartition>& partitions) {
  return Impl::change_all(impl_.get(), partitions,
                          [](auto& context, auto& partition) { context.subscriptions.set_paused(partition, false); });
}

std::vector<TopicPartition> Consumer::paused() const {
  std::vector<TopicPartition> partitions = assignment();
  std::erase_if(partitions,
                [&](const TopicPartition& name) { return !impl_->context.subscriptions.find(name)->paused; });
  return partitions;
}

Result<TopicDescription> Consumer::describe_topic(const std::string& topic, const Wait& wait) {
  if (auto open = Impl::check_open(impl_.get()); !open) return open.error();
  if (!impl_->admin) {
    auto admin = Admin::open(impl_->context.config.client);
    if (!admin) return admin.error();
    impl_->admin = std::move(*admin);
  }

  const Impl::Limit limit = impl_->limit_of(wait);
  std::stop_source either;
  const auto stop = [&either] { either.request_stop(); };
  const std::stop_callback on_stop(wait.stop(), stop);
  const std::stop_callback on_wakeup(limit.heeds_wakeup ? impl_->context.mailbox.wakeup_token() : std::stop_token(),
                                     stop);
  auto description = impl_->admin->describe_topic(topic, {limit.deadline - client::host().now(), either.get_token()});
  if (limit.heeds_wakeup && !description && description.error().code() == ErrorCode::cancelled)
    impl_->context.mailbox.take_wakeup();
  return description;
}

GroupMetadata Consumer::group_metadata() const {
  if (!impl_) return {};
  if (Impl::check_open(impl_.get())) impl_->context.mailbox.deliver();
  return impl_->rebalancer->group();
}

std::shared_ptr<const detail::Lease> Consumer::lease() const {
  return impl_ && impl_->context.heartbeat ? impl_->context.heartbeat->lease() : nullptr;
}

Result<void> Consumer::enforce_rebalance(std::string reason) {
  if (auto open = Impl::check_open(impl_.get()); !open) return open;
  if (!impl_->context.subscriptions.is_subscribed()) {
    return Error(ErrorCode::illegal_state, "enforce_rebalance() needs a subscription");
  }
  impl_->rebalancer->request_join(reason.empty() ? "the application asked for a rebalance" : std::move(reason));
  return {};
}

void Consumer::wakeup() {
  if (impl_) impl_->context.mailbox.wake_up();
}

Metrics Consumer::metrics() const {
  return impl_ ? impl_->context.meter.snapshot(impl_->context.config.client.client_id) : Metrics();
}

Result<void> Consumer::close(const Wait& wait) {
  if (impl_.is_inherited()) return Impl::check_open(nullptr);
  if (!Impl::check_open(impl_.get())) return {};
  if (auto allowed = Impl::check_outside_callback(impl_.get(), "close()"); !allowed) return allowed;
  return impl_->close(wait);
}

}  // namespace weir
