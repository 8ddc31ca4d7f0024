#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <weir/avro.hpp>

// Avro's scalars as C++.

namespace weir::cli {

/// Empty if the type is held as its underlying one.
std::string logical_type_name(const avro::Schema& schema);

std::string integer_literal(std::int64_t value);
std::string real_literal(double value, bool is_float);
/// Without the braces.
std::string byte_list(std::string_view bytes);
std::string string_expression(std::string_view text);
/// Requires a `logical_type_name`. Throws `Exception` if the value is not one of that type.
std::string logical_expression(const avro::Value& value);

/// The schema as adjacent literals, each on a new line. They break before a field where they can.
std::string schema_literals(const avro::Schema& schema);

}  // namespace weir::cli
