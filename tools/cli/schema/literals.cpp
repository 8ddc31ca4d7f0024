#include "tools/cli/schema/literals.hpp"

#include <cmath>
#include <vector>

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "tools/cli/schema/cpp_text.hpp"

namespace weir::cli {

std::string logical_type_name(const avro::Schema& schema) {
  switch (schema.logical_type()) {
    case avro::LogicalType::none:
      return "";
    case avro::LogicalType::uuid:
      return "weir::Uuid";
    case avro::LogicalType::decimal:
      if (schema.precision() > avro::max_decimal_precision) return "";
      return fmt::format("weir::avro::Decimal<{}, {}>", schema.precision(), schema.scale());
    default:
      break;
  }
  // Such as TimestampMillis for timestamp-millis.
  std::string name = "weir::avro::";
  char previous = '-';
  for (const char letter : to_string(schema.logical_type())) {
    if (letter != '-') name += previous == '-' ? static_cast<char>(letter - 'a' + 'A') : letter;
    previous = letter;
  }
  return name;
}

std::string integer_literal(std::int64_t value) { return value == INT64_MIN ? "INT64_MIN" : std::to_string(value); }

std::string real_literal(double value, bool is_float) {
  const std::string limits = is_float ? "std::numeric_limits<float>" : "std::numeric_limits<double>";
  if (std::isnan(value)) return limits + "::quiet_NaN()";
  if (std::isinf(value)) return (value < 0 ? "-" : "") + limits + "::infinity()";
  std::string digits = is_float ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return is_float ? digits + "F" : digits;
}

std::string byte_list(std::string_view bytes) {
  std::vector<std::string> items;
  items.reserve(bytes.size());
  for (const auto byte : bytes) items.push_back(fmt::format("0x{:02x}", static_cast<std::uint8_t>(byte)));
  return absl::StrJoin(items, ", ");
}

std::string string_expression(std::string_view text) {
  if (text.find('\0') == std::string_view::npos) return cpp_literal(text);
  return fmt::format("std::string({}, {})", cpp_literal(text), text.size());
}

std::string logical_expression(const avro::Value& value) {
  const avro::Schema& schema = value.schema();
  const std::string type = logical_type_name(schema);
  switch (schema.logical_type()) {
    case avro::LogicalType::uuid: {
      // Java's users write "" for want of a UUID.
      if (value == "") return type + "{}";
      const auto bytes = value.as<Uuid>().bytes;
      return fmt::format("{}{{{{{}}}}}", type, byte_list(std::string(bytes.begin(), bytes.end())));
    }
    case avro::LogicalType::duration: {
      const auto parts = avro::decode<avro::Duration>(value.as<std::string_view>()).value();
      return fmt::format("{}{{{}, {}, {}}}", type, parts.months, parts.days, parts.milliseconds);
    }
    case avro::LogicalType::decimal: {
      const auto bytes = value.as<std::string_view>();
      const std::string encoded = avro::encode(avro::Bytes(bytes.begin(), bytes.end())).value();
      const std::string digits = avro::decode<avro::Decimal<avro::max_decimal_precision>>(encoded)->to_string();
      if (digits.size() <= 18) return fmt::format("{}{{{}}}", type, digits);
      return fmt::format(R"({}{{weir::avro::Decimal<38>::parse("{}")->unscaled}})", type, digits);
    }
    case avro::LogicalType::time_millis:
    case avro::LogicalType::time_micros:
      return fmt::format("{}({})", type, integer_literal(value.as<std::int64_t>()));
    default:
      return fmt::format("{0}({0}::duration({1}))", type, integer_literal(value.as<std::int64_t>()));
  }
}

std::string schema_literals(const avro::Schema& schema) {
  constexpr std::size_t width = 104;
  const std::string json = schema.to_json();
  std::string lines;
  for (std::string_view rest = json; !rest.empty();) {
    std::size_t size = rest.size() <= width ? rest.size() : rest.substr(0, width).rfind(R"({"name":)");
    if (size == 0 || size == std::string_view::npos) size = width;
    lines += "\n    " + cpp_literal(rest.substr(0, size));
    rest.remove_prefix(size);
  }
  return lines;
}

}  // namespace weir::cli
