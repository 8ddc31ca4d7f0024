#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <weir/avro/schema.hpp>

#include "avro/src/schema/node.hpp"

namespace weir::avro {

using detail::Access;

std::string_view to_string(Type type) {
  constexpr std::array names{"null",   "boolean", "int",  "long",  "float", "double", "bytes",
                             "string", "record",  "enum", "array", "map",   "union",  "fixed"};
  return names.at(static_cast<std::size_t>(type));
}

std::string_view to_string(LogicalType type) {
  constexpr std::array names{"",
                             "decimal",
                             "uuid",
                             "date",
                             "time-millis",
                             "time-micros",
                             "timestamp-millis",
                             "timestamp-micros",
                             "timestamp-nanos",
                             "local-timestamp-millis",
                             "local-timestamp-micros",
                             "local-timestamp-nanos",
                             "duration"};
  return names.at(static_cast<std::size_t>(type));
}

namespace detail {

const Node& primitive(Type type) {
  // Never destroyed, since threads may outlive `main`.
  static const auto* const nodes = [] {
    auto* made = new std::array<Node, static_cast<std::size_t>(Type::string) + 1>();
    for (std::size_t index = 0; index < made->size(); ++index) {
      const auto each = static_cast<Type>(index);
      (*made)[index] = {.type = each, .is_empty = each == Type::null, .full_name = std::string(to_string(each))};
    }
    return made;
  }();
  return nodes->at(static_cast<std::size_t>(type));
}

std::string describe(const Node& node) {
  std::string text(to_string(node.type));
  if (node.is_named()) text += " " + node.full_name;
  if (node.type == Type::fixed) text += fmt::format(" of {} bytes", node.size);
  if (node.logical == LogicalType::decimal) {
    text += fmt::format(" (decimal of precision {} and scale {})", node.precision, node.scale);
  } else if (node.logical != LogicalType::none) {
    text += fmt::format(" ({})", to_string(node.logical));
  }
  if (node.type != Type::union_of) return text;
  constexpr std::size_t most_shown = 8;
  text += " [";
  for (std::size_t index = 0; index < std::min(node.branches.size(), most_shown); ++index) {
    text += (index == 0 ? "" : ", ") + node.branches[index]->full_name;
  }
  return text + (node.branches.size() > most_shown ? ", ...]" : "]");
}

std::vector<const Node*> named_types(const Node& root) {
  std::vector<const Node*> named;
  absl::flat_hash_set<std::string_view> seen;
  std::vector<const Node*> pending{&root};
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (node.is_named()) {
      if (!seen.insert(node.full_name).second) continue;
      named.push_back(&node);
    }
    if (node.element) pending.push_back(node.element);
    pending.insert(pending.end(), node.branches.rbegin(), node.branches.rend());
    for (std::size_t index = node.fields.size(); index-- > 0;) pending.push_back(node.fields[index].type);
  }
  return named;
}

}  // namespace detail

namespace {

std::string_view view_of(const std::optional<std::string>& text) { return text ? *text : std::string_view(); }

Field public_field(const Schema& record, const detail::FieldNode& field) {
  return {field.name, Access::part(record, *field.type), view_of(field.doc), field.aliases, field.default_bytes};
}

std::vector<Schema> parts_of(const Schema& whole, const std::vector<const detail::Node*>& nodes) {
  std::vector<Schema> parts;
  parts.reserve(nodes.size());
  for (const detail::Node* node : nodes) parts.push_back(Access::part(whole, *node));
  return parts;
}

}  // namespace

Type Schema::type() const { return Access::node(*this).type; }
LogicalType Schema::logical_type() const { return Access::node(*this).logical; }
std::string_view Schema::full_name() const { return Access::node(*this).full_name; }
std::string_view Schema::name() const { return Access::node(*this).name(); }
std::string_view Schema::name_space() const { return Access::node(*this).name_space(); }
std::string_view Schema::doc() const { return view_of(Access::node(*this).doc); }
std::span<const std::string> Schema::aliases() const { return Access::node(*this).aliases; }
std::span<const std::string> Schema::symbols() const { return Access::node(*this).symbols; }
std::vector<Schema> Schema::branches() const { return parts_of(*this, Access::node(*this).branches); }
std::size_t Schema::fixed_size() const { return Access::node(*this).size; }
int Schema::precision() const { return Access::node(*this).precision; }
int Schema::scale() const { return Access::node(*this).scale; }
std::vector<Schema> Schema::named_types() const { return parts_of(*this, detail::named_types(Access::node(*this))); }
const void* Schema::identity() const { return &Access::node(*this); }

std::optional<std::string_view> Schema::property(std::string_view key) const {
  for (const auto& [each, value] : Access::node(*this).properties) {
    if (each == key) return value;
  }
  return std::nullopt;
}

std::vector<Field> Schema::fields() const {
  std::vector<Field> all;
  for (const detail::FieldNode& each : Access::node(*this).fields) all.push_back(public_field(*this, each));
  return all;
}

std::optional<Field> Schema::field(std::string_view field_name) const {
  const detail::Node& node = Access::node(*this);
  const auto position = node.position_of(field_name);
  if (node.type != Type::record || !position) return std::nullopt;
  return public_field(*this, node.fields[*position]);
}

std::optional<std::string_view> Schema::default_symbol() const {
  const detail::Node& node = Access::node(*this);
  if (!node.default_symbol) return std::nullopt;
  return node.symbols[*node.default_symbol];
}

Schema Schema::element() const {
  const detail::Node* inner = Access::node(*this).element;
  return inner ? Access::part(*this, *inner) : Schema();
}

std::string Schema::to_json(std::span<const Schema> references) const {
  detail::NameSet known;
  for (const Schema& reference : references) {
    for (const detail::Node* named : detail::named_types(Access::node(reference))) known.insert(named->full_name);
  }
  return detail::print_schema(Access::node(*this), known);
}

}  // namespace weir::avro
