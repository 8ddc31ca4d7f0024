#pragma once

#include <cstdint>
#include <vector>

#include <weir/topic_partition.hpp>

#include "client/src/endpoint.hpp"
#include "testing/src/cluster/base/context.hpp"
#include "testing/src/cluster/log/log.hpp"

namespace weir::testing::model {

using client::no_node;

/// A log with its replicas. Every change goes through here, to wake the fetches that wait and to plan the cleaning.
class Partition {
 public:
  /// The first replica leads.
  Partition(Context& context, BatchCodec& codec, TopicPartition name, std::vector<std::int32_t> replicas,
            const LogConfig& config);

  const TopicPartition& name() const { return name_; }
  const Log& log() const { return log_; }
  Producers& producers() { return log_.producers(); }

  const std::vector<std::int32_t>& replicas() const { return replicas_; }
  bool has_replica(std::int32_t broker) const;
  /// `no_node` while no replica is alive.
  std::int32_t leader() const { return leader_; }
  std::int32_t leader_epoch() const { return log_.epoch(); }
  /// When the leader has read what a coordinator needs from it.
  Time loaded_at() const { return loaded_at_; }
  /// Begins a leader epoch. A broker that is no replica takes the place of the old leader's.
  void elect(std::int32_t broker);
  /// What this broker says to a client that has seen this leader epoch, or none if it is negative.
  ErrorCode check_replica(std::int32_t broker, std::int32_t known_epoch) const;
  ErrorCode check_leader(std::int32_t broker, std::int32_t known_epoch = -1) const;

  std::int64_t append(Batch batch);
  void append_marker(ProducerEpoch producer, bool commits, std::int32_t coordinator_epoch);
  void delete_before(std::int64_t offset);
  void configure(const LogConfig& config);
  void clean(Cleaning cleaning);

  /// Each change makes the timer due at once.
  void watch(Timer& timer) { watchers_.push_back(&timer); }
  void unwatch(Timer& timer) { std::erase(watchers_, &timer); }
  void wake_watchers();

 private:
  void plan_cleaning();

  Context& context_;
  BatchCodec& codec_;
  TopicPartition name_;
  std::vector<std::int32_t> replicas_;
  std::int32_t leader_;
  Time loaded_at_{};
  Log log_;
  std::vector<Timer*> watchers_;
  Timer cleaning_;
};

}  // namespace weir::testing::model
