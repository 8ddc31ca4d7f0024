#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <weir/client_config.hpp>
#include <weir/consumer_config.hpp>
#include <weir/producer_config.hpp>

// How a client inside Streams differs from what Streams would give it. Each member has the name and the meaning of one
// in the plain client's config, and changes nothing while it is empty. `Application::open` merges them.

namespace weir::streams {

struct SslOverrides {
  std::optional<std::string> truststore_location{};
  std::optional<std::string> truststore_password{};
  std::optional<std::string> truststore_certificates{};
  std::optional<std::string> keystore_location{};
  std::optional<std::string> keystore_password{};
  std::optional<std::string> key_location{};
  std::optional<std::string> certificate_location{};
  std::optional<std::string> keystore_key{};
  std::optional<std::string> keystore_certificate_chain{};
  std::optional<std::string> key_password{};
  std::optional<bool> endpoint_identification{};
  std::optional<bool> certificate_verification{};
  std::vector<std::string> enabled_protocols{};
  std::vector<std::string> cipher_suites{};
};

struct SaslOverrides {
  std::optional<std::string> mechanism{};
  std::optional<std::string> username{};
  std::optional<std::string> password{};
  TokenCallback token_callback{};
  std::optional<std::string> unsecured_principal{};
  SaslMechanismFactory custom_mechanism{};
  /// Each of these replaces the shared one as a whole.
  std::optional<AwsConfig> aws{};
  std::optional<OidcConfig> oidc{};
  std::optional<KerberosConfig> kerberos{};
};

/// What is unset follows `Config::client`. A client's name, logging and network thread always do.
struct ClientOverrides {
  std::vector<std::string> bootstrap_servers{};
  std::optional<SecurityProtocol> security_protocol{};
  SslOverrides ssl{};
  SaslOverrides sasl{};
  std::optional<std::chrono::milliseconds> request_timeout{};
  std::optional<std::chrono::milliseconds> default_api_timeout{};
  std::optional<std::chrono::milliseconds> retry_backoff{};
  std::optional<std::chrono::milliseconds> retry_backoff_max{};
  std::optional<std::chrono::milliseconds> reconnect_backoff{};
  std::optional<std::chrono::milliseconds> reconnect_backoff_max{};
  std::optional<std::chrono::milliseconds> socket_connection_setup_timeout{};
  std::optional<std::chrono::milliseconds> connections_max_idle{};
  std::optional<std::chrono::milliseconds> metadata_max_age{};
  std::optional<std::chrono::milliseconds> metadata_recovery_rebootstrap_trigger{};
  std::optional<std::int32_t> send_buffer_bytes{};
  std::optional<std::int32_t> receive_buffer_bytes{};
  std::optional<std::int32_t> receive_message_max_bytes{};
  std::optional<std::int32_t> group_member_max_bytes{};
};

/// Streams itself sets the group, the protocol, the assignor and how offsets are committed. It allows no
/// `isolation_level` but `read_committed`. Only the main consumer has an instance id and an `auto_offset_reset`.
struct ConsumerOverrides {
  ClientOverrides client{};
  std::optional<std::string> group_instance_id{};
  std::optional<OffsetReset> auto_offset_reset{};
  std::optional<IsolationLevel> isolation_level{};
  std::optional<std::chrono::milliseconds> session_timeout{};
  std::optional<std::chrono::milliseconds> heartbeat_interval{};
  std::optional<std::chrono::milliseconds> max_poll_interval{};
  std::optional<std::int32_t> max_poll_records{};
  std::optional<std::int32_t> fetch_min_bytes{};
  std::optional<std::chrono::milliseconds> fetch_max_wait{};
  std::optional<std::int32_t> fetch_max_bytes{};
  std::optional<std::int32_t> max_partition_fetch_bytes{};
  std::optional<std::int64_t> fetch_buffer_max_bytes{};
  std::optional<std::int32_t> decompressed_batch_max_bytes{};
  std::optional<std::int32_t> record_headers_max{};
  std::optional<bool> check_crcs{};
  std::optional<bool> exclude_internal_topics{};
  std::optional<std::string> client_rack{};
};

/// Streams itself decides about transactions, and allows only the partitioners that hash as Java's.
struct ProducerOverrides {
  ClientOverrides client{};
  std::optional<Acks> acks{};
  std::optional<bool> enable_idempotence{};
  std::optional<Compression> compression_type{};
  std::optional<std::int32_t> compression_level{};
  std::optional<std::chrono::milliseconds> linger{};
  std::optional<std::int32_t> batch_size{};
  std::optional<std::int64_t> buffer_memory{};
  std::optional<std::chrono::milliseconds> max_block{};
  std::optional<std::int32_t> max_request_size{};
  std::optional<std::chrono::milliseconds> delivery_timeout{};
  std::optional<std::int32_t> retries{};
  std::optional<std::int32_t> max_in_flight_requests_per_connection{};
  std::optional<std::chrono::milliseconds> metadata_max_idle{};
  std::optional<Partitioner> partitioner{};
  std::optional<bool> allow_auto_create_topics{};
  std::optional<std::chrono::milliseconds> transaction_timeout{};
};

}  // namespace weir::streams
