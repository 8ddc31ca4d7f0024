#pragma once

#include <cstddef>
#include <string>

#include "avro/src/schema/node.hpp"

namespace weir::avro::detail {

enum class JsonDialect {
  /// A union is tagged, or plain if only one branch takes it.
  data,
  /// A union is plain, and the first branch that takes it counts. Unknown fields are ignored, as in Java.
  default_value,
};

/// The binary encoding of `json`, or throws a `Failure`. It takes about one unit from `work` for each value and byte,
/// also for the branches that it tries in vain.
std::string encode_json(const Node& type, const Json& json, JsonDialect dialect, std::size_t& work);

}  // namespace weir::avro::detail
