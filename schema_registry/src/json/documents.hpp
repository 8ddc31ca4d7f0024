#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include <weir/schema_registry/schema.hpp>

namespace weir::schema_registry {

inline constexpr std::string_view not_shallow_json =
    "is not JSON, or is nested more than 128 deep or under more than 4 KiB of names";

/// Empty if the text is `not_shallow_json`.
std::optional<nlohmann::json> parse_shallow(std::string_view text);

/// A part of a JSON schema.
struct SchemaPlace {
  /// What "#" means there.
  const nlohmann::json* root = nullptr;
  const nlohmann::json* node = nullptr;
};

/// A JSON schema and its dependencies, which are all that a `$ref` can reach. It throws an `Exception` with
/// `service_refused`.
class SchemaDocuments {
 public:
  explicit SchemaDocuments(const ResolvedSchema& schema);

  SchemaPlace start() const { return {&documents_.front(), &documents_.front()}; }
  SchemaPlace follow(const std::string& reference, const nlohmann::json* root) const;

  /// Whether a schema has an `$id` of its own, and so is what "#" means inside it.
  static bool is_root(const nlohmann::json& node);

 private:
  void add(const std::string& name, std::string_view text);
  void index(const nlohmann::json& node, const nlohmann::json* root);
  const nlohmann::json* root_named(const std::string& name) const;

  std::deque<nlohmann::json> documents_;
  /// By the names of references, and by `$id`.
  std::map<std::string, const nlohmann::json*> roots_;
  std::map<std::pair<const nlohmann::json*, std::string>, const nlohmann::json*> anchors_;
};

}  // namespace weir::schema_registry
