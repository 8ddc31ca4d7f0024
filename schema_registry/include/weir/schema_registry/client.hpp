#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/result.hpp>
#include <weir/schema_registry/config.hpp>
#include <weir/schema_registry/framing.hpp>
#include <weir/schema_registry/schema.hpp>
#include <weir/wait.hpp>

namespace weir::schema_registry {

enum class Deletion : std::uint8_t {
  soft,       ///< Records that have the schema's id can still be read.
  permanent,  ///< They cannot. It must follow a soft deletion.
};

/// A handle on a Schema Registry. Thread-safe. Copies are cheap, and share their caches and their login.
///
/// A call runs on the caller's thread. It fails with `service_unavailable` if no URL gives a registry's answer within
/// the retries or the timeout of its `Wait`, with `cancelled` on a stop, and with `service_refused` if repeating it
/// will not help. What the registry does not have is an empty optional, and no error.
class Client {
 public:
  /// Checks the config and its TLS files, and sends nothing. Fails with `invalid_config`.
  static Result<Client> open(Config config);

  // There is no move, so that no handle is ever empty.
  Client(const Client&) = default;
  Client& operator=(const Client&) = default;

  /// What serdes that are made from this handle follow.
  const SerdeConfig& serde_config() const { return serde_config_; }
  /// Another handle on the same client, for serdes with other settings.
  Client with(const SerdeConfig& serde_config) const;

  // The answers to these are cached, and threads that miss at the same time share one request.

  /// Adds a version to the subject, unless it has the schema already. Older registries do not tell the version.
  Result<RegisteredSchema> register_schema(std::string_view subject, const Schema& schema, const Wait& wait = {}) const;
  /// Finds the version of the subject that has this schema.
  Result<std::optional<RegisteredSchema>> look_up(std::string_view subject, const Schema& schema,
                                                  const Wait& wait = {}) const;
  Result<std::optional<RegisteredSchema>> schema(const SchemaId& id, const Wait& wait = {}) const;
  /// Also finds a version that was deleted softly, since other schemas may still refer to it.
  Result<std::optional<RegisteredSchema>> version(std::string_view subject, std::int32_t version,
                                                  const Wait& wait = {}) const;
  /// What was the latest version when this client first found one. Keys are written with it.
  Result<std::optional<RegisteredSchema>> pinned_latest(std::string_view subject, const Wait& wait = {}) const;

  /// Fetches what a schema refers to: up to 1,000 schemas and 64 MiB, 100 deep, and without a cycle.
  Result<ResolvedSchema> resolve(const Schema& schema, const Wait& wait = {}) const;
  /// The schema that a record was written with. Fails with `deserialization_failed` if the registry says that there is
  /// none or if it is not of the `expected` type, and with `service_refused` if it has rules for reading.
  Result<ResolvedSchema> schema_of(const Frame& frame, std::optional<SchemaType> expected = {},
                                   const Wait& wait = {}) const;

  // These always ask the registry.

  Result<std::optional<RegisteredSchema>> latest(std::string_view subject, const Wait& wait = {}) const;
  Result<std::vector<std::string>> subjects(const Wait& wait = {}) const;
  /// Empty if there is no such subject.
  Result<std::vector<std::int32_t>> versions(std::string_view subject, const Wait& wait = {}) const;

  /// The level that applies to the subject. An empty subject stands for the registry's default, here and below.
  Result<Compatibility> compatibility(std::string_view subject, const Wait& wait = {}) const;
  Result<void> set_compatibility(std::string_view subject, Compatibility level, const Wait& wait = {}) const;
  /// Whether the subject's level lets the schema follow its latest version. Any schema may start a subject.
  Result<CompatibilityVerdict> test_compatibility(std::string_view subject, const Schema& schema,
                                                  const Wait& wait = {}) const;

  /// These two empty the client's caches, but not those of serdes. It is an error if there is nothing to delete.
  Result<void> delete_subject(std::string_view subject, Deletion deletion = Deletion::soft,
                              const Wait& wait = {}) const;
  Result<void> delete_version(std::string_view subject, std::int32_t version, Deletion deletion = Deletion::soft,
                              const Wait& wait = {}) const;

 private:
  class State;

  Client(std::shared_ptr<State> state, const SerdeConfig& serde_config);

  std::shared_ptr<State> state_;
  SerdeConfig serde_config_;
};

/// Empties the registry at "mock://`name`", which otherwise lives as long as the process. Clients that are open keep
/// the old one. Thread-safe.
void drop_mock(std::string_view name);

}  // namespace weir::schema_registry
