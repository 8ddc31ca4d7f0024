#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "tools/cli/client_options.hpp"
#include "tools/cli/record_format.hpp"

namespace weir::cli {

struct ConsumeOptions {
  ClientOptions client{};
  std::vector<std::string> topics{};
  std::optional<std::int32_t> partition{};
  std::optional<std::string> group{};
  /// Empty means "stored" in a group, and otherwise "beginning".
  std::optional<std::string> start{};
  /// Empty means never to stop.
  std::optional<std::string> end{};
  std::optional<std::int64_t> count{};
  FormatOptions output{};
};

/// Prints the topics' records to standard output. Throws on failure.
void consume(const ConsumeOptions& options, const std::stop_token& stop);

}  // namespace weir::cli
