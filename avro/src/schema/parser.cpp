#include <algorithm>
#include <cmath>
#include <deque>
#include <initializer_list>
#include <limits>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "avro/src/codec/failure.hpp"
#include "avro/src/generic/json_reader.hpp"
#include "avro/src/schema/node.hpp"

namespace weir::avro::detail {
namespace {

/// Every type and error repeats its namespace, so a long one would multiply the size of the text.
constexpr std::size_t longest_name = 1024;
constexpr std::size_t most_name_bytes = 4 * Schema::longest_text;
/// A default may leave out fields that have defaults, so a short one can stand for a huge value.
constexpr std::size_t work_for_defaults = std::size_t{8} << 20;

struct Arena {
  std::deque<Node> nodes;
  std::vector<Schema> references;
};

bool is_identifier(std::string_view name) {
  const auto is_allowed = [](unsigned char letter) { return absl::ascii_isalnum(letter) || letter == '_'; };
  return !name.empty() && !absl::ascii_isdigit(static_cast<unsigned char>(name[0])) &&
         std::ranges::all_of(name, is_allowed);
}

std::optional<Type> primitive_named(std::string_view name) {
  for (int type = 0; type <= static_cast<int>(Type::string); ++type) {
    if (name == to_string(static_cast<Type>(type))) return static_cast<Type>(type);
  }
  return std::nullopt;
}

std::string qualify(std::string_view name, std::string_view name_space) {
  if (name.starts_with('.')) return std::string(name.substr(1));
  if (name_space.empty() || name.find('.') != std::string_view::npos) return std::string(name);
  return fmt::format("{}.{}", name_space, name);
}

std::optional<int> int_of(const Json* json) {
  int number = 0;
  if (!json || json->kind != Json::Kind::integer || !absl::SimpleAtoi(json->text, &number)) return std::nullopt;
  return number;
}

Attributes other_attributes(const Json& json, std::initializer_list<std::string_view> reserved) {
  Attributes others;
  for (const Json& member : json.items) {
    if (std::ranges::find(reserved, member.key) == reserved.end()) others.emplace_back(member.key, to_text(member));
  }
  return others;
}

bool take_decimal(const Json& json, Node& node) {
  const int precision = int_of(json.find("precision")).value_or(0);
  const int scale = json.find("scale") ? int_of(json.find("scale")).value_or(-1) : 0;
  if (precision < 1 || scale < 0 || scale > precision) return false;
  const bool fits = precision <= (8 * static_cast<double>(node.size) - 1) * std::log10(2.0);
  if (node.type != Type::bytes && (node.type != Type::fixed || !fits)) return false;
  node.precision = precision;
  node.scale = scale;
  return true;
}

void take_logical_type(const Json& json, Node& node) {
  const Json* name = json.find("logicalType");
  for (int index = 1; name && index <= static_cast<int>(LogicalType::duration); ++index) {
    const auto logical = static_cast<LogicalType>(index);
    if (name->text != to_string(logical)) continue;
    bool applies = node.type == Type::int64;
    if (logical == LogicalType::decimal) applies = take_decimal(json, node);
    if (logical == LogicalType::uuid) applies = node.type == Type::string || node.size == sizeof(Uuid);
    if (logical == LogicalType::duration) applies = node.size == sizeof(Duration);
    if (logical == LogicalType::date || logical == LogicalType::time_millis) applies = node.type == Type::int32;
    if (applies) node.logical = logical;
  }
}

/// Throws `Exception`. A name may be used before it is defined, so much is checked only by `finish`.
class Parser {
 public:
  explicit Parser(const ParseOptions& options) : strict_(options.strict) {
    arena_->references = options.references;
    for (const Schema& reference : options.references) {
      for (const Node* node : named_types(Access::node(reference))) {
        const auto [entry, is_new] = names_.try_emplace(node->full_name, Name{.node = node});
        if (!is_new && entry->second.node != node) repeats_.emplace_back(node, place_);
      }
    }
  }

