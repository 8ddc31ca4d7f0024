#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/cli/registry/connection.hpp"

// What follows a schema's id in a record, to and from JSON, for each type of schema.

namespace weir::cli {

/// Returns JSON on one line.
using PayloadReader = std::function<Result<std::string>(sr::Frame frame)>;

struct PayloadWriter {
  /// Takes one valid JSON value.
  std::function<Result<std::string>(std::string_view json)> write{};
  /// For the subject name strategies. Empty if the schema has none.
  std::string record_name{};
  std::vector<std::int32_t> message_indexes{};
};

Result<PayloadReader> payload_reader(const sr::ResolvedSchema& schema, const sr::SerdeConfig& config);

/// `message` chooses among those of a Protobuf schema. Empty means the first.
Result<PayloadWriter> payload_writer(const sr::ResolvedSchema& schema, const std::string& message);

}  // namespace weir::cli
