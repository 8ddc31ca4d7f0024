#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <weir/client_config.hpp>
#include <weir/consumer_config.hpp>
#include <weir/producer_config.hpp>
#include <weir/streams/client_overrides.hpp>
#include <weir/streams/error_handler.hpp>
#include <weir/task_assignor.hpp>

namespace weir::streams {

enum class ProcessingGuarantee {
  at_least_once,    ///< Needs no transactions. After a crash, the records since the last commit take effect again.
  exactly_once_v2,  ///< Outputs, state and input offsets commit in one transaction.
};

/// A member is named after Java's key, without `.ms`; docs/configuration.md describes each.
struct Config {
  ClientConfig client{};

  /// Names the consumer group and starts the names of internal topics. Instances with the same id share the work.
  std::string application_id{};
  ProcessingGuarantee processing_guarantee = ProcessingGuarantee::exactly_once_v2;
  std::int32_t num_stream_threads = 1;
  /// Empty takes 100 ms under exactly-once, and otherwise one second, where Java waits 30.
  std::optional<std::chrono::milliseconds> commit_interval{};
  /// How long a thread with nothing to do waits for records.
  std::chrono::milliseconds poll{100};
  /// How long a task waits for an empty input before it goes on with the others. 0 waits only for records that
  /// the broker is known to have, and -1 never waits.
  std::chrono::milliseconds max_task_idle{0};
  /// The least wall-clock time between two searches for closed windows, by an aggregation with final results.
  std::chrono::milliseconds emit_interval{1'000};
  std::int32_t buffered_records_per_partition = 1'000;
  std::chrono::milliseconds task_timeout{300'000};
  /// An input whose timestamp is further ahead of the wall clock goes to the deserialization handler.
  std::chrono::milliseconds max_timestamp_ahead{3'600'000};

  /// Where persistent stores live. Empty takes `$STATE_DIRECTORY`, or else `weir-streams` in the XDG state folder.
  std::string state_dir{};
  /// For all stores of this instance: their caches, their uncommitted writes, and their engines, which get what those
  /// two leave. The contents of in-memory stores come on top.
  std::int64_t statestore_memory_max_bytes = 256 << 20;
  /// For the write-back caches of all threads together. 0 forwards every update.
  std::int64_t statestore_cache_max_bytes = 10 << 20;
  /// A thread commits early when the uncommitted writes to its stores exceed its share of this.
  std::int64_t statestore_uncommitted_max_bytes = 64 << 20;
  /// How long the state of a task that has moved away is kept, in case it comes back.
  std::chrono::milliseconds state_cleanup_delay{600'000};

  /// For internal topics. -1 takes the broker's default.
  std::int16_t replication_factor = -1;
  /// For internal topics as they are created, such as `min.insync.replicas`. In properties, each has the prefix
  /// `topic.`. They override Streams' own choices, but not those made for one store.
  std::map<std::string, std::string> topic_configs{};
  /// How much longer than its store a windowed changelog keeps a row, in stream time.
  std::chrono::milliseconds windowstore_changelog_additional_retention{86'400'000};
  /// The least time between two deletions of consumed records from repartition topics.
  std::chrono::milliseconds repartition_purge_interval{30'000};
  /// Goes ahead although the group has committed offsets, an expected changelog is missing and an unexpected one
  /// exists. That usually means that a store was renamed by accident, and would start empty.
  bool allow_missing_changelogs = false;
  /// Has tasks write their local stores into changelogs that were deleted or have lost records, instead of stopping.
  bool refill_changelogs = false;
  /// Where to start on a source partition that has no committed offset.
  OffsetReset auto_offset_reset = OffsetReset::earliest;

  /// Spare copies of each task's state, on other instances.
  std::int32_t num_standby_replicas = 0;
  /// How many further copies the whole group may build at a time in order to move tasks.
  std::int32_t max_warmup_replicas = 2;
  /// A copy that lags by no more changelog records than this counts as caught up.
  std::int64_t acceptable_recovery_lag = 10'000;
  /// The time between rebalances that look whether warm-up replicas have caught up.
  std::chrono::milliseconds probing_rebalance_interval{600'000};
  /// The `host:port` at which this instance answers queries. Streams only tells the other instances about it.
  std::string application_server{};
  /// Empty takes `default_task_assignor()`.
  std::shared_ptr<const TaskAssignor> task_assignor{};

  /// For an input record whose key or value cannot be read.
  ErrorHandler deserialization_exception_handler{};
  /// For an exception from a processor or punctuator.
  ErrorHandler processing_exception_handler{};
  /// For an output that cannot be serialized, or that Kafka refuses.
  ErrorHandler production_exception_handler{};
  /// Where `Handling::dead_letter` sends records. Streams does not create it.
  std::string errors_dead_letter_queue_topic_name{};

  /// What differs for the clients inside. `open` lays each over `client` and Streams' defaults: 1,000 records a poll, a
  /// linger of 100 ms, and a transaction timeout of twice the commit interval, but at least 10 seconds. Under
  /// exactly-once Streams sets the producer's `acks` and `enable_idempotence` itself.
  ConsumerOverrides consumer{};
  ConsumerOverrides restore_consumer{};
  ConsumerOverrides global_consumer{};
  ProducerOverrides producer{};
  ClientOverrides admin{};

  /// As `ClientConfig::from_properties`. A client's key applies to all clients inside that have it. The prefixes
  /// `consumer.`, `main.consumer.`, `restore.consumer.`, `global.consumer.`, `producer.` and `admin.` narrow it, and
  /// the narrowest wins.
  static Result<Config> from_properties(const Properties& properties, LogSink sink = {});
};

}  // namespace weir::streams
