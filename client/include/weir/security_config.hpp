#pragma once

#include <string>

#include <weir/aws_config.hpp>
#include <weir/kerberos_config.hpp>
#include <weir/oidc_config.hpp>
#include <weir/sasl.hpp>
#include <weir/ssl_config.hpp>

namespace weir {

/// `ssl` in a name means TLS, and `sasl` a login. It must be what the brokers' listener expects.
enum class SecurityProtocol {
  plaintext,
  ssl,
  sasl_plaintext,
  sasl_ssl,
  unset,  ///< Plaintext, but a config that has certificates or a login is refused.
};

/// The keys that start with `sasl.`.
struct SaslConfig {
  /// "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM", "GSSAPI", or the name of
  /// `custom_mechanism`.
  std::string mechanism{};

  /// For PLAIN and SCRAM.
  std::string username{};
  std::string password{};

  /// OAUTHBEARER takes its tokens from the first of these four that is set.
  TokenCallback token_callback{};
  /// Also for AWS_MSK_IAM.
  AwsConfig aws{};
  OidcConfig oidc{};
  /// Sends unsigned tokens for this user. Only development brokers accept them.
  std::string unsecured_principal{};

  KerberosConfig kerberos{};

  /// If set, it is used whatever `mechanism` names.
  SaslMechanismFactory custom_mechanism{};
};

}  // namespace weir
