#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <weir/properties.hpp>
#include <weir/schema_registry/client.hpp>

namespace weir::cli {

namespace sr = schema_registry;

/// Takes the argument of `-r`, whose scheme is optional, as in kcat, and whose login wins over that of a file.
void set_registry_url(const std::string& urls, Properties& properties);

/// Throws if `-r` was given, for a command line that would not use it.
void refuse_unused_registry(const Properties& properties);

/// Its log is off unless the properties ask for one. Throws if they name no registry.
sr::Config load_registry_config(const Properties& properties);

/// The type that `-s` calls `name`, if there is one.
std::optional<sr::SchemaType> schema_type_named(std::string_view name);
std::string_view option_name_of(sr::SchemaType type);

/// The latest, unless `version` is given. Throws if there is none.
sr::RegisteredSchema fetch_version(const sr::Client& registry, const std::string& subject,
                                   std::optional<std::int32_t> version, const Wait& wait);
sr::RegisteredSchema fetch_by_id(const sr::Client& registry, std::int32_t id, const Wait& wait);

}  // namespace weir::cli
