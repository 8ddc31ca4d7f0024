#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weir/log.hpp>
#include <weir/oidc_config.hpp>
#include <weir/properties.hpp>
#include <weir/result.hpp>
#include <weir/sasl.hpp>
#include <weir/security_config.hpp>

namespace weir::schema_registry {

/// Under which subject a schema is registered.
enum class SubjectNameStrategy : std::uint8_t {
  topic_name,         ///< "<topic>-key" or "<topic>-value".
  record_name,        ///< The full name of the Avro record or Protobuf message, or the JSON schema's title.
  topic_record_name,  ///< "<topic>-<record name>".
};

/// How a record names its schema.
enum class IdLocation : std::uint8_t {
  prefix,  ///< By its id, before the payload.
  header,  ///< By its GUID, in a header. Bytes that travel without headers get the prefix.
};

/// How serdes choose a schema. A member is named after Confluent's key; docs/schema-registry.md describes each.
struct SerdeConfig {
  /// The first of these three that is set decides. With none, the serde's own schema must be in the subject.
  std::optional<std::int32_t> use_schema_id{};
  bool use_latest_version = false;
  bool auto_register_schemas = true;

  bool id_compatibility_strict = true;
  bool latest_compatibility_strict = true;
  /// After this, values are written with the version that is the latest then. Keys never change theirs.
  std::optional<std::chrono::seconds> latest_cache_ttl{};
  bool normalize_schemas = false;

  SubjectNameStrategy key_subject_name_strategy = SubjectNameStrategy::topic_name;
  SubjectNameStrategy value_subject_name_strategy = SubjectNameStrategy::topic_name;
  IdLocation key_schema_id_location = IdLocation::prefix;
  IdLocation value_schema_id_location = IdLocation::prefix;

  bool json_fail_invalid_schema = false;
  bool skip_known_types = true;
};

/// How to reach a registry. At most one of the four logins may be set. Without any, that of a URL is used.
struct Config {
  /// Servers of one registry, each like "https://host:8081", or a single "mock://NAME".
  std::vector<std::string> urls{};

  /// "user:password".
  std::string basic_auth_user_info{};
  std::string bearer_auth_token{};
  std::optional<OidcConfig> bearer_auth_oidc{};
  /// Called for each request, from the thread that makes it.
  TokenCallback bearer_auth_token_callback{};

  /// For Confluent Cloud. They default to a token's extensions "logicalCluster" and "identityPoolId".
  std::string bearer_auth_logical_cluster{};
  std::string bearer_auth_identity_pool_id{};
  /// Sent with every request.
  std::map<std::string, std::string> request_headers{};
  /// For https. Its files are read for each request, so renewed ones are picked up.
  SslConfig ssl{};

  std::chrono::milliseconds http_connect_timeout{10'000};
  std::chrono::milliseconds http_read_timeout{30'000};
  /// How often all URLs are tried again. The wait between rounds doubles.
  std::int32_t max_retries = 3;
  std::chrono::milliseconds retries_wait{1'000};
  std::chrono::milliseconds retries_max_wait{20'000};

  /// How many answers are remembered.
  std::int32_t cache_capacity = 1'000;
  /// How long it is remembered that an id is unknown.
  std::chrono::seconds missing_id_cache_ttl{1};

  SerdeConfig serdes{};

  LogLevel log_level = LogLevel::warn;
  /// Empty writes to standard error.
  LogSink log_sink{};

  /// Reads the keys of Confluent's Java and Python clients, and passes over those of Kafka's clients. The URL may still
  /// be missing. A bad value is an `invalid_config` error, and so is a key that Weir cannot honour, if it would change
  /// results or security. `sink` becomes `log_sink`, and is warned of the registry's keys that are unknown.
  static Result<Config> from_properties(const Properties& properties, LogSink sink = {});
};

}  // namespace weir::schema_registry
