#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>

#include <weir/consumer_config.hpp>

#include "client/src/logger.hpp"
#include "client/src/machine/machine.hpp"
#include "client/src/metadata/metadata_source.hpp"
#include "consumer/src/alarm.hpp"
#include "consumer/src/topic_ids.hpp"
#include "consumer/src/topic_pattern.hpp"

namespace weir::consumer {

/// What the application's thread needs to know of metadata. A watched topic in neither map has had no answer yet.
struct TopicView {
  PartitionCounts partition_counts{};
  TopicIds ids{};
  std::map<std::string, ErrorCode> refusals{};
  /// The watched pattern and the topics that it matches, once all topics are known.
  std::optional<TopicPattern> pattern{};
  std::vector<std::string> matches{};

  bool covers(const std::string& topic) const { return partition_counts.contains(topic) || refusals.contains(topic); }
  bool has(const TopicPartition& partition) const {
    const auto count = partition_counts.find(partition.topic);
    return count != partition_counts.end() && partition.partition < count->second;
  }
  friend bool operator==(const TopicView&, const TopicView&) = default;
};

struct WatchTopics {
  /// Subscribed or assigned.
  std::set<std::string> own{};
  /// Those of the other members, while this one leads.
  std::set<std::string> group{};
  std::optional<TopicPattern> pattern{};

  friend bool operator==(const WatchTopics&, const WatchTopics&) = default;
};

/// Puts into words why metadata has no such topic.
Error topic_error(const std::string& topic, ErrorCode code);

/// Decides which topics metadata must cover, and tells the application's thread when their partitions change.
///
/// It also reports what keeps the consumer from reading. A fault that may pass is only logged, each time it has lasted
/// for `default.api.timeout.ms`. The exception is a consumer none of whose topics exists, as after a slip in a name.
class TopicWatcher final : public client::Machine {
 public:
  struct Application {
    std::function<void(TopicView)> show;
    std::function<void(Error)> report;
  };

  TopicWatcher(const ConsumerConfig& config, client::Logger logger, client::MetadataSource& metadata,
               Application application);

  void handle(WatchTopics topics, client::Time now);
  /// Sets the topics that open questions are about.
  void watch_for_queries(std::set<std::string> topics);

  void poll(client::Time now, client::Outbox& outbox) override;
  client::Time next_deadline() const override { return alarm_.at(); }

 private:
  struct TopicFault {
    /// `never` once it has been logged.
    client::Time warn_at;
    client::Time next_report = client::never;
  };

  void note_seen_topics();
  void update_interest();
  void update_view();
  bool has_interest() const { return !watched_.own.empty() || watched_.pattern; }
  /// `next_report` is `never` while all is well.
  void track(const std::optional<Error>& fault, bool is_error, client::Time& next_report, client::Time now);

  const ConsumerConfig& config_;
  client::Logger logger_;
  client::MetadataSource& metadata_;
  Application application_;

  WatchTopics watched_;
  /// Those of its own topics that have existed.
  std::set<std::string> seen_;
  std::set<std::string> queried_;
  std::optional<std::uint64_t> viewed_revision_;
  TopicView view_;
  client::Time next_cluster_report_ = client::never;
  std::map<std::string, TopicFault> topic_faults_;
  Alarm alarm_;
};

}  // namespace weir::consumer
