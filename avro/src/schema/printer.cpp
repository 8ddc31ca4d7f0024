// Writes a schema byte for byte as Java does, since a registry may look a subject up by the text.

#include <iterator>

#include <fmt/core.h>

#include "avro/src/schema/node.hpp"

namespace weir::avro::detail {
namespace {

/// Text, and then a type if there is one.
struct Piece {
  std::string text{};
  const Node* type = nullptr;
  std::string_view name_space{};
};

bool is_type_keyword(std::string_view name) {
  for (int type = 0; type <= static_cast<int>(Type::fixed); ++type) {
    if (name == to_string(static_cast<Type>(type))) return true;
  }
  return false;
}

std::string_view relative_name(std::string_view full_name, std::string_view name_space) {
  const std::size_t dot = full_name.rfind('.');
  const bool is_inside = dot != std::string_view::npos && full_name.substr(0, dot) == name_space;
  return is_inside && !is_type_keyword(full_name.substr(dot + 1)) ? full_name.substr(dot + 1) : full_name;
}

std::string list_of(const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ",") + quote(name);
  return "[" + text + "]";
}

std::string text_of(const Attributes& properties) {
  std::string text;
  for (const auto& [key, value] : properties) text += fmt::format(",{}:{}", quote(key), value);
  return text;
}

std::string after_field_type(const FieldNode& field) {
  std::string text;
  if (field.doc) text += R"(,"doc":)" + quote(*field.doc);
  if (field.default_json) text += R"(,"default":)" + to_text(*field.default_json);
  if (!field.order.empty()) text += R"(,"order":)" + quote(field.order);
  if (!field.aliases.empty()) text += R"(,"aliases":)" + list_of(field.aliases);
  return text + text_of(field.properties) + "}";
}

std::string end_of_type(const Node& node) {
  std::vector<std::string> aliases;
  for (const std::string& alias : node.aliases) {
    const bool needs_dot = alias.find('.') == std::string::npos && !node.name_space().empty();
    aliases.push_back(needs_dot ? "." + alias : std::string(relative_name(alias, node.name_space())));
  }
  return text_of(node.properties) + (aliases.empty() ? "" : R"(,"aliases":)" + list_of(aliases)) + "}";
}

std::vector<Piece> pieces_of(const Node& node, std::string_view name_space) {
  std::vector<Piece> pieces;
  if (node.type == Type::union_of) {
    pieces.push_back({"["});
    for (const Node* branch : node.branches) pieces.push_back({pieces.size() == 1 ? "" : ",", branch, name_space});
    pieces.push_back({"]"});
    return pieces;
  }
  if (node.type <= Type::string && node.properties.empty()) return {{quote(node.full_name)}};

  std::string head = R"({"type":)" + quote(node.is_error ? "error" : to_string(node.type));
  if (node.is_named()) {
    head += R"(,"name":)" + quote(node.name());
    if (node.name_space() != name_space) head += R"(,"namespace":)" + quote(node.name_space());
    if (node.doc) head += R"(,"doc":)" + quote(*node.doc);
  }
  if (node.type == Type::fixed) head += fmt::format(R"(,"size":{})", node.size);
  if (node.type == Type::enumeration) head += R"(,"symbols":)" + list_of(node.symbols);
  if (node.default_symbol) head += R"(,"default":)" + quote(node.symbols[*node.default_symbol]);
  if (node.element) head += node.type == Type::array ? R"(,"items":)" : R"(,"values":)";
  pieces.push_back({head, node.element, name_space});
  if (node.type == Type::record) {
    pieces.push_back({R"(,"fields":[)"});
    for (const FieldNode& field : node.fields) {
      const char* comma = &field == node.fields.data() ? "" : ",";
      pieces.push_back(
          {fmt::format(R"({}{{"name":{},"type":)", comma, quote(field.name)), field.type, node.name_space()});
      pieces.push_back({after_field_type(field)});
    }
    pieces.push_back({"]"});
  }
  pieces.push_back({end_of_type(node)});
  return pieces;
}

/// It does not recurse, since a chain of named types can be as long as the text allows.
template <class Defines>
std::string print_pieces(const Node& root, std::string_view name_space, Defines defines) {
  std::string out;
  std::vector<Piece> pending{{"", &root, name_space}};
  while (!pending.empty()) {
    const Piece piece = std::move(pending.back());
    pending.pop_back();
    out += piece.text;
    if (!piece.type) continue;
    if (piece.type->is_named() && !defines(*piece.type)) {
      append_quoted(out, relative_name(piece.type->full_name, piece.name_space));
    } else {
      std::vector<Piece> parts = pieces_of(*piece.type, piece.name_space);
      std::move(parts.rbegin(), parts.rend(), std::back_inserter(pending));
    }
  }
  return out;
}

}  // namespace

std::string print_schema(const Node& root, NameSet& known, std::string_view name_space) {
  return print_pieces(root, name_space, [&](const Node& node) { return known.insert(node.full_name).second; });
}

std::string print_definition(const Node& node) {
  return print_pieces(node, {}, [is_first = true](const Node&) mutable { return std::exchange(is_first, false); });
}

}  // namespace weir::avro::detail
