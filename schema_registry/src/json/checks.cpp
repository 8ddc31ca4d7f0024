#include "schema_registry/src/json/checks.hpp"

#include <map>
#include <utility>

#include <fmt/core.h>

#include "schema_registry/src/errors.hpp"
#include "schema_registry/src/json/documents.hpp"

namespace weir::schema_registry {
namespace {

using nlohmann::json;

constexpr std::size_t max_patterns = 1000;

/// RE2 spells ECMAScript's \uXXXX as \x{XXXX}.
std::string in_re2_syntax(std::string_view pattern) {
  std::string result;
  while (!pattern.empty()) {
    const std::size_t size = pattern.starts_with("\\u") && pattern.size() >= 6 ? 6 : pattern[0] == '\\' ? 2 : 1;
    result += size == 6 ? fmt::format("\\x{{{}}}", pattern.substr(2, 4)) : std::string(pattern.substr(0, size));
    pattern.remove_prefix(std::min(size, pattern.size()));
  }
  return result;
}

class Rewriter {
 public:
  explicit Rewriter(const ResolvedSchema& schema) : documents_(schema) {}

  RewrittenSchema run() {
    part_for(documents_.start());
    // Not by recursion, since a chain of references may be long.
    while (result_.parts.size() < places_.size()) {
      const SchemaPlace place = places_[result_.parts.size()];
      json part = rewrite(*place.node, place.root, 1);
      result_.parts.push_back(std::move(part));
    }
    return std::move(result_);
  }

 private:
  /// One schema while it is being rewritten.
  struct Node {
    const json& source;
    const json* root;
    json target = json::object();
    OwnCheck check{};

    const json* find(const char* keyword) const {
      const auto found = source.find(keyword);
      return found == source.end() ? nullptr : &*found;
    }
  };

  std::size_t part_for(const SchemaPlace& place) {
    const auto [part, is_new] = parts_.emplace(place.node, places_.size());
    if (is_new) places_.push_back(place);
    return part->second;
  }

  std::shared_ptr<const RE2> pattern_for(const std::string& text) {
    std::shared_ptr<const RE2>& pattern = patterns_[text];
    if (patterns_.size() > max_patterns)
      throw Exception(refusal(fmt::format("it has more than {} patterns", max_patterns)));
    if (!pattern) pattern = std::make_shared<RE2>(in_re2_syntax(text), RE2::Quiet);
    if (pattern->ok()) return pattern;
    throw Exception(refusal(fmt::format("RE2 cannot match the pattern {:.300}: {:.300}", text, pattern->error())));
  }

  /// Drafts before 2019 ignore what stands beside a `$ref`. A schema that names no draft is of draft 7.
  bool ignores_siblings(const json& root) const {
    const json& named = root.contains("$schema") ? root : *documents_.start().root;
    return !named.contains("$schema") || named["$schema"].get<std::string>().find("/draft/20") == std::string::npos;
  }

  json rewrite(const json& source, const json* root, std::size_t depth) {
    if (source.is_boolean()) return source.get<bool>() ? json::object() : json{{"not", json::object()}};
    if (!source.is_object())
      throw Exception(refusal(fmt::format("it has a {} in place of a schema", source.type_name())));
    Node node{source, SchemaDocuments::is_root(source) ? &source : root};
    node.check.depth = depth;
    const json* reference = node.find("$ref");
    if (reference != nullptr) {
      node.check.referred_part = part_for(documents_.follow(reference->get<std::string>(), node.root));
    }
    if (reference == nullptr || !ignores_siblings(*node.root)) {
      refuse_unchecked(node);
      rewrite_scalars(node);
      rewrite_items(node);
      rewrite_properties(node);
      rewrite_combinations(node);
    }
    const OwnCheck& check = node.check;
    if (check.referred_part || check.pattern || check.wants_whole_number || check.wants_unique_items ||
        !check.pattern_properties.empty()) {
      node.target[check_keyword] = result_.checks.size();
      result_.checks.push_back(std::move(node.check));
    }
    return std::move(node.target);
  }

  json inner(const Node& node, const json& schema) { return rewrite(schema, node.root, node.check.depth + 1); }

  json each_inner(const Node& node, const json& schemas) {
    json rewritten = json::array();
    for (const json& schema : schemas.get_ref<const json::array_t&>()) rewritten.push_back(inner(node, schema));
    return rewritten;
  }

