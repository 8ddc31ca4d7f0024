#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "tools/cli/client_options.hpp"

namespace weir::cli {

struct GenerateOptions {
  std::vector<std::string> files{};
  /// In place of files.
  std::vector<std::string> subjects{};
  /// Empty means the latest.
  std::optional<std::int32_t> version{};
  ClientOptions client{.timeout = std::chrono::seconds(15)};
  /// Standard output if there is none.
  std::optional<std::string> header{};
  std::optional<std::string> name_space{};
};

/// `weir schema generate`. An invalid schema leaves the header as it was.
void generate(const GenerateOptions& options, const std::stop_token& stop);

}  // namespace weir::cli
