#pragma once

#include <string>
#include <string_view>

#include <weir/avro/codec.hpp>
#include <weir/avro/schema.hpp>
#include <weir/avro/value.hpp>
#include <weir/result.hpp>

// Avro's JSON encoding. Bytes are strings of the code points 0 to 255, logical types are their underlying values, and
// NaN and the infinities are strings. No error quotes the content.

namespace weir::avro {

enum class JsonUnions {
  /// `{"string":"a"}`, as the specification has it and kcat prints it. It reads back to the same value.
  tagged,
  /// `"a"`, which does not tell similar branches apart.
  plain,
};

/// One line of JSON for a value in the binary encoding.
Result<std::string> binary_to_json(const Schema& schema, std::string_view bytes, JsonUnions unions = JsonUnions::tagged,
                                   Limits limits = {});

/// A union may be tagged, or plain if only one branch takes the value. A missing field gets its default, and an unknown
/// one is an error.
Result<std::string> json_to_binary(const Schema& schema, std::string_view json, Limits limits = {});

Result<std::string> to_json(const Value& value, JsonUnions unions = JsonUnions::tagged);
Result<Value> from_json(const Schema& schema, std::string_view json);

}  // namespace weir::avro
