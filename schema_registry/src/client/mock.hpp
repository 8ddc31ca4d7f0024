#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "logins/src/http/http.hpp"

namespace weir::schema_registry {

inline constexpr std::string_view mock_scheme = "mock://";

/// A request to the REST API.
struct Call {
  std::string method = "GET";
  /// The parts between the slashes, not escaped.
  std::vector<std::string> path{};
  /// Without the "?".
  std::string query{};
  std::string body{};
};

/// Thread-safe.
using MockRegistry = std::function<http::Response(const Call&)>;

/// The process's in-memory registry of this name.
MockRegistry mock_registry(std::string_view name);

}  // namespace weir::schema_registry
