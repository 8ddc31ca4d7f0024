#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>

#include <weir/client_config.hpp>
#include <weir/compression.hpp>

namespace weir {

/// Which replicas must have a record before it counts as delivered. `all` means those that are in sync.
enum class Acks : std::int16_t { none = 0, leader = 1, all = -1 };

/// How a key picks its partition, under librdkafka's names. Those that end in `random` spread the records that have no
/// key; the others hash a null key as an empty one.
enum class Partitioner {
  murmur2_random,  ///< As Java does.
  murmur2,
  consistent_random,  ///< CRC-32, as librdkafka does by default. An empty key counts as none.
  consistent,
  fnv1a_random,  ///< As Sarama does.
  fnv1a,
  random,  ///< Ignores keys.
};

struct ProducerRecord;

/// Chooses a partition below `partition_count` for a record that names none, or leaves the choice to `partitioner`
/// by returning nothing. It runs once per record inside `send()`, so on several threads at once if they all send.
/// If it throws, that `send()` fails with `callback_failed`.
using CustomPartitioner =
    std::function<std::optional<std::int32_t>(const ProducerRecord& record, std::int32_t partition_count)>;

/// A member is named after Java's key, without `.ms`, and has Java's default; docs/configuration.md describes each.
struct ProducerConfig {
  ClientConfig client{};

  Acks acks = Acks::all;
  /// Empty means on, unless `acks` or `retries` rule it out. True makes such a conflict an error.
  std::optional<bool> enable_idempotence{};
  Compression compression_type = Compression::none;
  /// On the codec's own scale: gzip to 9, lz4 to 12 and zstd to 22. Snappy has none. Empty takes the codec's default.
  std::optional<std::int32_t> compression_level{};
  std::chrono::milliseconds linger{5};
  /// Java's default is 16 KiB, which costs far more CPU per record under load.
  std::int32_t batch_size = 256 << 10;
  std::int64_t buffer_memory = 32 << 20;
  std::chrono::milliseconds max_block{60'000};
  std::int32_t max_request_size = 1 << 20;
  std::chrono::milliseconds delivery_timeout{120'000};
  std::int32_t retries = std::numeric_limits<std::int32_t>::max();
  std::int32_t max_in_flight_requests_per_connection = 5;
  std::chrono::milliseconds metadata_max_idle{300'000};

  Partitioner partitioner = Partitioner::murmur2_random;
  CustomPartitioner custom_partitioner{};
  /// Lets a broker that creates topics on demand do so for this producer.
  bool allow_auto_create_topics = true;

  /// Empty means no transactions.
  std::string transactional_id{};
  std::chrono::milliseconds transaction_timeout{60'000};
  /// Lets a transaction go on without a record that is too large or invalid, provided that `send()` or a callback
  /// reports it. It has no key, since it takes code that deals with such a record.
  bool commit_despite_refusals = false;

  /// As `ClientConfig::from_properties`, whose keys it reads too.
  static Result<ProducerConfig> from_properties(const Properties& properties, LogSink sink = {});
};

}  // namespace weir
