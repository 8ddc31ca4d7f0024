#pragma once

#include <cstdint>
#include <map>
#include <string>

#include <weir/result.hpp>

#include "testing/src/cluster/base/topic_config.hpp"

namespace weir::testing::model {

/// The brokers' settings. Where a default is not Kafka's, it makes tests quicker.
struct Settings {
  /// For a cluster of `count` brokers.
  static Result<Settings> parse(std::int32_t count, const std::map<std::string, std::string>& configs);

  std::int32_t brokers = 0;
  bool auto_create_topics = true;
  bool delete_topics = true;
  std::int32_t num_partitions = 1;
  std::int32_t replication_factor = 3;
  std::int32_t broker_session_timeout_ms = 4000;
  std::int32_t max_request_bytes = 100 << 20;
  std::int32_t fetch_max_bytes = 55 << 20;
  std::int32_t fetch_sessions = 1000;
  std::int32_t cleaner_backoff_ms = 1000;
  std::int32_t retention_check_interval_ms = 2000;

  std::int32_t initial_rebalance_delay_ms = 0;
  std::int32_t min_session_timeout_ms = 1;
  std::int32_t max_session_timeout_ms = 1'800'000;
  std::int32_t consumer_session_timeout_ms = 10'000;
  std::int32_t consumer_heartbeat_interval_ms = 300;
  std::int32_t offset_metadata_max_bytes = 4096;

  std::int32_t transaction_version = 2;
  std::int32_t transaction_max_timeout_ms = 900'000;
  std::int32_t transaction_check_interval_ms = 100;
  std::int32_t add_partitions_backoff_ms = 5;
  std::int32_t add_partitions_max_backoff_ms = 100;

  std::int32_t max_marker_delay_ms = 4;
  std::int32_t coordinator_load_ms = 20;

  /// By the names that topics have for them. Tests write small timestamps, which a time limit would delete at once.
  Configs topic_defaults{{"retention.ms", "-1"}};
};

}  // namespace weir::testing::model
