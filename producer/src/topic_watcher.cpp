#include "producer/src/topic_watcher.hpp"

#include <algorithm>
#include <chrono>

namespace weir::producer {
namespace {

constexpr client::Millis min_patience = std::chrono::minutes(5);

bool is_same(const std::optional<Error>& a, const std::optional<Error>& b) {
  return a && b ? a->code() == b->code() && a->cause() == b->cause() : !a && !b;
}

}  // namespace

// The patience outlasts any batch that waits for a deleted topic to return.
TopicWatcher::TopicWatcher(const ProducerConfig& config, client::MetadataSource& metadata, Accumulator& accumulator,
                           Progress& progress)
    : patience_(std::max(min_patience, config.delivery_timeout)),
      metadata_(metadata),
      accumulator_(accumulator),
      progress_(progress),
      interest_{.allow_auto_create = config.allow_auto_create_topics} {}

void TopicWatcher::look_up(const std::string& topic) {
  refused_since_.erase(topic);
  if (interest_.topics.insert(topic).second) {
    metadata_.watch(interest_);
  } else {
    metadata_.request_refresh();
  }
}

TopicWatcher::View TopicWatcher::view() const {
  const std::scoped_lock lock(mutex_);
  return view_;
}

void TopicWatcher::poll(Time now, client::Outbox& /*outbox*/) {
  const bool is_new = metadata_.cluster()->revision != view_.cluster->revision;
  if (!is_new && is_same(metadata_.failure(), view_.failure)) return;
  if (is_new) accumulator_.update(*metadata_.cluster());
  {
    const std::scoped_lock lock(mutex_);
    view_ = {metadata_.cluster(), metadata_.failure()};
  }
  progress_.announce();
  forget_refused(now);
}

void TopicWatcher::forget_refused(Time now) {
  const auto& refusals = view_.cluster->topic_errors;
  std::erase_if(refused_since_, [&](const auto& entry) { return !refusals.contains(entry.first); });
  for (const auto& [topic, code] : refusals) {
    const Time since = refused_since_.try_emplace(topic, now).first->second;
    if (now >= client::after(since, patience_) && interest_.topics.erase(topic) > 0) metadata_.watch(interest_);
  }
}

}  // namespace weir::producer
