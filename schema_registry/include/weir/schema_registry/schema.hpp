#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include <weir/topic_partition.hpp>

namespace weir::schema_registry {

enum class SchemaType : std::uint8_t { avro, protobuf, json };

/// As the registry spells it: "AVRO", "PROTOBUF" or "JSON".
std::string_view to_string(SchemaType type);

/// Says where the registry keeps a schema that another one uses.
struct Reference {
  /// What the user calls it: the full name of an Avro type, the path of an import, or the target of a `$ref`.
  std::string name{};
  std::string subject{};
  std::int32_t version = 1;

  friend bool operator==(const Reference&, const Reference&) = default;
};

struct Schema {
  SchemaType type = SchemaType::avro;
  /// For Protobuf, the text of a .proto file or a FileDescriptorProto in Base64.
  std::string text{};
  std::vector<Reference> references{};

  friend bool operator==(const Schema&, const Schema&) = default;
};

/// An id or a GUID.
using SchemaId = std::variant<std::int32_t, Uuid>;

/// A rule of a data contract, such as the encryption of a field. Weir runs none, so its serdes refuse the schema.
struct Rule {
  std::string name{};
  /// Such as "ENCRYPT" or "CEL".
  std::string type{};
  /// Such as "WRITE", "WRITEREAD" or "UPGRADE".
  std::string mode{};
};

/// A schema with what the registry has said about it. What it has not said is empty or 0.
struct RegisteredSchema {
  Schema schema{};
  std::int32_t id = 0;
  /// Only newer registries have GUIDs.
  std::optional<Uuid> guid{};
  std::string subject{};
  std::int32_t version = 0;
  /// Without those that are disabled.
  std::vector<Rule> rules{};
};

/// A schema with the text of all that it refers to, directly or not.
struct ResolvedSchema {
  struct Dependency {
    /// That of the `Reference`.
    std::string name{};
    std::string text{};
  };

  Schema schema{};
  /// Each comes after those that it refers to.
  std::vector<Dependency> dependencies{};
};

/// Which changes the registry allows from one version of a subject to the next.
enum class Compatibility : std::uint8_t {
  none,
  backward,
  backward_transitive,
  forward,
  forward_transitive,
  full,
  full_transitive,
};

struct CompatibilityVerdict {
  bool is_compatible = false;
  /// The registry's reasons, if it gives any.
  std::vector<std::string> messages{};
};

}  // namespace weir::schema_registry
