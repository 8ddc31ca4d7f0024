#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include <weir/admin_types.hpp>
#include <weir/consumer.hpp>
#include <weir/detail/batch_observer.hpp>
#include <weir/producer.hpp>

#include "client/src/time.hpp"
#include "consumer/src/footprint.hpp"
#include "streams/src/ports/group_participant.hpp"
#include "streams/src/ports/progress.hpp"

// All that the runtime uses of the world outside. Methods mean what they do on Consumer and Producer.

namespace weir::streams {

struct Plan;

/// What a poll returned. `owner` keeps it valid.
struct Fetched {
  std::shared_ptr<const void> owner{};
  std::span<const PartitionRecords> partitions{};
  consumer::Footprint footprint{};
};

using Partitions = std::vector<TopicPartition>;

/// A stream thread's member of the group.
class InputConsumer {
 public:
  virtual ~InputConsumer() = default;

  virtual Result<void> subscribe(std::vector<std::string> topics, RebalanceListener listener) = 0;
  virtual Result<void> unsubscribe(const Wait& wait) = 0;
  virtual Result<void> enforce_rebalance(std::string reason) = 0;
  virtual Result<Fetched> poll(const Wait& wait) = 0;
  virtual Result<void> commit(const Offsets& offsets, const Wait& wait) = 0;
  virtual Result<void> commit_async(const Offsets& offsets, CommitCallback callback) = 0;
  virtual GroupMetadata group_metadata() const = 0;
  /// Null where there is no real group.
  virtual std::shared_ptr<const detail::Lease> lease() const { return nullptr; }
  virtual Result<Offsets> committed(const Partitions& partitions, const Wait& wait) = 0;
  /// As `committed`, for tasks that have restored and are about to start. It first commits where those partitions start
  /// that have never had an offset, and fails for one that has lost its offset.
  virtual Result<Offsets> start_offsets(const Partitions& partitions, const Wait& wait) {
    return committed(partitions, wait);
  }
  virtual Result<std::int64_t> position(const TopicPartition& partition, const Wait& wait) = 0;
  virtual Result<void> seek(const TopicPartition& partition, const OffsetAndMetadata& position) = 0;
  virtual Result<void> seek_to_beginning(const Partitions& partitions) = 0;
  virtual Result<void> pause(const Partitions& partitions) = 0;
  virtual Result<void> resume(const Partitions& partitions) = 0;
  virtual std::optional<std::int64_t> current_lag(const TopicPartition& partition) = 0;
  /// Lags are never out of date where there is no real cluster.
  virtual Result<void> refresh_lag(const Partitions& /*partitions*/) { return {}; }
  virtual Result<void> close(const Wait& wait) = 0;
};

struct ChangelogDescription {
  std::string cluster_id{};
  Uuid id{};
  /// By partition, with -1 where there is none.
  std::vector<std::int32_t> leaders{};
};

class RestoreConsumer {
 public:
  virtual ~RestoreConsumer() = default;

  virtual Result<void> assign(const Partitions& partitions) = 0;
  virtual Result<void> seek(const TopicPartition& partition, std::int64_t offset) = 0;
  virtual Result<Fetched> poll(const Wait& wait) = 0;
  virtual Result<PartitionOffsets> beginning_offsets(const Partitions& partitions, const Wait& wait) = 0;
  /// These lie beyond open transactions, whatever the isolation level, so that a restore waits those out.
  virtual Result<PartitionOffsets> end_offsets(const Partitions& partitions, const Wait& wait) = 0;
  /// All of it is empty where there is no real cluster.
  virtual Result<ChangelogDescription> describe(const std::string& /*topic*/, const Wait& /*wait*/) {
    return ChangelogDescription{};
  }
  /// These two are as on Admin, and empty where there is no real cluster.
  virtual Result<std::map<std::string, ConfigEntry>> topic_configs(const std::string& /*topic*/, const Wait& /*wait*/) {
    return std::map<std::string, ConfigEntry>{};
  }
  virtual Result<Offsets> group_offsets(const std::string& /*group*/, const Wait& /*wait*/) { return Offsets{}; }
  /// The changelog partitions that the application's record lists as lost and not refilled yet.
  virtual Result<std::set<TopicPartition>> unfilled_changelogs(const Wait& /*wait*/) {
    return std::set<TopicPartition>{};
  }
};

class OutputProducer {
 public:
  virtual ~OutputProducer() = default;

