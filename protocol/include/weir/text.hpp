#pragma once

#include <string>
#include <string_view>

namespace weir {

bool is_utf8(std::string_view bytes);

/// Replaces with `\xNN` each byte that a terminal or a reader of logs might obey: those of control characters and line
/// separators other than the `allowed` ASCII ones, and those that are not UTF-8. Doing it twice changes nothing more.
std::string printable(std::string_view bytes, std::string_view allowed = {});

}  // namespace weir
