#pragma once

#include <string_view>

namespace weir::detail {

/// Throws the `JsonFailure` for a text whose encoding or quotes are wrong. simdjson finds that, but does not say where.
[[noreturn]] void refuse_json_characters(std::string_view text);

}  // namespace weir::detail
