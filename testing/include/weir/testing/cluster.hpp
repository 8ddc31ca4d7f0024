#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/admin_types.hpp>
#include <weir/client_config.hpp>
#include <weir/producer.hpp>
#include <weir/record.hpp>
#include <weir/result.hpp>

namespace weir::testing {

struct ClusterOptions {
  /// Their ids count from 1.
  std::int32_t brokers = 3;
  /// Brokers' settings under Kafka's names, such as `num.partitions`. One that the model lacks is refused.
  std::map<std::string, std::string> configs{};
};

/// A model of a Kafka cluster, in memory and inside this process. It speaks the wire protocol on loopback ports, so
/// real clients work with it. Thread-safe. Only `start` and the destructor wait for anything.
class Cluster {
 public:
  static Result<Cluster> start(const ClusterOptions& options = {});

  /// One that was moved from answers `closed`, or has nothing.
  Cluster(Cluster&&) noexcept;
  Cluster& operator=(Cluster&&) noexcept;
  /// Closes its ports and connections.
  ~Cluster();

  /// Broker 1's address comes first. They stay the same when a broker restarts.
  std::vector<std::string> bootstrap_servers() const;
  /// The defaults, with those addresses.
  ClientConfig client_config() const;

  Result<void> create_topic(const std::string& name, std::int32_t partitions = 1,
                            const std::map<std::string, std::string>& configs = {});
  /// The partition count of each, without Kafka's own two.
  std::map<std::string, std::int32_t> topics() const;

  /// Writes a record straight into the log, and returns its offset. Without a partition, it goes where a producer's
  /// default partitioner would put its key, or without a key to each partition in turn. Without a timestamp, it gets
  /// the time of day. The topic must exist.
  Result<std::int64_t> append(const ProducerRecord& record);
  /// All that a `read_committed` consumer would get, partition after partition.
  Result<std::vector<Record>> read(const std::string& topic) const;
  /// For each partition, the offset after its last committed record, or where its log starts if that is later. Markers
  /// and aborted records do not count, so a group that has committed this much has consumed all there is.
  Result<PartitionOffsets> record_ends(const std::string& topic) const;
  Offsets committed_offsets(const std::string& group) const;
  /// A transaction counts until its last marker is written, which is a little after its producer has ended it.
  bool has_open_transactions() const;

  /// Its port and connections close, and other brokers take over what it led. Nothing that it acknowledged is lost.
  Result<void> stop_broker(std::int32_t broker);
  /// It hangs with its connections open. Others take over after `broker.session.timeout.ms`. It must be running.
  Result<void> pause_broker(std::int32_t broker);
  /// Ends a stop or a pause. The broker takes back only what has no leader.
  Result<void> start_broker(std::int32_t broker);
  /// The broker must be running, here and below. If it is no replica, it takes the old leader's place as one.
  Result<void> move_leader(const TopicPartition& partition, std::int32_t broker);
  /// These two move all groups, or all transactional ids. The new coordinator knows only what Kafka's would have
  /// stored.
  Result<void> move_group_coordinators(std::int32_t broker);
  Result<void> move_transaction_coordinators(std::int32_t broker);
  /// Compacts and applies retention now, as far as each topic's configs allow. Unlike the cleaning that goes on in the
  /// background, it waits neither for a segment to close nor for `min.cleanable.dirty.ratio`.
  void clean_logs();

 private:
  class Impl;
  explicit Cluster(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace weir::testing
