#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <weir/avro/schema.hpp>
#include <weir/avro/value.hpp>

#include "avro/src/schema/json_tree.hpp"

namespace weir::avro::detail {

/// Keys, with their values as JSON text.
using Attributes = std::vector<std::pair<std::string, std::string>>;

struct FieldNode {
  std::string name{};
  const Node* type = nullptr;
  std::optional<std::string> doc{};
  std::vector<std::string> aliases{};
  /// Empty if it is ascending.
  std::string order{};
  Attributes properties{};
  std::optional<Json> default_json{};
  /// Absent also if `default_json` does not fit the type.
  std::optional<std::string> default_bytes{};
};

/// One type of a schema. Nodes may form cycles, so all those of a parse live and die together.
struct Node {
  Type type = Type::null;
  LogicalType logical = LogicalType::none;
  /// Whether its values take no bytes.
  bool is_empty = false;
  /// A record that calls itself an error, as in a protocol.
  bool is_error = false;
  int precision = 0;
  int scale = 0;
  std::size_t size = 0;
  std::string full_name{};
  std::optional<std::string> doc{};
  std::vector<std::string> aliases{};
  Attributes properties{};
  std::vector<FieldNode> fields{};
  std::vector<std::string> symbols{};
  std::optional<std::size_t> default_symbol{};
  const Node* element = nullptr;
  std::vector<const Node*> branches{};
  /// Of its fields, symbols or branches, by name. The keys are views of those names.
  absl::flat_hash_map<std::string_view, std::size_t> positions{};

  bool is_named() const { return type == Type::record || type == Type::enumeration || type == Type::fixed; }
  bool is_integer() const { return type == Type::int32 || type == Type::int64; }
  bool is_real() const { return type == Type::float32 || type == Type::float64; }
  std::string_view name() const { return std::string_view(full_name).substr(full_name.rfind('.') + 1); }
  std::string_view name_space() const {
    const std::size_t dot = full_name.rfind('.');
    return std::string_view(full_name).substr(0, dot == std::string::npos ? 0 : dot);
  }
  std::optional<std::size_t> position_of(std::string_view key) const {
    const auto found = positions.find(key);
    return found == positions.end() ? std::nullopt : std::optional(found->second);
  }
};

/// Requires a type up to `string`.
const Node& primitive(Type type);

/// For errors: "long (timestamp-millis)", or "record com.acme.Order".
std::string describe(const Node& node);

std::vector<const Node*> named_types(const Node& root);

using NameSet = absl::flat_hash_set<std::string>;

/// Writes the types in `known` by name, and adds those that it defines. `name_space` is the enclosing one.
std::string print_schema(const Node& root, NameSet& known, std::string_view name_space = {});
/// Writes all other named types by name.
std::string print_definition(const Node& node);

/// The library's way into the public classes.
struct Access {
  static const Node& node(const Schema& schema) { return schema.node_ ? *schema.node_ : primitive(Type::null); }

  template <class Owner>
  static Schema schema(const std::shared_ptr<Owner>& owner, const Node& node) {
    Schema made;
    made.node_ = {owner, &node};
    return made;
  }
  static Schema part(const Schema& whole, const Node& node) { return schema(whole.node_, node); }

  static auto& data(auto& value) { return value.data_; }
  static void set_schema(Value& value, const Schema& whole, const Node& node) {
    // A reused value mostly has it already, and counting a reference that threads share is slow.
    if (value.schema_.node_.get() != &node) value.schema_ = part(whole, node);
  }
};

}  // namespace weir::avro::detail
