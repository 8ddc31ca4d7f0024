#include "client/src/metadata/metadata_updater.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "client/src/metadata/metadata_response.hpp"

namespace weir::client {

using protocol::MetadataRequest;

MetadataUpdater::MetadataUpdater(const ClientConfig& config, Logger logger)
    : max_age_(config.metadata_max_age),
      rebootstrap_trigger_(config.metadata_recovery_rebootstrap_trigger),
      logger_(logger),
      identity_(config.cluster_identity ? config.cluster_identity : std::make_shared<detail::ClusterIdentity>()),
      merger_(std::move(logger)),
      backoff_(config),
      look_up_backoff_(config) {}

void MetadataUpdater::watch(TopicInterest interest) {
  if ((interest.all_topics && !interest_.all_topics) || !std::ranges::includes(interest_.topics, interest.topics)) {
    has_new_topics_ = true;
    request_refresh();
  }
  interest_ = std::move(interest);
}

void MetadataUpdater::look_up(const std::string& topic, bool may_create) {
  is_on_demand_ = true;
  const bool is_new = interest_.topics.insert(topic).second;
  // Leave to create a topic is not kept through an outage, which the record that wanted it may not outlast.
  if (failure_) return request_refresh();
  look_ups_[topic] |= may_create;
  has_new_look_ups_ |= is_new;
}

void MetadataUpdater::forget(const std::vector<std::string>& topics) {
  Cluster& next = own_cluster();
  ++next.revision;
  next.changed_topics = topics;
  for (const std::string& topic : topics) {
    interest_.topics.erase(topic);
    look_ups_.erase(topic);
    next.topics.erase(topic);
    next.topic_errors.erase(topic);
  }
}

// Copying the snapshot for each new topic would make the cost of many topics quadratic.
Cluster& MetadataUpdater::own_cluster() {
  if (cluster_.use_count() > 1) cluster_ = std::make_shared<Cluster>(*cluster_);
  return const_cast<Cluster&>(*cluster_);
}

void MetadataUpdater::suggest_refresh() {
  const bool is_under_way = in_flight_ && (!in_flight_->is_look_up || cluster_->topics.empty());
  if (!is_under_way && need_ == Need::none) need_ = Need::suggested;
}

void MetadataUpdater::follow_identity() {
  if (auto strayed = identity_->failure()) failure_ = std::move(strayed);
}

void MetadataUpdater::apply(const LeaderHint& hint) {
  request_refresh();
  const PartitionDescription* known = cluster_->find_partition(hint.partition);
  if (!known || hint.leader < 0 || hint.leader_epoch <= known->leader_epoch) return;
  const bool has_address = hint.broker && is_usable(hint.broker->endpoint);
  if (!has_address && !cluster_->brokers.contains(hint.leader)) return;

  auto next = std::make_shared<Cluster>(*cluster_);
  ++next->revision;
  next->changed_topics.emplace(1, hint.partition.topic);
  if (has_address) next->brokers[hint.leader] = *hint.broker;
  PartitionDescription& partition = next->topics.at(hint.partition.topic).partitions[hint.partition.partition];
  partition.leader = hint.leader;
  partition.leader_epoch = hint.leader_epoch;
  cluster_ = std::move(next);
}

void MetadataUpdater::poll(Time now, Outbox& outbox) {
  if (now < next_deadline()) return;
  if (rebootstrap_at_ == never) rebootstrap_at_ = after(now, rebootstrap_trigger_);
  // When both are due they take turns, so that neither can starve the other.
  if (now >= look_up_time() && (now < refresh_time() || !was_look_up_)) {
    in_flight_ = {take_look_ups(), Need::required, true};
  } else {
    if (need_ == Need::none) backoff_.reset();
    in_flight_ = {interest_, std::exchange(need_, Need::none)};
    has_new_topics_ = false;
  }
  was_look_up_ = in_flight_->is_look_up;

  const TopicInterest& asked = in_flight_->asked;
  MetadataRequest request{.allow_auto_topic_creation = asked.allow_auto_create && !asked.all_topics};
  if (asked.all_topics) {
    request.topics.reset();
  } else {
    for (const std::string& name : asked.topics) request.topics->push_back({.name = name});
  }
  outbox.send({}, std::move(request), [this](const Reply<MetadataRequest>& reply, Time at) { handle(reply, at); });
}

// A request lets the broker create all of its topics or none, so the others wait for the next.
TopicInterest MetadataUpdater::take_look_ups() {
  const auto may_create = std::views::values(look_ups_);
  TopicInterest asked{.allow_auto_create = std::ranges::count(may_create, false) == 0};
  std::erase_if(look_ups_, [&](const auto& entry) {
    return entry.second == asked.allow_auto_create && asked.topics.insert(entry.first).second;
  });
  if (has_new_look_ups_) look_up_backoff_.reset();
  has_new_look_ups_ = !look_ups_.empty();
  return asked;
}

Time MetadataUpdater::next_deadline() const {
  return in_flight_ || identity_->failure() ? never : std::min(refresh_time(), look_up_time());
}

Time MetadataUpdater::refresh_time() const {
  if (has_new_topics_ && !failure_) return {};
  return std::max(backoff_.ready_at(), need_ == Need::none ? expires_at_ : Time{});
}

Time MetadataUpdater::look_up_time() const {
  if (look_ups_.empty()) return never;
  return has_new_look_ups_ ? Time{} : look_up_backoff_.ready_at();
}

void MetadataUpdater::handle(const Reply<MetadataRequest>& reply, Time now) {
  InFlight sent = *std::exchange(in_flight_, std::nullopt);
  if (!sent.is_look_up || expires_at_ == never) expires_at_ = after(now, max_age_);
  if (!reply.response) return handle_failure(reply.response.error(), sent.need, now);
  if (const Result<void> same = identity_->check(reply.response->cluster_id); !same) {
    identity_->fail(same.error());
    return handle_failure(same.error(), sent.need, now);
  }

  // Topics that were added meanwhile have had no answer, and those that were dropped need none.
  std::erase_if(sent.asked.topics, [&](const std::string& name) { return !interest_.topics.contains(name); });
  const Result<void> accepted = sent.is_look_up ? accept_look_up(*reply.response, sent.asked, now)
                                                : accept_refresh(*reply.response, sent.asked, now);
  if (!accepted) return handle_failure(accepted.error(), sent.need, now);
  failure_.reset();
  rebootstrap_at_ = never;
  // Whoever missed these has them now, and leave to create one must not linger until after its deletion.
  for (const std::string& name : sent.asked.topics) {
    if (cluster_->find_topic(name)) look_ups_.erase(name);
  }
  if (is_incomplete(sent.is_look_up ? sent.asked : interest_)) request_refresh();
}

Result<void> MetadataUpdater::accept_refresh(const protocol::MetadataResponse& response, const TopicInterest& asked,
                                             Time now) {
  auto next = merger_.merge(*cluster_, response, asked, now);
  if (!next) return next.error();
  // Answers that bring nothing new come further and further apart.
  if (failure_ || next->brokers != cluster_->brokers || next->topics != cluster_->topics) backoff_.reset();
  backoff_.failed(now);
  cluster_ = std::make_shared<Cluster>(std::move(*next));
  return {};
}

Result<void> MetadataUpdater::accept_look_up(const protocol::MetadataResponse& response, const TopicInterest& asked,
                                             Time now) {
  look_up_backoff_.failed(now);
  return merger_.merge_into(own_cluster(), response, asked, now);
}

void MetadataUpdater::handle_failure(const Error& error, Need need, Time now) {
  logger_.debug("cannot refresh metadata: {}", error.message());
  const bool is_told_to = error.code() == ErrorCode::rebootstrap_required;
  failure_ = is_told_to ? error.with_recovery(Recovery::retry) : error;
  backoff_.failed(now);
  look_ups_.clear();
  has_new_look_ups_ = false;
  if (need == Need::required || watches_topics() || is_told_to) request_refresh();

  if ((!is_told_to && now < rebootstrap_at_) || cluster_->brokers.empty()) return;
  logger_.warn("returning to the bootstrap servers: {}", error.message());
  auto next = std::make_shared<Cluster>(*cluster_);
  ++next->revision;
  next->changed_topics.emplace();
  next->controller = no_node;
  next->brokers.clear();
  cluster_ = std::move(next);
  rebootstrap_at_ = never;
}

bool MetadataUpdater::is_incomplete(const TopicInterest& interest) const {
  const auto lacks_leader = [&](const std::string& name) {
    const TopicDescription* topic = cluster_->find_topic(name);
    return topic && !has_all_leaders(*topic);
  };
  return merger_.has_doubts() || std::ranges::any_of(interest.topics, lacks_leader) ||
         (!is_on_demand_ && std::ranges::any_of(std::views::values(cluster_->topic_errors), is_retriable));
}

}  // namespace weir::client
