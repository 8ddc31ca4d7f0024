#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace weir::cli {

struct GenerateOptions {
  std::vector<std::string> files{};
  /// Standard output if there is none.
  std::optional<std::string> header{};
  std::optional<std::string> name_space{};
};

/// `weir schema generate`. An invalid schema leaves the header as it was.
void generate(const GenerateOptions& options, const std::stop_token& stop);

}  // namespace weir::cli
