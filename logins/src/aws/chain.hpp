#pragma once

#include <string>
#include <vector>

#include <weir/aws_config.hpp>

#include "logins/src/aws/credentials.hpp"
#include "logins/src/aws/profiles.hpp"

namespace weir::logins::aws {

struct Identity {
  CredentialSource source{};
  /// The cluster's, for a broker whose name does not tell.
  std::string region{};
  /// Why the user may have meant another source, for a warning. Mostly empty.
  std::string doubt{};
};

/// Picks the first source that is configured, without using the network. No other is ever tried, so that a failure
/// cannot turn a client into somebody else. Fails with `invalid_config`.
Result<Identity> choose_identity(const AwsConfig& config, const std::vector<std::string>& bootstrap_hosts,
                                 const Variables& variables);

}  // namespace weir::logins::aws