  static void refuse_unchecked(const Node& node) {
    for (const char* keyword :
         {"unevaluatedProperties", "unevaluatedItems", "$dynamicRef", "$recursiveRef", "minContains", "maxContains"}) {
      if (node.find(keyword) != nullptr)
        throw Exception(refusal(fmt::format("Weir cannot check the keyword {}", keyword)));
    }
  }

  void rewrite_scalars(Node& node) {
    for (const char* keyword : {"const", "enum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems",
                                "minProperties", "maxProperties", "required", "minimum", "maximum"}) {
      if (const json* value = node.find(keyword)) node.target[keyword] = *value;
    }
    for (const auto& [exclusive, bound] : {std::pair("exclusiveMinimum", "minimum"), {"exclusiveMaximum", "maximum"}}) {
      // In draft 4 it is a flag on the bound.
      const json* value = node.find(exclusive);
      if (value != nullptr && *value != false) node.target[exclusive] = *value == true ? node.source.at(bound) : *value;
    }
    if (const json* pattern = node.find("pattern")) node.check.pattern = pattern_for(pattern->get<std::string>());
    if (const json* type = node.find("type")) {
      // To valijson, 1.0 is no integer.
      json& names = node.target["type"] = type->is_array() ? *type : json::array({*type});
      const auto integer = std::find(names.begin(), names.end(), "integer");
      if (integer == names.end() || std::find(names.begin(), names.end(), "number") != names.end()) return;
      *integer = "number";
      node.check.wants_whole_number = true;
    }
  }

  void rewrite_items(Node& node) {
    if (const json* unique = node.find("uniqueItems")) node.check.wants_unique_items = unique->get<bool>();
    const json* tuple = node.find("prefixItems");
    const json* rest = node.find("items");
    if (tuple == nullptr && rest != nullptr && rest->is_array())
      tuple = std::exchange(rest, node.find("additionalItems"));
    if (tuple != nullptr) node.target["items"] = each_inner(node, *tuple);
    if (rest != nullptr) node.target[tuple != nullptr ? "additionalItems" : "items"] = inner(node, *rest);
  }

  void rewrite_properties(Node& node) {
    if (const json* properties = node.find("properties")) {
      for (const auto& [name, schema] : properties->get_ref<const json::object_t&>()) {
        node.target["properties"][name] = inner(node, schema);
        node.check.named_properties.push_back(name);
      }
    }
    if (const json* patterns = node.find("patternProperties")) {
      for (const auto& [pattern, schema] : patterns->get_ref<const json::object_t&>()) {
        node.check.pattern_properties.push_back({pattern_for(pattern), part_for({node.root, &schema})});
      }
    }
    const json* additional = node.find("additionalProperties");
    if (additional == nullptr) return;
    if (!node.check.pattern_properties.empty()) {
      node.check.additional_part = part_for({node.root, additional});
    } else {
      node.target["additionalProperties"] = additional->is_boolean() ? *additional : inner(node, *additional);
    }
  }

  void rewrite_combinations(Node& node) {
    for (const char* keyword : {"not", "if", "then", "else", "contains", "propertyNames"}) {
      if (const json* schema = node.find(keyword)) node.target[keyword] = inner(node, *schema);
    }
    for (const char* keyword : {"allOf", "anyOf", "oneOf"}) {
      if (const json* schemas = node.find(keyword)) node.target[keyword] = each_inner(node, *schemas);
    }
    for (const char* keyword : {"dependencies", "dependentRequired", "dependentSchemas"}) {
      const json* dependencies = node.find(keyword);
      if (dependencies == nullptr) continue;
      json rewritten = json::object();
      for (const auto& [name, demand] : dependencies->get_ref<const json::object_t&>()) {
        rewritten[name] = demand.is_array() ? demand : inner(node, demand);
      }
      node.target["allOf"].push_back({{"dependencies", std::move(rewritten)}});
    }
  }

  SchemaDocuments documents_;
  std::vector<SchemaPlace> places_;
  std::map<const json*, std::size_t> parts_;
  std::map<std::string, std::shared_ptr<const RE2>> patterns_;
  RewrittenSchema result_;
};

}  // namespace

RewrittenSchema rewrite_for_valijson(const ResolvedSchema& schema) { return Rewriter(schema).run(); }

}  // namespace weir::schema_registry
