#pragma once

#include <string>

namespace weir {

/// For Amazon MSK's IAM access control, which needs `weir::logins`. Credentials come from where AWS's own tools find
/// them; docs/logins.md lists the places.
struct AwsConfig {
  /// Whether OAUTHBEARER takes its tokens from here. The mechanism AWS_MSK_IAM needs no switch.
  bool signs_tokens = false;
  /// The cluster's. Empty takes it from the broker's host name, or else from the environment or the profile.
  std::string region{};
  /// A profile of the shared files, which is then the only source of credentials.
  std::string profile{};

  /// A role to assume with those credentials.
  std::string role_arn{};
  std::string role_session_name{};
  std::string role_external_id{};
  /// Keys to assume the role with, in place of any other credentials.
  std::string role_access_key_id{};
  std::string role_secret_access_key{};
  std::string role_session_token{};
  /// Whose STS is asked for a role. Empty means the region of the environment or the profile, or else the cluster's.
  std::string sts_region{};

  bool operator==(const AwsConfig&) const = default;
};

}  // namespace weir
