#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include <weir/schema_registry/schema.hpp>

// The JSON of the registry's REST API. What reads it throws a `std::exception` if it has another shape.

namespace weir::schema_registry {

using Json = nlohmann::json;

inline constexpr int subject_not_found = 40401;
inline constexpr int version_not_found = 40402;
inline constexpr int schema_not_found = 40403;
inline constexpr int subject_level_not_configured = 40408;

/// Like "123e4567-e89b-12d3-a456-426614174000".
std::string guid_text(const Uuid& guid);
/// "the id 7" or "the GUID ...", for a message.
std::string describe(const SchemaId& id);

std::string_view name_of(Compatibility level);
Compatibility compatibility_from(const Json& json);
std::int32_t int32_from(const Json& json);

/// The body of a registration or a look-up.
Json to_message(const Schema& schema);
Json to_message(const RegisteredSchema& registered);
/// Overwrites those members of `registered` that the message has.
void read_message(const Json& message, RegisteredSchema& registered);

}  // namespace weir::schema_registry