  Schema parse_text(std::string_view source, std::string_view text) {
    place_ = {.source = source};
    ++texts_;
    name_bytes_ = 0;
    if (text.size() > Schema::longest_text) refuse(fmt::format("it is longer than {} bytes", Schema::longest_text));
    const Result<Json> json = parse_json(text, std::numeric_limits<std::size_t>::max());
    if (!json) refuse(json.error().cause());
    return Access::schema(arena_, parse_type(*json, {}));
  }

  void finish() {
    for (const auto& [node, place] : early_uses_) {
      place_ = place;
      if (names_.at(node->full_name).undefined) refuse(fmt::format("the type {} is not defined", node->full_name));
    }
    for (const auto& [node, place] : repeats_) {
      place_ = place;
      if (print_definition(*node) != print_definition(*names_.at(node->full_name).node)) {
        refuse(fmt::format("{} has two definitions that differ", node->full_name));
      }
    }
    mark_empty_records();
    encode_defaults();
  }

 private:
  struct Place {
    std::string_view source{};
    const Node* type = nullptr;
    const FieldNode* field = nullptr;
  };

  struct Name {
    const Node* node = nullptr;
    /// The same node, while it has only been used.
    Node* undefined = nullptr;
    int defined_in_text = 0;
  };

  [[noreturn]] void refuse(const std::string& problem) const {
    std::string where;
    if (!place_.source.empty()) where += fmt::format(" in {}", place_.source);
    if (place_.type) where += " at " + place_.type->full_name;
    if (place_.field) where += "." + place_.field->name;
    throw Exception(Error(ErrorCode::invalid_argument, fmt::format("invalid Avro schema{}: {}", where, problem)));
  }

  const Json& require(const Json& json, std::string_view key) const {
    const Json* member = json.find(key);
    if (!member) refuse(fmt::format(R"("{}" is missing)", key));
    return *member;
  }

  const std::vector<Json>& require_list(const Json& json, std::string_view key) const {
    const Json& member = require(json, key);
    if (member.kind != Json::Kind::array) refuse(fmt::format(R"("{}" must be an array)", key));
    return member.items;
  }

  const std::string& name_in(const Json& json, std::string_view what) const {
    if (json.kind != Json::Kind::string) refuse(fmt::format("{} must be a string", what));
    if (json.text.size() > longest_name) refuse(fmt::format("{} is longer than {} bytes", what, longest_name));
    return json.text;
  }

  void count_name(std::size_t bytes) {
    name_bytes_ += bytes;
    if (name_bytes_ > most_name_bytes) refuse(fmt::format("its full names take more than {} bytes", most_name_bytes));
  }

  void check_name(std::string_view name) const {
    if (strict_ ? is_identifier(name) : !name.empty()) return;
    refuse(fmt::format("{} is no valid name: one has letters, digits and _, and starts with no digit", quote(name)));
  }

  static std::optional<std::string> doc_of(const Json& json) {
    const Json* doc = json.find("doc");
    return doc && doc->kind == Json::Kind::string ? std::optional(doc->text) : std::nullopt;
  }

  std::vector<std::string> aliases_of(const Json& json, const Node* type) {
    std::vector<std::string> aliases;
    if (!json.find("aliases")) return aliases;
    NameSet seen;
    for (const Json& alias : require_list(json, "aliases")) {
      std::string name = name_in(alias, "an alias");
      if (type) name = qualify(name, type->name_space());
      count_name(name.size());
      if (seen.insert(name).second) aliases.push_back(std::move(name));
    }
    return aliases;
  }

  Node& add_node(Type type) {
    return arena_->nodes.emplace_back(
        Node{.type = type, .is_empty = type == Type::null, .full_name = std::string(to_string(type))});
  }

  const Node& parse_type(const Json& json, std::string_view name_space) {
    if (json.kind == Json::Kind::string) return use_name(name_in(json, "a type's name"), name_space);
    if (json.kind == Json::Kind::array) return parse_union(json, name_space);
    if (json.kind != Json::Kind::object) {
      refuse(json.kind == Json::Kind::null ? R"(the type null needs quotes: "null")"
                                           : "a type must be a string, an object or an array");
    }
    const std::string& kind = name_in(require(json, "type"), R"(the "type" of a type's object)");
    if (kind == "record" || kind == "error") return parse_named(json, Type::record, name_space);
    if (kind == "enum") return parse_named(json, Type::enumeration, name_space);
    if (kind == "fixed") return parse_named(json, Type::fixed, name_space);
    const std::optional<Type> type = kind == "array" ? Type::array : kind == "map" ? Type::map : primitive_named(kind);
    if (!type) return use_name(kind, name_space);
    Node& node = add_node(*type);
    if (type > Type::string) node.element = &parse_type(require(json, kind == "map" ? "values" : "items"), name_space);
    take_properties(json, node);
    return node;
  }

