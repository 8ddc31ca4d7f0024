#include "logins/src/base/text.hpp"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "client/src/config/suspect_values.hpp"
#include "client/src/config/text.hpp"
#include "client/src/host/disk.hpp"
#include "client/src/host/host.hpp"

namespace weir::logins {
namespace {

Error unusable_file(std::string_view key, const std::string& path, std::string_view problem) {
  return {ErrorCode::invalid_config, fmt::format("cannot use {} {}: {}", key, client::quote_path(path), problem)};
}

}  // namespace

Result<std::string> read_text_file(std::string_view key, const std::string& path) {
  const auto file = client::host().disk().open(path, client::Disk::Access::read);
  if (file.error) return unusable_file(key, path, file.error.message());
  std::string bytes;
  std::array<char, 8'192> chunk{};
  for (std::size_t size = chunk.size(); size == chunk.size() && bytes.size() <= max_text_bytes;) {
    const auto count = file.value->read(bytes.size(), chunk);
    if (count.error) return unusable_file(key, path, count.error.message());
    size = count.value;
    bytes.append(chunk.data(), size);
  }
  if (bytes.size() > max_text_bytes) return unusable_file(key, path, "it is over 1 MiB");
  if (bytes.find('\0') != std::string::npos) return unusable_file(key, path, "it is not text in UTF-8");
  return std::string(client::trim(bytes));
}

Result<std::string> read_token_file(std::string_view key, const std::string& path) {
  auto text = read_text_file(key, path);
  if (!text) return text;
  const std::string_view flaw = flaw_of_token(*text);
  if (flaw.empty()) return text;
  return unusable_file(key, path, flaw);
}

std::string_view flaw_of_token(std::string_view text) {
  if (text.empty()) return "it is empty";
  if (text.front() == '"' || text.front() == '\'') return "the token is in quotes; remove them, as `jq -r` does";
  if (client::is_placeholder(text)) return "it holds a placeholder, which Weir does not expand, and no token";
  if (text.front() == '{') return "it holds JSON, but must hold a token and nothing else";
  return is_one_word(text) ? "" : "it must hold a token and nothing else";
}

Error as_passing(const Error& error) { return {ErrorCode::service_unavailable, error.cause()}; }

bool is_one_word(std::string_view text) { return !text.empty() && std::ranges::all_of(text, absl::ascii_isgraph); }

std::string field(const Fields& fields, std::string_view name) {
  const auto found = fields.find(name);
  return found == fields.end() ? "" : found->second;
}

bool is_shallow_json(std::string_view text) {
  constexpr std::ptrdiff_t most = 1'000;
  return std::ranges::count_if(text, [](char c) { return c == '{' || c == '['; }) <= most;
}

std::optional<Fields> parse_json_fields(std::string_view text) {
  // Neither parsing nor destroying recurses.
  const nlohmann::json json = nlohmann::json::parse(text, nullptr, false);
  if (!json.is_object()) return std::nullopt;
  Fields fields;
  for (const auto& [name, value] : json.get_ref<const nlohmann::json::object_t&>()) {
    if (value.is_string()) fields[name] = value.get<std::string>();
    if (value.is_number()) fields[name] = value.dump();
  }
  return fields;
}

std::string to_json(const Fields& fields) {
  nlohmann::json json = nlohmann::json::object();
  for (const auto& [name, value] : fields) json[name] = value;
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string safe_to_show(std::string_view words, const std::vector<std::string>& secrets) {
  constexpr std::size_t longest = 400;
  constexpr std::size_t telling = 8;
  words = words.substr(0, longest);
  for (const std::string& secret : secrets) {
    const std::size_t length = std::min(telling, secret.size());
    for (std::size_t at = 0; length > 0 && at + length <= words.size(); ++at) {
      if (secret.find(words.substr(at, length)) != std::string::npos) return {};
    }
  }
  return std::string(words);
}

}  // namespace weir::logins
