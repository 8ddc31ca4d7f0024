#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include <weir/consumer_config.hpp>
#include <weir/record.hpp>

#include "client/src/machine/machine.hpp"
#include "client/src/machine/retrying.hpp"
#include "client/src/metadata/metadata_source.hpp"
#include "consumer/src/alarm.hpp"
#include "consumer/src/answers.hpp"
#include "consumer/src/topic_watcher.hpp"
#include "protocol/src/messages/list_offsets.hpp"
#include "protocol/src/messages/metadata.hpp"

namespace weir::consumer {

/// Timestamps that ask for the two ends of a partition.
inline constexpr Timestamp earliest_timestamp = -2;
inline constexpr Timestamp latest_timestamp = -1;

struct ListedOffset {
  /// -1 if no record is as late as the time asked for.
  std::int64_t offset = -1;
  Uuid topic_id{};
  std::int32_t leader_epoch = -1;
};

struct OffsetQuery {
  std::map<TopicPartition, Timestamp> times{};
  client::Time deadline{};
  AnswerCallback<ListedOffset> answer{};
  /// Whether a partition that does not exist fails at once. Otherwise it is waited for.
  bool must_exist = false;
};

/// Asks partitions' leaders for the offsets at given times.
class OffsetLister final : public client::Machine {
 public:
  OffsetLister(const ConsumerConfig& config, client::MetadataSource& metadata, TopicWatcher& watcher);

  void handle(OffsetQuery query, client::Time now);

  void poll(client::Time now, client::Outbox& outbox) override;
  client::Time next_deadline() const override { return alarm_.at(); }

 private:
  using QueryId = std::uint64_t;
  using Reply = client::Reply<protocol::ListOffsetsRequest>;
  using MetadataReply = client::Reply<protocol::MetadataRequest>;

  /// Names a request of one query. One that asks whether partitions exist has no node.
  struct Asked {
    client::NodeId node;
    std::uint64_t round;

    friend bool operator==(const Asked&, const Asked&) = default;
  };

  struct Lookup {
    Timestamp time;
    client::Retrying attempts;
    std::optional<Asked> asked{};
    Uuid topic_id{};
    /// Whether to ask first if the partition exists. The client's own metadata may be too old to say no.
    bool is_doubted = false;
    /// Not before the topic is known to exist, since watching it may create it.
    bool is_watched = true;
  };

  struct Pending {
    std::map<TopicPartition, Lookup> lookups;
    AnswerCallback<ListedOffset> answer;
    bool must_exist = false;
    std::uint64_t rounds = 0;
  };

  void advance(QueryId id, Pending& pending, client::Time now, client::Outbox& outbox);
  Result<const PartitionDescription*> find_leader(const TopicPartition& partition) const;
  void handle(QueryId id, const Asked& asked, const Reply& reply, client::Time now);
  void settle_doubts(QueryId id, const Asked& asked, const MetadataReply& reply, client::Time now);
  void update_watched_topics();

  const ConsumerConfig& config_;
  client::MetadataSource& metadata_;
  TopicWatcher& watcher_;
  std::map<QueryId, Pending> queries_;
  QueryId next_id_ = 0;
  Alarm alarm_;
};

}  // namespace weir::consumer