  static void take_properties(const Json& json, Node& node) {
    const std::string_view own = node.type == Type::enumeration ? "default" : "type";
    node.properties = other_attributes(
        json, {"type", "name", "namespace", "doc", "aliases", "fields", "items", "values", "size", "symbols", own});
    take_logical_type(json, node);
  }

  const Node& use_name(const std::string& name, std::string_view name_space) {
    if (const auto type = primitive_named(name)) return primitive(*type);
    const std::string full_name = qualify(name, name_space);
    for (const std::string& candidate : {full_name, name}) {
      if (const auto known = names_.find(candidate); known != names_.end()) return *known->second.node;
    }
    count_name(full_name.size() + sizeof(Node));
    Node& node = add_node(Type::record);
    node.full_name = full_name;
    names_[full_name] = {.node = &node, .undefined = &node};
    early_uses_.emplace_back(&node, place_);
    return node;
  }

  const Node& parse_union(const Json& json, std::string_view name_space) {
    Node& node = add_node(Type::union_of);
    for (const Json& item : json.items) {
      if (item.kind == Json::Kind::array) refuse("a union may not have a union as a branch");
      const Node& branch = parse_type(item, name_space);
      if (!node.positions.try_emplace(branch.full_name, node.branches.size()).second) {
        refuse(fmt::format("a union has {} twice", branch.full_name));
      }
      node.branches.push_back(&branch);
    }
    return node;
  }

  const Node& parse_named(const Json& json, Type type, std::string_view name_space) {
    if (const Json* own = json.find("namespace"); own && own->kind != Json::Kind::null) {
      name_space = name_in(*own, "a namespace");
    }
    const std::string full_name = qualify(name_in(require(json, "name"), "a name"), name_space);
    if (full_name.size() > longest_name) refuse(fmt::format("a full name is longer than {} bytes", longest_name));
    for (const std::string& part : std::vector<std::string>(absl::StrSplit(full_name, '.'))) check_name(part);
    if (primitive_named(full_name)) refuse(fmt::format("{} is a primitive type, and cannot be defined", full_name));

    count_name(full_name.size());
    Name& name = names_[full_name];
    if (std::exchange(name.defined_in_text, texts_) == texts_) refuse(fmt::format("{} is defined twice", full_name));
    Node* const awaited = std::exchange(name.undefined, nullptr);
    Node& node = awaited ? *awaited : add_node(type);
    if (!awaited) node.full_name = full_name;
    if (!name.node) name.node = &node;
    const Node& first = *name.node;
    if (&first != &node) repeats_.emplace_back(&node, place_);

    const Place outer = std::exchange(place_, {place_.source, &node});
    node.type = type;
    node.is_error = json.find("type")->text == "error";
    node.doc = doc_of(json);
    node.aliases = aliases_of(json, &node);
    if (type == Type::record) parse_fields(json, node);
    if (type == Type::enumeration) parse_symbols(json, node);
    if (type == Type::fixed) {
      const int size = int_of(&require(json, "size")).value_or(-1);
      if (size < 0) refuse(R"("size" must be an integer from 0 to 2147483647)");
      node.size = size;
      node.is_empty = size == 0;
    }
    take_properties(json, node);
    place_ = outer;
    return first;
  }

  void parse_symbols(const Json& json, Node& node) const {
    for (const Json& symbol : require_list(json, "symbols")) node.symbols.push_back(name_in(symbol, "a symbol"));
    for (const std::string& symbol : node.symbols) {
      check_name(symbol);
      if (!node.positions.try_emplace(symbol, node.positions.size()).second) {
        refuse(fmt::format("the symbol {} comes twice", symbol));
      }
    }
    const Json* fallback = json.find("default");
    if (!fallback || fallback->kind == Json::Kind::null) return;
    if (fallback->kind == Json::Kind::string) node.default_symbol = node.position_of(fallback->text);
    if (!node.default_symbol && strict_) refuse("the default is none of the symbols");
  }

