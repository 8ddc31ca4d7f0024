#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/result.hpp>

namespace weir::logins {

/// For any file, answer or output that holds a login.
inline constexpr std::size_t max_text_bytes = std::size_t{1} << 20;

/// Without a byte order mark, or white space at its ends. It may be empty. `key` is what named the file, for the error,
/// which is `invalid_config`.
Result<std::string> read_text_file(std::string_view key, const std::string& path);

/// The same, for a file that must hold one word of printable ASCII.
Result<std::string> read_token_file(std::string_view key, const std::string& path);

/// Why the text is no bare token. Empty if it may be one.
std::string_view flaw_of_token(std::string_view text);

/// For a file that was good when the client was opened: whoever renews it may be halfway through.
Error as_passing(const Error& error);

bool is_one_word(std::string_view text);

using Fields = std::map<std::string, std::string, std::less<>>;

/// Empty if there is none.
std::string field(const Fields& fields, std::string_view name);

/// Whether it has few enough objects and arrays for code that recurses into them.
bool is_shallow_json(std::string_view text);
/// The strings and numbers among an object's own members. Nothing if the text is no JSON object.
std::optional<Fields> parse_json_fields(std::string_view text);
std::string to_json(const Fields& fields);

/// A server's own words for a message, shortened. They are left out if they repeat even part of a secret.
std::string safe_to_show(std::string_view words, const std::vector<std::string>& secrets);

}  // namespace weir::logins
