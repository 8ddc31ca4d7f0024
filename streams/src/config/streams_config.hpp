#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include <weir/streams/streams_config.hpp>

#include "client/src/config/table.hpp"

namespace weir::streams {

/// The keys that Streams has beyond those of its clients.
client::Table table_of(Config& config);

/// Fails with `invalid_config`, naming the key, its value and what is allowed. Covers the clients inside too.
Result<void> validate(const Config& config);

inline bool is_exactly_once(const Config& config) {
  return config.processing_guarantee == ProcessingGuarantee::exactly_once_v2;
}

/// The default of the brokers' `transaction.max.timeout.ms`. Streams asks for no more on its own.
inline constexpr std::chrono::milliseconds usual_max_transaction_timeout = std::chrono::minutes{15};

// What a member that may be left empty, or at its default, stands for.

/// Under exactly-once, at most half of the transaction timeout.
std::chrono::milliseconds commit_interval_of(const Config& config);
std::chrono::milliseconds transaction_timeout_of(const Config& config);
std::chrono::milliseconds max_poll_interval_of(const Config& config);
std::int64_t buffer_memory_of(const Config& config);

inline OffsetReset offset_reset_of(const Config& config) {
  return config.consumer.auto_offset_reset.value_or(config.auto_offset_reset);
}

// The configs of a stream thread's clients. Their ids start with `thread_name`, and they share
// `config.client.network_thread`.

/// `thread_index` counts from 1. It tells the static members of one instance apart.
ConsumerConfig main_consumer_config(const Config& config, const std::string& thread_name, std::int32_t thread_index,
                                    AssignorFactory assignor);
ConsumerConfig restore_consumer_config(const Config& config, const std::string& thread_name);
ConsumerConfig global_consumer_config(const Config& config, const std::string& thread_name);
/// The caller adds the transactional id.
ProducerConfig producer_config(const Config& config, const std::string& thread_name);
ClientConfig admin_config(const Config& config);

}  // namespace weir::streams
