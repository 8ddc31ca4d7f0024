#include "consumer/src/fetch/fetcher.hpp"

#include <algorithm>
#include <iterator>
#include <memory>
#include <set>
#include <utility>

#include "consumer/src/fetch/memory_shares.hpp"

namespace weir::consumer {
namespace {

using client::Millis;
using client::no_node;
using client::NodeId;
using client::Time;
using protocol::FetchRequest;
using protocol::FetchResponse;

// One answer for the application to read, and one ready behind it.
constexpr int max_buffered_per_partition = 2;
// For all brokers together. On a short link, larger answers are no quicker.
constexpr std::int64_t least_request_bytes = 2 << 20;
// A request costs both sides a look at each of its partitions.
constexpr std::int64_t least_bytes_per_partition = 4 << 10;
constexpr std::size_t spare_backlogs = 8;
constexpr protocol::Version last_version_with_names = 12;
constexpr Millis min_wait{5};
// How long past fetch.max.wait.ms a broker may be silent before its partitions are suspected to have moved.
constexpr Millis answer_patience{5'000};
// Brokers do not compress markers.
constexpr std::size_t max_unpacked_marker_bytes = 4096;

bool is_session_error(ErrorCode code) {
  return code == ErrorCode::fetch_session_id_not_found || code == ErrorCode::invalid_fetch_session_epoch ||
         code == ErrorCode::fetch_session_topic_id_error;
}

client::LeaderHint hint_in(const FetchResponse& response, const TopicPartition& partition,
                           const FetchResponse::LeaderIdAndEpoch& leader) {
  client::LeaderHint hint{partition, leader.leader_id, leader.leader_epoch};
  const auto node = std::ranges::find(response.node_endpoints, leader.leader_id, &FetchResponse::NodeEndpoint::node_id);
  if (node != response.node_endpoints.end()) hint.broker = client::Broker{{node->host, node->port}, node->rack};
  return hint;
}

std::int64_t bytes_of_frames(const std::vector<CompletedFetch>& fetches) {
  std::set<const protocol::Buffer*> frames;
  std::int64_t bytes = 0;
  for (const CompletedFetch& fetch : fetches) {
    if (fetch.frame && frames.insert(fetch.frame.get()).second) bytes += static_cast<std::int64_t>(fetch.frame->size());
  }
  return bytes;
}

}  // namespace

Fetcher::Fetcher(const ConsumerConfig& config, client::Logger logger, client::MetadataSource& metadata,
                 std::function<void(FetchResult)> deliver)
    : config_(config),
      logger_(std::move(logger)),
      metadata_(metadata),
      deliver_(std::move(deliver)),
      marker_reader_(protocol::BufferPool(0),
                     {.check_crcs = config.check_crcs, .max_decompressed_bytes = max_unpacked_marker_bytes}) {}

void Fetcher::handle(const FetchUpdate& update, Time now) {
  used_bytes_ -= update.released_bytes;
  has_news_ |= has_unasked_broker_;
  for (const auto& [partition, run] : update.drained) {
    const auto slot = slots_.find(partition);
    if (slot != slots_.end() && slot->second.run.id() == run) slot->second.run.note_drained();
  }
  for (const FetchTarget& target : update.targets) {
    const auto slot = slots_.find(target.partition);
    if (!target.position) {
      slots_.erase(target.partition);
      has_news_ = true;
    } else if (slot != slots_.end() && slot->second.run.id() == target.run) {
      slot->second.run.set_paused(target.paused, now);
    } else {
      slots_.insert_or_assign(target.partition, Slot{PartitionRun(target, config_, now)});
      located_revision_.reset();
    }
  }
}

void Fetcher::handle(CloseSessions command, Time /*now*/) {
  slots_.clear();
  closing_ = std::move(command);
  has_news_ = true;
}

void Fetcher::poll(Time now, client::Outbox& outbox) {
  locate_runs();
  if (std::exchange(has_news_, false) || now >= alarm_.at()) {
    alarm_.reset();
    std::map<NodeId, Plan> plans = plan(now);
    has_unasked_broker_ = false;
    for (auto& [node, next] : plans) {
      if (!broker(node).reserved && !ask(node, next, plans.size(), now, outbox)) has_unasked_broker_ = true;
    }
    close_unused_sessions(plans, outbox);
    if (!slots_.empty() && alarm_.has_come(stalls_.next_review(), now)) review_stalls(now);
  }
  if (lacks_leaders_) metadata_.request_refresh();
}

Fetcher::Broker& Fetcher::broker(NodeId node) {
  return brokers_.try_emplace(node, Broker{{}, client::Backoff(config_.client)}).first->second;
}

void Fetcher::locate_runs() {
  const client::Cluster& cluster = *metadata_.cluster();
  if (std::exchange(located_revision_, cluster.revision) == cluster.revision) return;
  has_news_ = true;
  FetchResult ended;
  for (auto& [partition, slot] : slots_) {
    if (auto last = slot.run.locate(cluster)) ended.partitions.push_back(std::move(*last));
  }
  if (!ended.partitions.empty()) deliver_(std::move(ended));
}

std::map<NodeId, Fetcher::Plan> Fetcher::plan(Time now) {
  std::map<NodeId, Plan> plans;
  lacks_leaders_ = false;
  for (auto& [partition, slot] : slots_) {
    const PartitionRun& run = slot.run;
    lacks_leaders_ |= run.lacks_leader();
    if (run.source(now) == no_node) continue;

    Plan& next = plans[run.source(now)];
    if (run.buffered() > 0 && !run.paused_since()) {
      next.unread_bytes += slot.bytes;
      next.first_unread = std::min(next.first_unread, slot.response);
      next.last_unread = std::max(next.last_unread, slot.response);
    }
    // A partition that is left out but may be wanted soon must not be stuck behind a long wait for the others.
    if (const auto paused_since = run.paused_since()) {
      next.max_wait = std::min(next.max_wait, std::chrono::floor<Millis>(now - *paused_since));
    } else if (!alarm_.has_come(run.ready_at(), now)) {
      next.max_wait = std::min(next.max_wait, std::chrono::ceil<Millis>(run.ready_at() - now));
    } else if (run.buffered() >= max_buffered_per_partition) {
      next.is_ahead = true;
    } else if (run.asked() == no_node) {
      next.slots.push_back(&slot);
    }
  }
  return plans;
}

bool Fetcher::ask(NodeId node, Plan& plan, std::size_t broker_count, Time now, client::Outbox& outbox) {
  Broker& target = broker(node);
  if (plan.is_ahead || plan.slots.empty() || !alarm_.has_come(target.backoff.ready_at(), now)) return false;
  target.sizer.set_least(std::max<std::int64_t>({least_request_bytes / static_cast<std::int64_t>(broker_count),
                                                 least_bytes_per_partition * std::ssize(plan.slots),
                                                 config_.max_partition_fetch_bytes, config_.fetch_min_bytes}));
  if (plan.first_unread < plan.last_unread && plan.unread_bytes > target.sizer.size()) return false;
  const auto max_bytes = budget(plan, target.sizer.next_request_size(), broker_count);
  if (!max_bytes) return false;
  if (target.filled_by) leave_out_backlogs(plan, 2 * *target.filled_by + spare_backlogs);
  target.asked_at = now;
  send(node, plan, *max_bytes, outbox);
  return true;
}

// A broker searches the log of each partition that has records, even once the answer is full. So those wait for their
// turn here instead. Partitions that have caught up are always asked for.
void Fetcher::leave_out_backlogs(Plan& plan, std::size_t most) {
  std::vector<const Slot*> behind;
  std::ranges::copy_if(plan.slots, std::back_inserter(behind),
                       [](const Slot* slot) { return slot->run.has_backlog(); });
  if (behind.size() <= most) return;
  std::ranges::nth_element(behind, behind.begin() + static_cast<std::ptrdiff_t>(most), {}, &Slot::rank);
  const FetchSession::Rank first_left_out = behind[most]->rank();
  std::erase_if(plan.slots,
                [&](const Slot* slot) { return slot->run.has_backlog() && slot->rank() >= first_left_out; });
  // Compaction may have left nothing of the chosen backlogs.
  plan.max_wait = {};
}

std::optional<std::int64_t> Fetcher::budget(const Plan& plan, std::int64_t size, std::size_t broker_count) const {
  const std::int64_t limit = received_bytes_limit(config_);
  // Shares of a half leave every broker room for its next answer while the last is being read.
  const std::int64_t share = limit / 2 / static_cast<std::int64_t>(broker_count);
  const std::int64_t most = std::ssize(plan.slots) * std::int64_t{config_.max_partition_fetch_bytes};
  // A response has more than its records, and must stay within its own limit.
  const std::int64_t allowed = std::min(config_.fetch_max_bytes, config_.client.receive_message_max_bytes / 2);
  const std::int64_t wanted = std::max<std::int64_t>(std::min({size, share, most, allowed}), 1);
  const std::int64_t room = limit - used_bytes_ - held_bytes_;
  if (wanted <= room) return wanted;

  // If poll() has nothing to drain, nothing will free memory. The smallest request still returns one batch.
  const bool will_drain = std::ranges::any_of(
      slots_, [](const auto& entry) { return entry.second.run.buffered() > 0 && !entry.second.run.paused_since(); });
  if (will_drain) return std::nullopt;
  return std::max<std::int64_t>(room, 1);
}

void Fetcher::send(NodeId node, Plan& plan, std::int64_t max_bytes, client::Outbox& outbox) {
  client::Route route{.node = node, .lane = client::Lane::data};
  std::vector<FetchSession::Wanted> wanted;
  wanted.reserve(plan.slots.size());
  bool stops_at_stable_end = config_.isolation_level == IsolationLevel::read_committed;
  for (Slot* slot : plan.slots) {
    if (slot->run.needs_unstable_records()) stops_at_stable_end = false;
    wanted.push_back({&slot->run.partition(), slot->run.ask(node), slot->turn});
    if (wanted.back().entry.position.topic_id.is_zero()) route.versions.max = last_version_with_names;
  }

  const Millis max_wait = std::min(config_.fetch_max_wait, std::max(plan.max_wait, min_wait));
  FetchRequest request{
      .max_wait_ms = static_cast<std::int32_t>(max_wait.count()),
      .min_bytes = static_cast<std::int32_t>(std::min<std::int64_t>(config_.fetch_min_bytes, max_bytes)),
      .max_bytes = static_cast<std::int32_t>(max_bytes),
      .isolation_level = static_cast<std::int8_t>(stops_at_stable_end),
      .rack_id = config_.client_rack};
  Broker& target = broker(node);
  target.session.prepare(wanted, config_.max_partition_fetch_bytes, request);
  target.reserved = max_bytes;
  used_bytes_ += max_bytes;
  route.timeout = config_.client.request_timeout + max_wait;
  outbox.send(std::move(route), std::move(request),
              [this, node](const Reply& reply, Time now) { handle(node, reply, now); });
}

// A broker has room for a thousand sessions, and gives up one that was abandoned only after two minutes.
void Fetcher::close_unused_sessions(const std::map<NodeId, Plan>& plans, client::Outbox& outbox) {
  for (auto& [node, source] : brokers_) {
    if (!source.session.is_open() || plans.contains(node) || (source.reserved && !closing_)) continue;
    FetchRequest request = source.session.close();
    if (source.backoff.failures() > 0) continue;
    ++open_closes_;
    // A fetch that the broker still holds is in the way.
    outbox.send({.node = node, .lane = source.reserved ? client::Lane::control : client::Lane::data},
                std::move(request), [this](const Reply&, Time) {
                  --open_closes_;
                  has_news_ = true;
                });
  }
  if (closing_ && open_closes_ == 0) std::exchange(closing_, std::nullopt)->done();
}

void Fetcher::handle(NodeId node, const Reply& reply, Time now) {
  Broker& source = broker(node);
  has_news_ = true;

  FetchResult result;
  if (!reply.response) {
    handle_failure(node, reply.response.error(), result, now);
  } else if (reply.response->error_code != ErrorCode::none) {
    handle_failure(node, Error(reply.response->error_code, "the broker refused to fetch"), result, now);
  } else {
    source.backoff.reset();
    source.obstacle.reset();
    if (reply.response->throttle_time_ms > 0 && reply.response->responses.empty())
      source.obstacle = fmt::format("broker {} holds records back because of a quota", node);
    source.session.succeeded(*reply.response);
    handle_answers(node, reply, result, now);
    limit_held_bytes();
  }
  used_bytes_ -= std::exchange(source.reserved, std::nullopt).value();
  for (auto& [partition, slot] : slots_) {
    if (slot.run.asked() == node) slot.run.note_request_ended();
  }

  if (result.partitions.empty()) return;
  result.charged_bytes = bytes_of_frames(result.partitions);
  used_bytes_ += result.charged_bytes;
  if (result.charged_bytes > 0) logger_.debug("fetched {} bytes from broker {}", result.charged_bytes, node);
  deliver_(std::move(result));
}

void Fetcher::handle_failure(NodeId node, const Error& failure, FetchResult& result, Time now) {
  logger_.debug("fetching from broker {} failed: {}", node, failure.message());
  Broker& source = broker(node);
  source.session.failed(failure.code());
  source.backoff.failed(now);
  source.sizer.forget_latency();
  source.filled_by.reset();
  source.obstacle = failure.with_broker(node).message();
  if (is_session_error(failure.code())) return;

  metadata_.request_refresh();
  for (const auto& [partition, entry] : source.session.entries()) {
    Slot* slot = asked_slot(partition, node);
    if (!slot) continue;
    slot->run.handle_broker_failure();
    if (failure.recovery() == Recovery::fatal) result.partitions.push_back(slot->run.end(failure, node));
  }
}

void Fetcher::handle_answers(NodeId node, const Reply& reply, FetchResult& result, Time now) {
  const FetchResponse& response = *reply.response;
  const PartitionRun::Response shared{node, std::make_shared<const HeldFrame>(reply.exchange.frame, held_bytes_),
                                      marker_reader_, metadata_, now};
  std::map<Uuid, std::string_view> names;
  Broker& source = broker(node);
  const Uuid* last_id = nullptr;
  for (const auto& [partition, entry] : source.session.entries()) {
    if (last_id == nullptr || *last_id != entry.position.topic_id) names[entry.position.topic_id] = partition.topic;
    last_id = &entry.position.topic_id;
  }
  const auto has_unread = [&](const auto& entry) {
    const PartitionRun& run = entry.second.run;
    return run.buffered() > 0 && !run.paused_since() && run.source(now) == node;
  };
  FetchSizer::Answer whole{.asked_bytes = source.reserved.value(),
                           .took = now - source.asked_at,
                           .was_awaited = std::ranges::none_of(slots_, has_unread)};
  const std::uint64_t turns_before = turns_;
  ++responses_;

  for (const FetchResponse::Topic& topic : response.responses) {
    TopicPartition partition{topic.topic.empty() ? std::string(names[topic.topic_id]) : topic.topic};
    for (const FetchResponse::Partition& answer : topic.partitions) {
      partition.partition = answer.partition_index;
      Slot* slot = asked_slot(partition, node);
      if (!slot) continue;
      slot->run.note_request_ended();
      if (answer.current_leader.leader_id >= 0) metadata_.apply(hint_in(response, partition, answer.current_leader));
      slot->run.handle(answer, shared, result.partitions);
      if (answer.records.value_or("").empty()) continue;
      slot->turn = ++turns_;
      slot->response = responses_;
      slot->bytes = std::ssize(*answer.records);
      whole.bytes += slot->bytes;
    }
  }
  source.sizer.note(whole);
  source.filled_by = whole.is_full() ? std::optional<std::size_t>(turns_ - turns_before) : std::nullopt;
}

// The small are copied out of the frames that they pin, and the large dropped. Some room is left, so that this is rare.
void Fetcher::limit_held_bytes() {
  const std::int64_t limit = held_bytes_limit(config_);
  if (held_bytes_ <= limit) return;
  std::vector<std::pair<std::int64_t, MarkerGate*>> holders;
  for (auto& [partition, slot] : slots_) {
    if (const std::int64_t cost = slot.run.gate().held_cost(); cost > 0) holders.emplace_back(cost, &slot.run.gate());
  }
  std::ranges::sort(holders, {}, [](const auto& holder) { return holder.first; });
  std::int64_t room = limit - limit / 4;
  for (const auto& [cost, gate] : holders) {
    room -= cost;
    if (room < 0) {
      gate->drop();
    } else {
      gate->copy_out(held_bytes_);
    }
  }
}

Fetcher::Slot* Fetcher::asked_slot(const TopicPartition& partition, NodeId node) {
  // A new run starts out as not asked, so an answer that was meant for the one before never reaches it.
  const auto found = slots_.find(partition);
  return found != slots_.end() && found->second.run.asked() == node ? &found->second : nullptr;
}

void Fetcher::review_stalls(Time now) {
  if (std::ranges::any_of(brokers_, [&](const auto& entry) { return is_overdue(entry.second, now); }))
    metadata_.request_refresh();
  std::vector<StallWatch::Obstructed> obstructed;
  for (const auto& [partition, slot] : slots_) {
    if (auto cause = obstacle_of(slot.run, now)) obstructed.push_back({&slot.run, std::move(*cause)});
  }
  stalls_.review(obstructed, now);
  alarm_.has_come(stalls_.next_review(), now);
}

std::optional<std::string> Fetcher::obstacle_of(const PartitionRun& run, Time now) {
  if (!run.awaits_records()) return std::nullopt;
  const NodeId node = run.source(now);
  if (node == no_node) {
    if (metadata_.failure()) return "no leader is known: " + metadata_.failure()->message();
    const bool exists = metadata_.cluster()->find_partition(run.partition()) != nullptr;
    return exists ? "no broker leads it" : "the cluster does not list it";
  }
  const Broker& source = broker(node);
  if (source.obstacle) return source.obstacle;
  if (is_overdue(source, now)) return fmt::format("broker {} does not answer", node);
  return run.obstacle(node);
}

bool Fetcher::is_overdue(const Broker& target, Time now) const {
  return target.reserved && now >= client::after(target.asked_at, config_.fetch_max_wait + answer_patience);
}

}  // namespace weir::consumer
