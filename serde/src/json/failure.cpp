#include "serde/src/json/failure.hpp"

#include <algorithm>
#include <cstdint>
#include <new>
#include <utility>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <weir/streams/detail/json_type.hpp>

namespace weir::detail {
namespace {

/// The member that nlohmann-json did not find. A conversion can look up what it has read, so the name is given only if
/// it cannot have come from `text`.
std::optional<std::string_view> name_not_found(std::string_view what, std::string_view text) {
  constexpr std::string_view before = "key '";
  const std::size_t start = what.find(before);
  if (start == std::string_view::npos || text.empty()) return std::nullopt;
  std::string_view name = what.substr(start + before.size());
  name = name.substr(0, name.find("' not found"));
  const bool is_word = name.size() <= 64 && std::ranges::all_of(name, [](char letter) {
                         return absl::ascii_isalnum(static_cast<unsigned char>(letter)) || letter == '_';
                       });
  const auto holds = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
  return is_word && !holds(name) && !holds("\\u") ? std::optional(name) : std::nullopt;
}

/// An exception's own words may quote the value, so they only choose among ours.
std::string explain_conversion(std::string_view what, std::string_view text) {
  if (what.starts_with("[json.exception.type_error.302]")) {
    for (const char* type : {"null", "boolean", "number", "string", "array", "object"}) {
      const std::string phrase = fmt::format("type must be {}", type);
      if (what.find(phrase) != std::string_view::npos) return phrase;
    }
  }
  if (what.starts_with("[json.exception.type_error.316]")) return "a string is not UTF-8";
  if (what.starts_with("[json.exception.type_error.")) return "it, or a part of it, has the wrong type";
  if (what.starts_with("[json.exception.out_of_range.401]")) return "an array is too short";
  if (what.starts_with("[json.exception.out_of_range.403]")) {
    const auto name = name_not_found(what, text);
    return name ? fmt::format("the member {} is missing", *name) : "a member is missing";
  }
  return "its conversion threw an exception, whose text is withheld because it may quote the record";
}

}  // namespace

JsonFailure::JsonFailure(Subject about, std::string what_is_wrong, std::optional<std::size_t> at)
    : subject(about), problem(std::move(what_is_wrong)), position(at) {}

void JsonFailure::in_member(std::string_view name) { path = fmt::format(".{}{}", name, path); }

void JsonFailure::in_element(std::size_t index) { path = fmt::format("[{}]{}", index, path); }

std::string JsonFailure::cause() const {
  const std::string at = position ? fmt::format(" (at byte {})", *position) : "";
  if (subject == Subject::value) return fmt::format("the JSON value ${} {}{}", path, problem, at);
  if (subject == Subject::document) return fmt::format("the JSON {}{}", problem, at);
  return fmt::format("it is not JSON: expected {}{}{}{}", problem, path.empty() ? "" : " in $", path, at);
}

JsonFailure json_conversion_failure(std::string_view text) {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const JsonFailure& failure) {
    return failure;
  } catch (const InnerJsonFailure& failure) {
    return {JsonFailure::Subject::value, "cannot be converted: " + failure.error().cause()};
  } catch (const std::exception& error) {
    return {JsonFailure::Subject::value, "cannot be converted: " + explain_conversion(error.what(), text)};
  }
}

void refuse_json(std::string problem) { throw JsonFailure(JsonFailure::Subject::value, std::move(problem)); }

void refuse_json_integer(std::int64_t min, std::uint64_t max) {
  refuse_json(fmt::format("holds a number that is not an integer from {} to {}", min, max));
}

}  // namespace weir::detail
