#pragma once

#include <string>
#include <string_view>

#include <weir/result.hpp>

#include "logins/src/aws/profiles.hpp"

// Where AWS's services are. Nothing here uses the network, and every error is `invalid_config`.

namespace weir::logins::aws {

struct Settings {
  Variables variables{};
  /// The one in use.
  Fields profile{};

  /// The variable, or else the profile's key.
  std::string get(const char* variable, std::string_view key) const;
};

/// Empty unless the host is one of MSK's.
std::string region_of_host(const std::string& host);
/// Empty if neither the environment nor the profile has one.
std::string default_region(const Settings& settings);
/// A region becomes part of a host name.
Result<void> check_region(const std::string& region);

Result<std::string> sts_url(const Settings& settings, const std::string& region);
/// Empty outside a container that is given credentials.
Result<std::string> container_url(const Settings& settings);
/// Without a final slash. Empty if the service is disabled.
Result<std::string> instance_metadata_url(const Settings& settings);

}  // namespace weir::logins::aws
