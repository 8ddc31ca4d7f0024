#include <algorithm>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <optional>
#include <system_error>

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>
#include <utf8.h>

#include <weir/properties.hpp>

namespace weir {
namespace {

constexpr std::string_view blanks = " \t\f";
// Far above any real file. It stops a mistaken path, such as a device or a log, from filling memory.
constexpr std::size_t max_file_size = 1 << 20;

std::string_view skip_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(blanks), text.size()));
}

/// Of the line that `before` ends on.
std::size_t line_number_after(std::string_view before) {
  std::size_t number = 1;
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i] == '\r' || (before[i] == '\n' && (i == 0 || before[i - 1] != '\r'))) ++number;
  }
  return number;
}

std::string place_of(std::string_view origin, std::size_t line) {
  return origin.empty() ? fmt::format("line {}", line) : fmt::format("{}:{}", origin, line);
}

/// Yields the lines that hold a setting, each joined with its continuation lines.
class LineReader {
 public:
  struct Line {
    std::string text{};
    /// With the backslash and a newline wherever it was continued.
    std::string written{};
    std::size_t number = 0;
  };

  explicit LineReader(std::string_view text) : rest_(text) {}

  std::optional<Line> next() {
    Line line;
    while (!rest_.empty()) {
      const std::string_view part = skip_blanks(next_physical_line());
      if (line.text.empty()) {
        if (part.empty() || part.starts_with('#') || part.starts_with('!')) continue;
        line.number = number_;
        line.written.clear();
      }
      line.text += part;
      line.written += part;
      const std::size_t backslashes = part.size() - (part.find_last_not_of('\\') + 1);
      if (backslashes % 2 == 0) break;
      line.text.pop_back();
      line.written += '\n';
    }
    if (line.text.empty()) return std::nullopt;
    return line;
  }

 private:
  std::string_view next_physical_line() {
    const std::string_view line = rest_.substr(0, rest_.find_first_of("\r\n"));
    rest_.remove_prefix(line.size());
    if (rest_.starts_with('\r')) rest_.remove_prefix(1);
    if (rest_.starts_with('\n')) rest_.remove_prefix(1);
    ++number_;
    return line;
  }

  std::string_view rest_;
  std::size_t number_ = 0;
};

/// The key ends at the first `=`, `:` or blank that is not escaped. Both parts keep their escapes.
std::pair<std::string_view, std::string_view> split_setting(std::string_view line) {
  std::size_t end = 0;
  while (end < line.size() && line[end] != '=' && line[end] != ':' && blanks.find(line[end]) == blanks.npos) {
    end += line[end] == '\\' ? 2 : 1;
  }
  const std::string_view key = line.substr(0, end);
  std::string_view value = skip_blanks(line.substr(key.size()));
  if (value.starts_with('=') || value.starts_with(':')) value = skip_blanks(value.substr(1));
  return {key, value};
}

/// Consumes a run of \uXXXX escapes, which may spell surrogate pairs. Empty if one is malformed, or half a pair.
std::optional<std::string> take_unicode_escapes(std::string_view& text) {
  constexpr std::size_t length = 6;
  std::u16string units;
  for (; text.starts_with("\\u"); text.remove_prefix(length)) {
    if (text.size() < length) return std::nullopt;
    std::uint16_t unit = 0;
    const char* const end = text.data() + length;
    if (std::from_chars(text.data() + 2, end, unit, 16).ptr != end) return std::nullopt;
    units += static_cast<char16_t>(unit);
  }
  try {
    return utf8::utf16to8(units);
  } catch (const utf8::exception&) {
    return std::nullopt;
  }
}

std::optional<std::string> unescape(std::string_view text) {
  constexpr std::string_view letters = "tnrf";
  constexpr std::string_view controls = "\t\n\r\f";
  std::string plain;
  while (!text.empty()) {
    if (text.starts_with("\\u")) {
      const auto characters = take_unicode_escapes(text);
      if (!characters) return std::nullopt;
      plain += *characters;
    } else if (text.size() > 1 && text[0] == '\\') {
      const std::size_t letter = letters.find(text[1]);
      plain += letter == letters.npos ? text[1] : controls[letter];
      text.remove_prefix(2);
    } else {
      plain += text[0];
      text.remove_prefix(1);
    }
  }
  return plain;
}

void keep_last_of_each_key(std::vector<Properties::Entry>& entries) {
  absl::flat_hash_set<std::string> seen;
  std::vector<Properties::Entry> kept;
  for (; !entries.empty(); entries.pop_back()) {
    if (seen.insert(entries.back().key).second) kept.push_back(std::move(entries.back()));
  }
  std::ranges::reverse(kept);
  entries = std::move(kept);
}

}  // namespace

Properties::Properties(std::initializer_list<std::pair<std::string, std::string>> entries) {
  for (const auto& [key, value] : entries) set(key, value);
}

Result<Properties> Properties::parse(std::string_view text, std::string_view origin) {
  // A NUL is valid UTF-8, but no text has one.
  if (const std::size_t bad = std::min(utf8::find_invalid(text), text.find('\0')); bad != std::string_view::npos) {
    return Error(ErrorCode::invalid_config, "this line is not UTF-8 text; save it as UTF-8")
        .with_context(place_of(origin, line_number_after(text.substr(0, bad))));
  }
  if (utf8::starts_with_bom(text)) text.remove_prefix(std::size(utf8::bom));

  Properties properties;
  LineReader lines(text);
  while (const auto line = lines.next()) {
    std::string place = place_of(origin, line->number);
    const auto [raw_key, raw_value] = split_setting(line->text);
    auto key = unescape(raw_key);
    auto value = unescape(raw_value);
    if (!key || !value) {
      return Error(
                 ErrorCode::invalid_config,
                 R"(in Java's syntax, a backslash and a u start the four hex digits of a character, and here they do )"
                 R"(not; librdkafka's tools would keep both. Write \\ for a backslash)")
          .with_context(place);
    }
    properties.entries_.push_back({.key = std::move(*key),
                                   .value = std::move(*value),
                                   .origin = std::move(place),
                                   .written = std::string(split_setting(line->written).second)});
  }
  keep_last_of_each_key(properties.entries_);
  return properties;
}

Result<Properties> Properties::load(const std::filesystem::path& path) {
  const auto refuse = [&path](std::string_view reason) {
    return Error(ErrorCode::invalid_config, fmt::format("cannot read {}: {}", path.string(), reason));
  };
  std::string bytes(max_file_size + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  if (file.fail() && !file.eof()) return refuse(std::generic_category().message(errno));
  bytes.resize(file.gcount());
  if (bytes.size() > max_file_size) return refuse("it is over 1 MiB, too large for a properties file");
  return parse(bytes, path.string());
}

void Properties::set(std::string key, std::string value, std::string origin) {
  std::erase_if(entries_, [&key](const Entry& entry) { return entry.key == key; });
  entries_.push_back({.key = std::move(key), .value = std::move(value), .origin = std::move(origin)});
}

void Properties::set_all(const Properties& others) {
  if (&others == this) return;
  entries_.insert(entries_.end(), others.entries_.begin(), others.entries_.end());
  keep_last_of_each_key(entries_);
}

const Properties::Entry* Properties::find(std::string_view key) const {
  const auto found = std::ranges::find(entries_, key, &Entry::key);
  return found == entries_.end() ? nullptr : &*found;
}

}  // namespace weir
