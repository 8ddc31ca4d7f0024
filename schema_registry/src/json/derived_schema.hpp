#pragma once

#include <string>

#include <weir/streams/detail/json_type.hpp>

namespace weir::schema_registry {

/// The JSON schema, of draft 7, of what `JsonSerde` writes for a type. It changes `scratch`, a value of the type.
/// The text decides a schema's id, and so the bytes of keys: it must stay the same from release to release.
std::string derive_json_schema(const weir::detail::JsonType& type, void* scratch, const std::string& title);

}  // namespace weir::schema_registry
