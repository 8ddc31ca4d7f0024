#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <weir/security_config.hpp>

#include "client/src/security/stores.hpp"

namespace weir::client {

/// Whom a client trusts. Errors are `invalid_config`.
struct Trust {
  static Result<Trust> load(const SslConfig& config);
  /// The files and folders that decide what `load` gives.
  static std::vector<std::filesystem::path> sources(const SslConfig& config);

  Result<void> apply_to(SSL_CTX& context) const;

  std::vector<Certificate> certificates{};
  /// A hashed directory.
  std::string folder{};
  bool uses_system_store = false;
};

/// Who a client is. It is empty without mutual TLS. Errors are `invalid_config`.
struct Identity {
  static Result<Identity> load(const SslConfig& config);
  static std::vector<std::filesystem::path> sources(const SslConfig& config);

  Result<void> apply_to(SSL_CTX& context) const;

  PrivateKey key{};
  /// The key's own certificate, and then its issuers.
  std::vector<Certificate> chain{};
};

bool has_expired(const X509& certificate);
bool is_premature(const X509& certificate);

}  // namespace weir::client
