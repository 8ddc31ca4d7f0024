#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <weir/result.hpp>

// The JSON parser and printer take seconds to compile, so the library holds them, behind these declarations. No type
// of nlohmann-json appears here, which leaves a program free to use another version of it.

namespace weir::detail {

/// A value in a parsed document, with the way there from the root. It must not outlive the value that it came from.
/// Reading it as what it is not throws an `Exception` that names the place.
class JsonValue {
 public:
  /// Parses `text` and passes its root to `read`. Returns what either fails with.
  static Result<void> parse(std::string_view text, const std::function<void(const JsonValue&)>& read);

  bool is_null() const;
  bool is_string() const;
  bool as_bool() const;
  const std::string& as_string() const;
  /// Returns the number's lowest 64 bits.
  std::uint64_t as_integer(std::int64_t min, std::uint64_t max) const;
  double as_double() const;
  float as_float() const;
  /// As JSON.
  std::string text() const;

  std::size_t array_size() const;
  JsonValue element(std::size_t index) const;

  /// Empty only if the member is missing and not required.
  std::optional<JsonValue> member(std::string_view name, bool is_required) const;
  void for_each_member(const std::function<void(const std::string&, const JsonValue&)>& visit) const;

  /// `what` is that of an exception from nlohmann-json.
  [[noreturn]] void fail_conversion(std::string_view what) const;

 private:
  explicit JsonValue(const void* json, const JsonValue* parent = nullptr, std::optional<std::string_view> name = {},
                     std::size_t index = 0)
      : json_(json), parent_(parent), name_(name), index_(index) {}

  std::string path() const;
  void require(bool has_type, std::string_view type) const;
  [[noreturn]] void fail(std::string_view what) const;

  const void* json_;
  const JsonValue* parent_;
  /// Empty for an element of an array.
  std::optional<std::string_view> name_;
  std::size_t index_;
};

// These throw an `Exception` for what could not be read back.

void append_json_string(std::string_view value, std::string& out);
void append_json_real(double value, std::string& out);
void check_written_json(std::string_view text);
/// `what` is that of an exception from nlohmann-json.
[[noreturn]] void fail_to_write_json(std::string_view what);

}  // namespace weir::detail
