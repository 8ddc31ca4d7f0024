#pragma once

#include <string>
#include <string_view>

namespace weir::schema_registry {

/// Replaces each "%XX" by its byte, and leaves any other "%".
std::string percent_decoded(std::string_view text);

/// Valid JSON without its byte order mark and white space. So how a file was saved changes no schema's id.
std::string compact_json(std::string_view text);

}  // namespace weir::schema_registry
