#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "tools/cli/client_options.hpp"
#include "tools/cli/registry/record_encoder.hpp"

namespace weir::cli {

struct ProduceOptions {
  ClientOptions client{};
  std::string topic{};
  std::optional<std::int32_t> partition{};
  /// None means standard input, and so does "-".
  std::vector<std::string> files{};
  /// Otherwise each file is one record.
  bool split_files = false;
  /// For the records that have none of their own.
  std::optional<std::string> key{};
  /// Each record of the input is a key, whose value is null.
  bool tombstones = false;
  /// These two are as typed, with escapes.
  std::optional<std::string> key_delimiter{};
  /// Without it, the input is lines of text.
  std::optional<std::string> delimiter{};
  std::optional<std::string> codec{};
  /// Each is "name=value", or "name" for a null value.
  std::vector<std::string> headers{};
  bool empty_as_null = false;
  EncodingOptions encoding{};
};

/// Sends files or standard input to a topic. Throws unless every record that it read was delivered.
void produce(const ProduceOptions& options, const std::stop_token& stop);

}  // namespace weir::cli
