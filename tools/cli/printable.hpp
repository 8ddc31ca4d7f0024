#pragma once

#include <string>
#include <string_view>

namespace weir::cli {

bool is_utf8(std::string_view bytes);

/// Replaces with `\xNN` each byte that a terminal might obey: those of control characters other than the `allowed`
/// ones, and those that are not UTF-8.
std::string printable(std::string_view bytes, std::string_view allowed = {});

}  // namespace weir::cli