  virtual Result<void> send(const ProducerRecord& record, DeliveryCallback callback, const Wait& wait) = 0;
  /// Where there are no batches, each record counts as one.
  virtual Result<void> send_observed(const ProducerRecord& record, weir::detail::BatchObserver& observer,
                                     const Wait& wait) {
    return send(record, [&observer](const Delivery& delivery) { observer.on_delivery(delivery, 1); }, wait);
  }
  virtual Result<std::int32_t> partition_count(std::string_view topic, const Wait& wait) = 0;
  virtual Result<void> flush(const Wait& wait) = 0;
  virtual void write_under(const std::shared_ptr<const detail::Lease>& /*lease*/) {}
  virtual Result<void> init_transactions(const Wait& wait) = 0;
  virtual Result<void> begin_transaction() = 0;
  virtual Result<void> send_offsets_to_transaction(const Offsets& offsets, const GroupMetadata& group,
                                                   const Wait& wait) = 0;
  virtual Result<void> commit_transaction(const Wait& wait) = 0;
  virtual Result<void> close(const Wait& wait) = 0;
};

struct Now {
  client::Time steady{};
  Timestamp wall = 0;
};

/// Gives an instance its clients and the time. Thread-safe.
class Environment {
 public:
  virtual ~Environment() = default;

  /// `thread` must outlive the consumer. `abort` ends the calls that it makes to the cluster as the group's leader.
  virtual Result<std::unique_ptr<InputConsumer>> open_consumer(const std::string& name, std::int32_t thread_index,
                                                               GroupParticipant& thread, std::stop_token abort) = 0;
  virtual Result<std::unique_ptr<RestoreConsumer>> open_restore_consumer(const std::string& name) = 0;
  virtual Result<std::unique_ptr<RestoreConsumer>> open_global_consumer(const std::string& name) {
    return open_restore_consumer(name);
  }
  /// An empty id means no transactions.
  virtual Result<std::unique_ptr<OutputProducer>> open_producer(const std::string& name,
                                                                const std::string& transactional_id) = 0;
  /// The same, with another `transaction.timeout.ms` than the config's.
  virtual Result<std::unique_ptr<OutputProducer>> open_producer_with_timeout(const std::string& name,
                                                                             const std::string& transactional_id,
                                                                             client::Millis /*timeout*/) {
    return open_producer(name, transactional_id);
  }
  /// Why the cluster will never give a producer its transactions, if that shows after it has asked for so long.
  virtual std::optional<Error> find_transaction_obstacle(client::Millis /*waited*/, const Wait& /*wait*/) { return {}; }

  virtual Result<void> delete_records(const PartitionOffsets& before, const Wait& wait) = 0;
  /// Has the group drop a thread that has ended, if that was a static member and so did not leave.
  virtual Result<void> remove_static_member(std::int32_t thread_index, const Wait& wait) = 0;

  /// Returns once a broker has answered.
  virtual Result<void> await_cluster(const Wait& wait) = 0;

  /// The latest that is known, or null. It does not wait for the cluster, and at first knows none.
  virtual std::shared_ptr<const Horizon> horizon(const Plan& /*plan*/, std::int32_t /*subtopology*/) { return nullptr; }

  /// The latest that is known, or null. It does not wait for the cluster either.
  virtual std::shared_ptr<const ApplicationProgress> progress(const Plan& plan) = 0;
  /// Asks for a look at the progress that begins after this call, and returns its number.
  virtual std::int64_t request_look() = 0;

  /// Adds the metrics of the clients that are open.
  virtual void append_metrics(Metrics& /*metrics*/) const {}

  virtual Now now() const = 0;
  /// For durations, and cheap enough to read for each record.
  virtual client::Time coarse_now() const { return now().steady; }
};

}  // namespace weir::streams
