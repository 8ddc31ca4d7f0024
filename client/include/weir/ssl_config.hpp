#pragma once

#include <string>
#include <vector>

namespace weir {

/// The keys that start with `ssl.`; docs/security.md describes them. A file's format is told from its content.
struct SslConfig {
  /// Whom to trust: a PEM, PKCS#12 or JKS file, or a hashed directory. Without this and the PEM text, the system's
  /// store.
  std::string truststore_location{};
  std::string truststore_password{};
  std::string truststore_certificates{};

  /// For mutual TLS, either one PEM, PKCS#12 or JKS file that holds key and certificates,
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

  bool operator==(const SslConfig&) const = default;
};

}  // namespace weir
