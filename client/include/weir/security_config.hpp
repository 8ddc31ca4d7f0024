#pragma once

#include <string>
#include <vector>

#include <weir/kerberos_config.hpp>
#include <weir/sasl.hpp>

namespace weir {

/// `ssl` in a name means TLS, and `sasl` a login. It must be what the brokers' listener expects.
enum class SecurityProtocol {
  plaintext,
  ssl,
  sasl_plaintext,
  sasl_ssl,
  unset,  ///< Plaintext, but a config that has certificates or a login is refused.
};

/// The keys that start with `ssl.`; docs/security.md describes them. Files are read when a client is opened, and their
/// format is told from their content.
struct SslConfig {
  /// Whom to trust: a PEM or PKCS#12 file, or a hashed directory. Without this and the PEM text, the system's store.
  std::string truststore_location{};
  std::string truststore_password{};
  std::string truststore_certificates{};

  /// For mutual TLS, either one PEM or PKCS#12 file that holds key and certificates,
  std::string keystore_location{};
  std::string keystore_password{};
  /// or the two apart, each as a PEM file or as PEM text.
  std::string key_location{};
  std::string certificate_location{};
  std::string keystore_key{};
  std::string keystore_certificate_chain{};
  /// For an encrypted key.
  std::string key_password{};

  /// Whether a broker's certificate must be for the host that was dialled: `ssl.endpoint.identification.algorithm`.
  bool endpoint_identification = true;
  /// False accepts any certificate, and so any impostor: `enable.ssl.certificate.verification`.
  bool certificate_verification = true;

  std::vector<std::string> enabled_protocols{"TLSv1.2", "TLSv1.3"};
  /// In Java's or OpenSSL's names. Empty takes OpenSSL's defaults.
  std::vector<std::string> cipher_suites{};
};

/// The keys that start with `sasl.`.
struct SaslConfig {
  /// "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", or the name of `custom_mechanism`.
  std::string mechanism{};

  /// For PLAIN and SCRAM.
  std::string username{};
  std::string password{};

  /// For OAUTHBEARER.
  TokenCallback token_callback{};
  /// Without a callback, OAUTHBEARER sends unsigned tokens for this user. Only development brokers accept them.
  std::string unsecured_principal{};

  KerberosConfig kerberos{};

  /// If set, it is used whatever `mechanism` names.
  SaslMechanismFactory custom_mechanism{};
};

}  // namespace weir
