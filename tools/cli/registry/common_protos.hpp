#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace weir::cli {

/// The text of an import that Confluent's registry has built in and libprotobuf has not, as far as records need it.
std::optional<std::string> common_proto(std::string_view path);

}  // namespace weir::cli
