#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <weir/streams/detail/json_text.hpp>

namespace weir::detail {
namespace {

using Json = nlohmann::json;

constexpr int deepest = 128;
constexpr std::size_t longest_message = 200;

/// Errors quote the input, which may be long, and need not be text.
std::string printable(std::string_view text) {
  std::string result(text.substr(0, longest_message));
  std::ranges::replace_if(result, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
  return text.size() > longest_message ? result + "..." : result;
}

/// Refuses a zero byte, and a depth at which reading or copying the document could overflow the stack.
Result<void> check_json_text(std::string_view text, ErrorCode code) {
  std::ptrdiff_t depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char next = text[i];
    // The parser would take it for the end, and ignore the rest.
    if (next == '\0') return Error(code, fmt::format("it is not JSON: byte {} is zero", i));
    if (next == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (next == '\\') ++i;
    } else if (next == ']' || next == '}') {
      --depth;
    } else if ((next == '[' || next == '{') && ++depth > deepest) {
      return Error(code, fmt::format("the JSON is nested more than {} levels deep", deepest));
    }
  }
  return {};
}

Error json_error(ErrorCode code, std::string_view what) {
  if (const auto end = what.find("] "); what.starts_with("[json.") && end != std::string_view::npos) {
    what.remove_prefix(end + 2);
  }
  return {code, printable(what)};
}

const Json& as_json(const void* json) { return *static_cast<const Json*>(json); }

}  // namespace

Result<void> JsonValue::parse(std::string_view text, const std::function<void(const JsonValue&)>& read) {
  if (auto checked = check_json_text(text, ErrorCode::deserialization_failed); !checked) return checked;
  try {
    const Json root = Json::parse(text);
    read(JsonValue(&root));
    return {};
  } catch (const Json::exception& error) {
    return json_error(ErrorCode::deserialization_failed, error.what()).with_context("it is not JSON");
  } catch (const Exception& error) {
    return error.error();
  }
}

bool JsonValue::is_null() const { return as_json(json_).is_null(); }

bool JsonValue::is_string() const { return as_json(json_).is_string(); }

bool JsonValue::as_bool() const {
  require(as_json(json_).is_boolean(), "true or false");
  return as_json(json_).get<bool>();
}

const std::string& JsonValue::as_string() const {
  require(is_string(), "a string");
  return as_json(json_).get_ref<const std::string&>();
}

std::uint64_t JsonValue::as_integer(std::int64_t min, std::uint64_t max) const {
  const Json& json = as_json(json_);
  require(json.is_number(), "an integer");
  const bool fits = json.is_number_unsigned() ? json.get<std::uint64_t>() <= max
                                              : json.is_number_integer() && json.get<std::int64_t>() >= min;
  if (!fits) fail(fmt::format("is {}, not an integer from {} to {}", text(), min, max));
  return json.get<std::uint64_t>();
}

double JsonValue::as_double() const {
  if (is_string()) {
    using Limits = std::numeric_limits<double>;
    const std::string& word = as_string();
    if (word == "NaN") return Limits::quiet_NaN();
    if (word == "Infinity") return Limits::infinity();
    if (word == "-Infinity") return -Limits::infinity();
  }
  require(as_json(json_).is_number(), "a number");
  return as_json(json_).get<double>();
}

float JsonValue::as_float() const {
  const double wide = as_double();
  const auto narrow = static_cast<float>(wide);
  if (std::isinf(narrow) && !std::isinf(wide)) fail(fmt::format("is {}, which is too large for a float", text()));
  return narrow;
}

std::string JsonValue::text() const { return as_json(json_).dump(); }

std::size_t JsonValue::array_size() const {
  require(as_json(json_).is_array(), "an array");
  return as_json(json_).size();
}

JsonValue JsonValue::element(std::size_t index) const { return JsonValue(&as_json(json_).at(index), this, {}, index); }

std::optional<JsonValue> JsonValue::member(std::string_view name, bool is_required) const {
  const Json& json = as_json(json_);
  require(json.is_object(), "an object");
  if (const auto found = json.find(name); found != json.end()) return JsonValue(&*found, this, name);
  if (is_required) JsonValue(nullptr, this, name).fail("is missing");
  return std::nullopt;
}

void JsonValue::for_each_member(const std::function<void(const std::string&, const JsonValue&)>& visit) const {
  require(as_json(json_).is_object(), "an object");
  for (const auto& [name, value] : as_json(json_).get_ref<const Json::object_t&>()) {
    visit(name, JsonValue(&value, this, name));
  }
}

void JsonValue::fail_conversion(std::string_view what) const {
  fail("cannot be read: " + json_error(ErrorCode::deserialization_failed, what).cause());
}

std::string JsonValue::path() const {
  if (parent_ == nullptr) return "$";
  return parent_->path() + (name_ ? "." + printable(*name_) : fmt::format("[{}]", index_));
}

void JsonValue::require(bool has_type, std::string_view type) const {
  if (!has_type) fail(fmt::format("must be {}, but has the type {}", type, as_json(json_).type_name()));
}

void JsonValue::fail(std::string_view what) const {
  throw Exception({ErrorCode::deserialization_failed, fmt::format("the JSON value {} {}", path(), what)});
}

void append_json_string(std::string_view value, std::string& out) {
  try {
    out += Json(value).dump();
  } catch (const Json::exception& error) {
    fail_to_write_json(error.what());
  }
}

void append_json_real(double value, std::string& out) {
  if (std::isfinite(value)) {
    out += Json(value).dump();
  } else if (std::isnan(value)) {
    // JSON has no such numbers. These are the strings that Jackson writes.
    out += R"("NaN")";
  } else {
    out += value > 0 ? R"("Infinity")" : R"("-Infinity")";
  }
}

void check_written_json(std::string_view text) { check_json_text(text, ErrorCode::serialization_failed).value(); }

void fail_to_write_json(std::string_view what) {
  throw Exception(json_error(ErrorCode::serialization_failed, what).with_context("cannot write JSON"));
}

}  // namespace weir::detail
