#pragma once

#include <string_view>

namespace weir::detail {

/// Whether the reader takes these bytes for UTF-8.
bool json_reader_accepts(std::string_view text);

}  // namespace weir::detail
