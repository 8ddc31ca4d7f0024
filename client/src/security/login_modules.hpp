#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <weir/security_config.hpp>

namespace weir::client {

/// The JAAS modules whose work Weir does.
enum class LoginModule { password, oauthbearer, aws_msk_iam, kerberos };

struct JaasOption {
  std::string name;
  std::string value;
  /// Quotes show that the next word is no part of the value.
  bool is_closed = false;
};
using JaasOptions = std::vector<JaasOption>;

Result<LoginModule> login_module_named(std::string_view java_class);

/// Replaces the OIDC, AWS and Kerberos parts of `config`. An error repeats no value.
Result<void> apply_options(LoginModule module, const JaasOptions& options, SaslConfig& config);

}  // namespace weir::client
