#include "schema_registry/src/json/documents.hpp"

#include <cstdint>
#include <limits>

#include <fmt/core.h>

#include "schema_registry/src/client/text.hpp"
#include "schema_registry/src/errors.hpp"

namespace weir::schema_registry {
namespace {

using nlohmann::json;

constexpr int max_json_depth = 128;
// valijson copies the path for each value that it visits.
constexpr std::size_t max_path_bytes = 4096;

bool limit_depth_and_widen(json& value, int depth, std::size_t path_bytes) {
  // valijson would take it for a negative number.
  if (value.is_number_unsigned() && value.get<std::uint64_t>() > std::numeric_limits<std::int64_t>::max()) {
    value = value.get<double>();
  }
  if (!value.is_structured()) return true;
  if (depth == max_json_depth || path_bytes > max_path_bytes) return false;
  for (auto element = value.begin(); element != value.end(); ++element) {
    const std::size_t name_size = value.is_object() ? element.key().size() : 0;
    if (!limit_depth_and_widen(*element, depth + 1, path_bytes + name_size)) return false;
  }
  return true;
}

/// Draft 4 spells it without the dollar.
std::string id_of(const json& node) {
  for (const char* keyword : {"$id", "id"}) {
    if (const auto id = node.find(keyword); id != node.end() && id->is_string()) return id->get<std::string>();
  }
  return {};
}

std::string_view file_name_of(std::string_view uri) { return uri.substr(uri.rfind('/') + 1); }

}  // namespace

std::optional<json> parse_shallow(std::string_view text) {
  json value = json::parse(text, nullptr, false);
  if (value.is_discarded() || !limit_depth_and_widen(value, 0, 0)) return std::nullopt;
  return std::make_optional(std::move(value));
}

SchemaDocuments::SchemaDocuments(const ResolvedSchema& schema) {
  add("", schema.schema.text);
  for (const auto& [name, text] : schema.dependencies) add(name, text);
}

bool SchemaDocuments::is_root(const json& node) {
  // In drafts before 2019, tools put an `$id` on every property without meaning that.
  const auto id = node.find("$id");
  return id != node.end() && id->is_string() && id->get_ref<const std::string&>().find(':') != std::string::npos &&
         id->get_ref<const std::string&>().find('#') == std::string::npos;
}

void SchemaDocuments::add(const std::string& name, std::string_view text) {
  std::optional<json> parsed = parse_shallow(text);
  if (!parsed) {
    throw Exception(refusal(fmt::format("{:.300} {}", name.empty() ? "it" : name, not_shallow_json)));
  }
  const json& document = documents_.emplace_back(std::move(*parsed));
  if (!name.empty()) {
    const auto [known, is_new] = roots_.emplace(name, &document);
    if (!is_new && *known->second != document) {
      throw Exception(refusal(fmt::format("two different schemas are referred to as {:.300}", name)));
    }
  }
  index(document, &document);
}

void SchemaDocuments::index(const json& node, const json* root) {
  if (!node.is_structured()) return;
  if (is_root(node)) root = &node;
  if (const std::string id = id_of(node); id.starts_with('#')) {
    anchors_.emplace(std::pair(root, id.substr(1)), &node);
  } else if (!id.empty()) {
    roots_.emplace(id.substr(0, id.find('#')), &node);
  }
  if (const auto anchor = node.find("$anchor"); anchor != node.end() && anchor->is_string()) {
    anchors_.emplace(std::pair(root, anchor->get<std::string>()), &node);
  }
  for (const json& child : node) index(child, root);
}

const json* SchemaDocuments::root_named(const std::string& name) const {
  if (const auto exact = roots_.find(name); exact != roots_.end()) return exact->second;
  // One of the two is relative to the `$id` of the schema that refers.
  const json* found = nullptr;
  for (const auto& [known, root] : roots_) {
    const bool are_absolute = known.find(':') != std::string::npos && name.find(':') != std::string::npos;
    if (are_absolute || file_name_of(known) != file_name_of(name)) continue;
    if (found != nullptr && found != root) return nullptr;
    found = root;
  }
  return found;
}

SchemaPlace SchemaDocuments::follow(const std::string& reference, const json* root) const {
  const std::size_t hash = reference.find('#');
  const std::string name = reference.substr(0, hash);
  const std::string fragment = hash == std::string::npos ? "" : percent_decoded(reference.substr(hash + 1));
  if (!name.empty()) root = root_named(name);
  if (root != nullptr && (fragment.empty() || fragment.starts_with('/'))) {
    if (const json::json_pointer pointer(fragment); root->contains(pointer)) return {root, &root->at(pointer)};
  } else if (const auto anchor = anchors_.find({root, fragment}); anchor != anchors_.end()) {
    return {root, anchor->second};
  }
  throw Exception(
      refusal(fmt::format("the $ref {:.300} leads neither into the schema nor to one of its references", reference)));
}

}  // namespace weir::schema_registry