  void parse_fields(const Json& json, Node& node) {
    records_.emplace_back(&node, place_.source);
    const std::vector<Json>& items = require_list(json, "fields");
    // So that the fields stay where they are.
    node.fields.reserve(items.size());
    for (const Json& item : items) {
      place_.field = nullptr;
      if (!item.find("name"))
        refuse(fmt::format(R"(field {} must be an object with a "name")", node.fields.size() + 1));
      FieldNode& field = node.fields.emplace_back(FieldNode{.name = name_in(*item.find("name"), "a field's name")});
      check_name(field.name);
      place_.field = &field;
      if (!node.positions.try_emplace(field.name, node.positions.size()).second) refuse("the field comes twice");
      field.type = &parse_type(require(item, "type"), node.name_space());
      field.doc = doc_of(item);
      field.aliases = aliases_of(item, nullptr);
      field.properties = other_attributes(item, {"name", "type", "doc", "default", "order", "aliases"});
      if (const Json* fallback = item.find("default")) field.default_json = *fallback;
      if (const Json* order = item.find("order")) {
        field.order = absl::AsciiStrToLower(order->text);
        if (field.order == "ascending") {
          field.order.clear();
        } else if (field.order != "descending" && field.order != "ignore") {
          refuse(R"("order" must be ascending, descending or ignore)");
        }
      }
    }
  }

  void mark_empty_records() {
    absl::flat_hash_map<const Node*, std::vector<Node*>> holders;
    absl::flat_hash_map<const Node*, std::size_t> in_doubt;
    std::vector<Node*> found;
    for (const auto& [record, source] : records_) {
      for (const FieldNode& field : record->fields) {
        if (field.type->is_empty) continue;
        holders[field.type].push_back(record);
        ++in_doubt[record];
      }
      if (!in_doubt.contains(record)) found.push_back(record);
    }
    while (!found.empty()) {
      Node* record = found.back();
      found.pop_back();
      record->is_empty = true;
      for (Node* holder : holders[record]) {
        if (--in_doubt[holder] == 0) found.push_back(holder);
      }
    }
  }

  void encode_defaults() {
    std::size_t work = work_for_defaults * texts_;
    for (const auto& [record, source] : records_) {
      for (FieldNode& field : record->fields) {
        if (!field.default_json) continue;
        place_ = {source, record, &field};
        try {
          field.default_bytes = encode_json(*field.type, *field.default_json, JsonDialect::default_value, work);
        } catch (const Failure& failure) {
          if (strict_) refuse(failure.explain("the default"));
        }
      }
    }
  }

  bool strict_;
  std::shared_ptr<Arena> arena_ = std::make_shared<Arena>();
  absl::flat_hash_map<std::string, Name> names_;
  Place place_;
  int texts_ = 0;
  std::size_t name_bytes_ = 0;
  std::vector<std::pair<const Node*, Place>> early_uses_;
  /// Definitions of names that another text has defined.
  std::vector<std::pair<const Node*, Place>> repeats_;
  std::vector<std::pair<Node*, std::string_view>> records_;
};

}  // namespace
}  // namespace weir::avro::detail

namespace weir::avro {

Result<Schema> Schema::parse(std::string_view text) { return parse(text, {}); }

Result<Schema> Schema::parse(std::string_view text, const ParseOptions& options) try {
  detail::Parser parser(options);
  Schema schema = parser.parse_text({}, text);
  parser.finish();
  return schema;
} catch (const Exception& exception) {
  return exception.error();
}

Result<std::vector<Schema>> Schema::parse_all(std::span<const SchemaSource> sources, const ParseOptions& options) try {
  detail::Parser parser(options);
  std::vector<Schema> schemas;
  for (const SchemaSource& source : sources) schemas.push_back(parser.parse_text(source.name, source.text));
  parser.finish();
  return schemas;
} catch (const Exception& exception) {
  return exception.error();
}

}  // namespace weir::avro
