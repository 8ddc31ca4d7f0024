#pragma once

#include <string>
#include <vector>

#include "tools/cli/registry/connection.hpp"

namespace weir::cli {

/// How far one request to one server of a registry got.
struct RegistryCheck {
  struct Step {
    std::string name;
    /// "ok", "off" or, only for the last, "failed".
    std::string result;
    std::string detail;
  };

  /// Without its login.
  std::string url{};
  std::vector<Step> steps{};
  /// Empty if nothing failed.
  std::string advice{};
};

/// Asks `url`, one of those in `config`, for its subjects. Fails only on an invalid config or a stop.
Result<RegistryCheck> check_registry(sr::Config config, const std::string& url, const Wait& wait);

}  // namespace weir::cli
