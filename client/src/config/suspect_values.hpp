#pragma once

#include <string>
#include <string_view>

// For messages about a value that may be something other than its key asks for.

namespace weir::client {

/// Whether it exists, or cannot be a secret that was pasted where the path of its file belongs.
bool is_plainly_a_path(std::string_view path);

/// The path in quotes if it plainly is one, and otherwise words that stand for it.
std::string quote_path(std::string_view path);

/// As `quote_path` for a key that names a file, and as `quote` for any other.
std::string quote_value_of(std::string_view key, std::string_view value);

/// Whether it has the form "${...}", "$(...)" or "{{...}}", which some other tool should have replaced.
bool is_placeholder(std::string_view value);

/// Ends a sentence about a refused secret of that form.
inline constexpr std::string_view placeholder_remark =
    "looks like a placeholder, which Weir does not expand; set the value itself";

}  // namespace weir::client
