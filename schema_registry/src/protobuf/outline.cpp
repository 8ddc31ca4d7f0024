#include "schema_registry/src/protobuf/outline.hpp"

#include <algorithm>

#include <absl/strings/escaping.h>
#include <fmt/core.h>

namespace weir::schema_registry {
namespace {

const ProtoOutline* child_named(const ProtoOutline& parent, std::string_view name) {
  const auto found = std::ranges::find(parent.messages, name, &ProtoOutline::name);
  return found == parent.messages.end() ? nullptr : &*found;
}

/// The same for types that Protobuf's rules of evolution let a field change between.
std::string_view family_of(std::string_view type) {
  if (type == "int32" || type == "uint32" || type == "uint64" || type == "bool") return "int64";
  if (type == "sint32") return "sint64";
  if (type == "sfixed32" || type == "sfixed64") return type.substr(1);
  return type == "string" ? "bytes" : type;
}

}  // namespace

Result<ProtoOutline> outline_of(std::string_view schema) {
  // Any .proto file that declares something has a character that Base64 lacks.
  std::string bytes;
  if (absl::Base64Unescape({schema.data(), schema.size()}, &bytes)) return outline_of_descriptor(bytes);
  return outline_of_text(schema);
}

std::optional<std::string> message_at(const ProtoOutline& file, std::span<const std::int32_t> indexes,
                                      Numbering numbering) {
  std::string name = file.name;
  const ProtoOutline* parent = &file;
  for (std::int32_t index : indexes) {
    const auto found = std::ranges::find_if(parent->messages, [&](const ProtoOutline& message) {
      return (numbering == Numbering::of_descriptors || !message.is_implied) && index-- == 0;
    });
    if (found == parent->messages.end()) return std::nullopt;
    parent = &*found;
    name += (name.empty() ? "" : ".") + parent->name;
  }
  return name;
}

std::vector<std::int32_t> indexes_of(const ProtoOutline& file, std::string_view full_name) {
  const std::string package = file.name.empty() ? "" : file.name + ".";
  if (!full_name.starts_with(package)) return {};
  std::vector<std::int32_t> indexes;
  const ProtoOutline* parent = &file;
  for (std::string_view rest = full_name.substr(package.size()); !rest.empty();) {
    const std::string_view name = rest.substr(0, rest.find('.'));
    rest.remove_prefix(std::min(name.size() + 1, rest.size()));
    const ProtoOutline* child = child_named(*parent, name);
    if (child == nullptr) return {};
    indexes.push_back(static_cast<std::int32_t>(
        std::ranges::count(parent->messages.data(), child, false, &ProtoOutline::is_implied)));
    parent = child;
  }
  return indexes;
}

std::optional<std::string> find_conflict(const ProtoOutline& own, const ProtoOutline& other) {
  for (const auto& [number, field] : own.fields) {
    const auto twin = other.fields.find(number);
    if (twin == other.fields.end() || family_of(twin->second.type) == family_of(field.type)) continue;
    return fmt::format("field {} of {} is \"{} {}\" in the program, but \"{:.100} {:.100}\" in the registry", number,
                       own.name, field.type, field.name, twin->second.type, twin->second.name);
  }
  for (const ProtoOutline& message : own.messages) {
    const ProtoOutline* twin = child_named(other, message.name);
    if (auto conflict = twin != nullptr ? find_conflict(message, *twin) : std::nullopt) return conflict;
  }
  return std::nullopt;
}

}  // namespace weir::schema_registry
