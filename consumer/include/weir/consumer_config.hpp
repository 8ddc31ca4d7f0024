#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <weir/client_config.hpp>
#include <weir/partition_assignor.hpp>

namespace weir {

/// Where a group starts for the first time. Under `latest` too, a lost position or a new partition goes on from the
/// earliest record, so that none is skipped. `none` makes each of those an error.
enum class OffsetReset { earliest, latest, none };

/// `consumer` is the protocol of KIP-848, in which the broker assigns. It needs Kafka 4.0.
enum class GroupProtocol { classic, consumer };

/// `read_committed` leaves out aborted records, and waits at the first record of an open transaction.
enum class IsolationLevel { read_uncommitted, read_committed };

/// A member is named after Java's key, without `.ms`, and has Java's default; docs/configuration.md describes each.
struct ConsumerConfig {
  ClientConfig client{};

  /// Empty means no group: partitions are assigned by hand and nothing is committed.
  std::string group_id{};
  /// Makes the member static: it may restart within `session_timeout` without a rebalance.
  std::optional<std::string> group_instance_id{};
  GroupProtocol group_protocol = GroupProtocol::classic;
  /// For the consumer protocol. Empty takes the broker's default.
  std::string group_remote_assignor{};
  OffsetReset auto_offset_reset = OffsetReset::latest;
  /// Has no effect without a `group_id`.
  bool enable_auto_commit = true;
  std::chrono::milliseconds auto_commit_interval{5'000};
  /// Java's default is `read_uncommitted`, and librdkafka's this one.
  IsolationLevel isolation_level = IsolationLevel::read_committed;

  // The next three are for the classic protocol only.
  /// In order of preference. The member rebalances cooperatively only if all of them do.
  std::vector<AssignorFactory> partition_assignment_strategy{range_assignor, cooperative_sticky_assignor};
  std::chrono::milliseconds session_timeout{45'000};
  std::chrono::milliseconds heartbeat_interval{3'000};
  std::chrono::milliseconds max_poll_interval{300'000};
  std::int32_t max_poll_records = 500;

  std::int32_t fetch_min_bytes = 1;
  std::chrono::milliseconds fetch_max_wait{500};
  std::int32_t fetch_max_bytes = 50 << 20;
  std::int32_t max_partition_fetch_bytes = 1 << 20;
  /// The most memory for records that `poll()` has not returned yet. Java has no such limit.
  std::int64_t fetch_buffer_max_bytes = 128 << 20;
  /// A batch that decompresses to more is an error. Java has no such limit.
  std::int32_t decompressed_batch_max_bytes = 256 << 20;
  /// A record with more headers is an error. Java has no such limit.
  std::int32_t record_headers_max = 1'000'000;
  bool check_crcs = true;
  bool allow_auto_create_topics = true;
  bool exclude_internal_topics = true;
  std::string client_rack{};

  /// As `ClientConfig::from_properties`, whose keys it reads too.
  static Result<ConsumerConfig> from_properties(const Properties& properties, LogSink sink = {});
};

}  // namespace weir
