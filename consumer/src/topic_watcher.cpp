#include "consumer/src/topic_watcher.hpp"

#include <algorithm>
#include <utility>

namespace weir::consumer {

using client::Time;

// A topic that is being created, by the broker or by the group's leader, is not worth a warning.
constexpr client::Millis creation_grace{3000};

Error topic_error(const std::string& topic, ErrorCode code) {
  const auto explain = [code] {
    switch (code) {
      case ErrorCode::unknown_topic_or_partition:
        return "does not exist";
      case ErrorCode::invalid_topic:
        return "has a name that Kafka does not allow";
      case ErrorCode::topic_authorization_failed:
        return "is closed to this client by an ACL";
      default:
        return "is not available";
    }
  };
  return Error(code, fmt::format("topic '{}' {}", topic, explain())).with_topic(topic);
}

TopicWatcher::TopicWatcher(const ConsumerConfig& config, client::Logger logger, client::MetadataSource& metadata,
                           Application application)
    : config_(config), logger_(std::move(logger)), metadata_(metadata), application_(std::move(application)) {}

void TopicWatcher::handle(WatchTopics topics, Time /*now*/) {
  watched_ = std::move(topics);
  std::erase_if(seen_, [&](const std::string& topic) { return !watched_.own.contains(topic); });
  viewed_revision_.reset();
  update_interest();
}

void TopicWatcher::watch_for_queries(std::set<std::string> topics) {
  if (topics == queried_) return;
  queried_ = std::move(topics);
  update_interest();
}

void TopicWatcher::poll(Time now, client::Outbox& /*outbox*/) {
  alarm_.reset();
  update_view();
  note_seen_topics();
  track(has_interest() ? metadata_.failure() : std::nullopt, false, next_cluster_report_, now);

  std::erase_if(topic_faults_, [&](const auto& entry) { return !view_.refusals.contains(entry.first); });
  // In an outage, what the brokers last said of a topic may no longer hold.
  const auto is_missing = [&](const std::string& topic) {
    const auto refusal = view_.refusals.find(topic);
    return refusal != view_.refusals.end() && refusal->second == ErrorCode::unknown_topic_or_partition;
  };
  const bool has_no_topic = !metadata_.failure() && std::ranges::all_of(watched_.own, is_missing);
  for (const auto& [topic, code] : view_.refusals) {
    if (!watched_.own.contains(topic) || watched_.pattern) continue;
    const Error fault = topic_error(topic, code);
    TopicFault& state = topic_faults_.try_emplace(topic, TopicFault{client::after(now, creation_grace)}).first->second;
    if (alarm_.has_come(state.warn_at, now)) {
      logger_.warn("{}", fault.message());
      state.warn_at = client::never;
    }
    track(fault, has_no_topic, state.next_report, now);
  }
}

void TopicWatcher::note_seen_topics() {
  if (seen_.size() == watched_.own.size()) return;
  for (const std::string& topic : watched_.own) {
    if (view_.partition_counts.contains(topic)) seen_.insert(topic);
  }
  if (seen_.size() == watched_.own.size()) update_interest();
}

void TopicWatcher::update_interest() {
  // A topic that has been deleted must not be brought back, and a pattern reads only what exists.
  const bool awaits_creation = !watched_.pattern && seen_.size() < watched_.own.size();
  // Where the broker finds its matches, they are needed only to commit where a new group starts.
  const bool needs_matches =
      config_.group_protocol == GroupProtocol::classic || config_.auto_offset_reset == OffsetReset::latest;
  client::TopicInterest interest{.topics = watched_.own,
                                 .all_topics = watched_.pattern && needs_matches,
                                 .allow_auto_create = config_.allow_auto_create_topics && awaits_creation};
  interest.topics.insert(watched_.group.begin(), watched_.group.end());
  interest.topics.insert(queried_.begin(), queried_.end());
  metadata_.watch(std::move(interest));
}

void TopicWatcher::update_view() {
  const client::Cluster& cluster = *metadata_.cluster();
  if (std::exchange(viewed_revision_, cluster.revision) == cluster.revision) return;

  TopicView view;
  const auto add = [&view](const std::string& name, const TopicDescription& topic) {
    view.partition_counts[name] = static_cast<std::int32_t>(topic.partitions.size());
    view.ids[name] = topic.id;
  };
  for (const auto* topics : {&watched_.own, &watched_.group}) {
    for (const std::string& name : *topics) {
      if (const TopicDescription* topic = cluster.find_topic(name)) {
        add(name, *topic);
      } else if (const auto refusal = cluster.topic_errors.find(name); refusal != cluster.topic_errors.end()) {
        view.refusals.insert(*refusal);
      }
    }
  }
  if (watched_.pattern && cluster.has_all_topics) {
    view.pattern = watched_.pattern;
    for (const auto& [name, topic] : cluster.topics) {
      if ((topic.is_internal && config_.exclude_internal_topics) || !view.pattern->matches(name)) continue;
      view.matches.push_back(name);
      add(name, topic);
    }
  }
  if (view == view_) return;
  view_ = std::move(view);
  application_.show(view_);
}

void TopicWatcher::track(const std::optional<Error>& fault, bool is_error, Time& next_report, Time now) {
  if (!fault) {
    next_report = client::never;
    return;
  }
  const client::Millis patience = std::max(config_.client.default_api_timeout, config_.client.retry_backoff_max);
  if (next_report == client::never)
    next_report = fault->recovery() == Recovery::fatal ? now : client::after(now, patience);
  if (!alarm_.has_come(next_report, now)) return;
  if (is_error || fault->recovery() == Recovery::fatal) {
    application_.report(*fault);
  } else {
    logger_.warn("still waiting: {}", fault->message());
  }
  next_report = client::after(now, patience);
  alarm_.has_come(next_report, now);
}

}  // namespace weir::consumer
