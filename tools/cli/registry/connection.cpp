#include "tools/cli/registry/connection.hpp"

#include <stdexcept>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "tools/cli/client_options.hpp"

namespace weir::cli {

void set_registry_url(const std::string& urls, Properties& properties) {
  std::vector<std::string> each = absl::StrSplit(urls, ',', absl::SkipWhitespace());
  for (std::string& url : each) {
    absl::StripAsciiWhitespace(&url);
    if (url.find("://") == std::string::npos) url.insert(0, "http://");
  }
  properties.set("schema.registry.url", absl::StrJoin(each, ","), "-r");
  if (urls.find('@') != std::string::npos) properties.set("schema.registry.basic.auth.credentials.source", "URL", "-r");
}

void refuse_unused_registry(const Properties& properties) {
  const Properties::Entry* url = properties.find("schema.registry.url");
  if (url == nullptr || url->origin != "-r") return;
  throw std::invalid_argument("-r needs -s to say what has a schema, as in -s value=avro");
}

sr::Config load_registry_config(const Properties& properties) {
  sr::Config config = sr::Config::from_properties(properties).value();
  if (config.urls.empty()) throw std::invalid_argument("schema.registry.url is not set: give -r URL");
  Properties of_log;
  for (const char* key : log_keys) {
    if (const Properties::Entry* entry = properties.find(key)) of_log.set(key, entry->value, entry->origin);
  }
  config.log_level = load_config<ClientConfig>(of_log).log_level;
  return config;
}

std::optional<sr::SchemaType> schema_type_named(std::string_view name) {
  for (const sr::SchemaType type : {sr::SchemaType::avro, sr::SchemaType::protobuf, sr::SchemaType::json}) {
    if (name == option_name_of(type)) return type;
  }
  return std::nullopt;
}

std::string_view option_name_of(sr::SchemaType type) {
  if (type == sr::SchemaType::avro) return "avro";
  return type == sr::SchemaType::protobuf ? "protobuf" : "json-schema";
}

sr::RegisteredSchema fetch_version(const sr::Client& registry, const std::string& subject,
                                   std::optional<std::int32_t> version, const Wait& wait) {
  auto found = (version ? registry.version(subject, *version, wait) : registry.latest(subject, wait)).value();
  if (found) return std::move(*found);
  const std::string which = version ? fmt::format("version {} of the ", *version) : "";
  throw std::invalid_argument(fmt::format("the registry has no {}subject {}", which, subject));
}

sr::RegisteredSchema fetch_by_id(const sr::Client& registry, std::int32_t id, const Wait& wait) {
  auto found = registry.schema(id, wait).value();
  if (found) return std::move(*found);
  throw std::invalid_argument(fmt::format("the registry has no schema with the id {}", id));
}

}  // namespace weir::cli
