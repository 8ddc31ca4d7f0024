#include "schema_registry/src/json/derived_schema.hpp"

#include <map>
#include <string_view>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "logins/src/http/http.hpp"

namespace weir::schema_registry {
namespace {

using weir::detail::JsonKind;
using weir::detail::JsonMember;
using weir::detail::JsonType;

class SchemaDeriver {
 public:
  /// The members of the schema's object, without its braces. `place` is the JSON pointer to it.
  std::string keywords_of(const JsonType& type, void* value, const std::string& place) {
    switch (type.kind) {
      case JsonKind::boolean:
        return R"("type":"boolean")";
      case JsonKind::integer:
        return R"("type":"integer")";
      case JsonKind::real:
        return R"("type":"number")";
      case JsonKind::string:
        return R"("type":"string")";
      case JsonKind::bits:
        return R"("type":"array","items":{"type":"boolean"})";
      case JsonKind::array:
        return fmt::format(R"("type":"array","items":{{{}}})", of_element(type, value, place + "/items"));
      case JsonKind::map:
        return fmt::format(R"("type":"object","additionalProperties":{{{}}})",
                           of_element(type, value, place + "/additionalProperties"));
      case JsonKind::optional: {
        const std::string element = of_element(type, value, place + "/oneOf/0");
        return element.empty() ? element : fmt::format(R"("oneOf":[{{{}}},{{"type":"null"}}])", element);
      }
      case JsonKind::object:
        return of_object(type, value, place);
      // Its own conversions may write anything.
      case JsonKind::converted:
        break;
    }
    return {};
  }

 private:
  std::string of_element(const JsonType& container, void* value, const std::string& place) {
    return keywords_of(container.element(), container.add(value, ""), place);
  }

  std::string of_object(const JsonType& type, void* value, const std::string& place) {
    const auto [first, is_new] = places_.emplace(&type, place);
    if (!is_new) return fmt::format(R"("$ref":"{}")", first->second);
    const weir::detail::JsonObject& object = type.object(value);
    std::string properties;
    std::string required;
    for (const JsonMember& member : object.members) {
      const std::string keywords =
          keywords_of(*member.type, member.in(value), place + "/properties/" + http::escape(member.name));
      properties += fmt::format(R"({}"{}":{{{}}})", properties.empty() ? "" : ",", member.name, keywords);
      if ((object.required & member.bit) != 0)
        required += fmt::format(R"({}"{}")", required.empty() ? "" : ",", member.name);
    }
    // Closed, as Java's are: only then does a registry let a later version add an optional member.
    return fmt::format(R"("type":"object","additionalProperties":false,"properties":{{{}}}{})", properties,
                       required.empty() ? "" : fmt::format(R"(,"required":[{}])", required));
  }

  /// Where each struct is spelled out. It may contain itself.
  std::map<const JsonType*, std::string> places_;
};

}  // namespace

std::string derive_json_schema(const JsonType& type, void* scratch, const std::string& title) {
  std::string text = R"({"$schema":"http://json-schema.org/draft-07/schema#")";
  if (!title.empty()) {
    text += R"(,"title":)" + nlohmann::json(title).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
  const std::string keywords = SchemaDeriver().keywords_of(type, scratch, "#");
  return text + (keywords.empty() ? "" : ",") + keywords + "}";
}

}  // namespace weir::schema_registry
