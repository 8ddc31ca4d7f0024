#include "schema_registry/src/client/messages.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>

#include <fmt/core.h>

#include <weir/streams/serde.hpp>

#include "schema_registry/src/errors.hpp"

namespace weir::schema_registry {
namespace {

constexpr std::array<std::string_view, 3> type_names{"AVRO", "PROTOBUF", "JSON"};
constexpr std::array<std::string_view, 7> level_names{
    "NONE", "BACKWARD", "BACKWARD_TRANSITIVE", "FORWARD", "FORWARD_TRANSITIVE", "FULL", "FULL_TRANSITIVE"};

/// Registries leave out a member or make it null, as they please.
const Json* member_of(const Json& object, const char* name) {
  const auto found = object.find(name);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

std::string text_in(const Json& object, const char* name) {
  const Json* member = member_of(object, name);
  return member != nullptr ? member->get<std::string>() : std::string();
}

template <class Enum>
Enum named_in(const auto& names, const Json& json, std::string_view what) {
  const auto name = json.get<std::string>();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw Exception(refusal(fmt::format("Weir does not know the {} {:.40}", what, name)));
  return static_cast<Enum>(found - names.begin());
}

std::vector<Rule> rules_in(const Json& rule_set) {
  std::vector<Rule> rules;
  for (const Json& group : rule_set) {
    if (!group.is_array()) continue;
    for (const Json& rule : group) {
      const Json* disabled = member_of(rule, "disabled");
      if (disabled != nullptr && disabled->get<bool>()) continue;
      rules.push_back({text_in(rule, "name"), text_in(rule, "type"), text_in(rule, "mode")});
    }
  }
  return rules;
}

}  // namespace

std::string_view to_string(SchemaType type) { return type_names.at(static_cast<std::size_t>(type)); }

std::string guid_text(const Uuid& guid) {
  std::string text;
  streams::Serde<Uuid>::serialize(guid, text);
  return text;
}

std::string describe(const SchemaId& id) {
  const Uuid* guid = std::get_if<Uuid>(&id);
  return guid != nullptr ? "the GUID " + guid_text(*guid) : fmt::format("the id {}", std::get<std::int32_t>(id));
}

std::string_view name_of(Compatibility level) { return level_names.at(static_cast<std::size_t>(level)); }

Compatibility compatibility_from(const Json& json) {
  return named_in<Compatibility>(level_names, json, "compatibility level");
}

std::int32_t int32_from(const Json& json) {
  using Limits = std::numeric_limits<std::int32_t>;
  if (!json.is_number_integer() || json.get<double>() < Limits::min() || json.get<double>() > Limits::max()) {
    throw std::out_of_range("not a 32-bit integer");
  }
  return json.get<std::int32_t>();
}

Json to_message(const Schema& schema) {
  Json message{{"schema", schema.text}};
  // Registries from before these two refuse them.
  if (schema.type != SchemaType::avro) message["schemaType"] = to_string(schema.type);
  for (const Reference& reference : schema.references) {
    message["references"].push_back(
        {{"name", reference.name}, {"subject", reference.subject}, {"version", reference.version}});
  }
  return message;
}

Json to_message(const RegisteredSchema& registered) {
  Json message = to_message(registered.schema);
  message["id"] = registered.id;
  if (registered.guid) message["guid"] = guid_text(*registered.guid);
  if (registered.version != 0) message.update({{"subject", registered.subject}, {"version", registered.version}});
  return message;
}

void read_message(const Json& message, RegisteredSchema& registered) {
  if (const Json* text = member_of(message, "schema")) registered.schema.text = text->get<std::string>();
  if (const Json* type = member_of(message, "schemaType")) {
    registered.schema.type = named_in<SchemaType>(type_names, *type, "schema type");
  }
  if (const Json* references = member_of(message, "references")) {
    registered.schema.references.clear();
    for (const Json& reference : *references) {
      registered.schema.references.push_back(
          {text_in(reference, "name"), text_in(reference, "subject"), int32_from(reference.at("version"))});
    }
  }
  if (const Json* id = member_of(message, "id")) registered.id = int32_from(*id);
  if (const Json* guid = member_of(message, "guid")) {
    if (!streams::Serde<Uuid>::deserialize(guid->get<std::string>(), registered.guid.emplace())) {
      throw std::invalid_argument("not a GUID");
    }
  }
  if (const Json* subject = member_of(message, "subject")) registered.subject = subject->get<std::string>();
  if (const Json* version = member_of(message, "version")) registered.version = int32_from(*version);
  if (const Json* rule_set = member_of(message, "ruleSet")) registered.rules = rules_in(*rule_set);
}

}  // namespace weir::schema_registry
