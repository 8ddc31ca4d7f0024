#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <weir/log.hpp>
#include <weir/network_thread.hpp>
#include <weir/properties.hpp>
#include <weir/result.hpp>
#include <weir/security_config.hpp>

namespace weir {

namespace detail {
class ClusterIdentity;
}  // namespace detail

/// What consumers, producers, admins and streams have in common. A member is named after Java's key, without `.ms`,
/// and has Java's default; docs/configuration.md describes each.
struct ClientConfig {
  /// Each is "host:port". One that answers is enough.
  std::vector<std::string> bootstrap_servers{};
  /// Empty picks a name such as "weir-consumer-1".
  std::string client_id{};

  SecurityProtocol security_protocol = SecurityProtocol::unset;
  SslConfig ssl{};
  SaslConfig sasl{};

  std::chrono::milliseconds request_timeout{30'000};
  std::chrono::milliseconds default_api_timeout{60'000};
  std::chrono::milliseconds retry_backoff{100};
  std::chrono::milliseconds retry_backoff_max{1'000};
  std::chrono::milliseconds reconnect_backoff{50};
  std::chrono::milliseconds reconnect_backoff_max{1'000};
  std::chrono::milliseconds socket_connection_setup_timeout{10'000};
  std::chrono::milliseconds connections_max_idle{540'000};
  std::chrono::milliseconds metadata_max_age{300'000};
  std::chrono::milliseconds metadata_recovery_rebootstrap_trigger{300'000};

  /// -1 leaves the size to the operating system, which then adapts it. Java fixes both by default.
  std::int32_t send_buffer_bytes = -1;
  std::int32_t receive_buffer_bytes = -1;
  /// The largest response, both as received and as parsed. Java has no such limit.
  std::int32_t receive_message_max_bytes = 256 << 20;
  /// The most memory that one group member's subscription or assignment may take. Java has no such limit.
  std::int32_t group_member_max_bytes = 64 << 20;

  LogLevel log_level = LogLevel::warn;
  /// Empty writes to standard error.
  LogSink log_sink{};
  /// Empty gives the client a thread of its own.
  std::shared_ptr<NetworkThread> network_thread{};
  /// Leave it empty. Through it, the parts of one consumer or application keep to the same cluster.
  std::shared_ptr<detail::ClusterIdentity> cluster_identity{};

  /// Starts from the defaults. A required key may still be missing. A bad value is an `invalid_config` error, and so
  /// is a key that Weir cannot honour, if it would change results or security. Keys of other clients and tools pass
  /// quietly. `sink` becomes `log_sink`, and is warned of keys that are unknown or have no effect.
  static Result<ClientConfig> from_properties(const Properties& properties, LogSink sink = {});
};

}  // namespace weir
