#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <openssl/evp.h>
#include <openssl/x509.h>

#include <weir/result.hpp>

#include "client/src/security/jks.hpp"
#include "client/src/security/openssl.hpp"

namespace weir::client {

using Certificate = Owned<X509, X509_free>;
using PrivateKey = Owned<EVP_PKEY, EVP_PKEY_free>;

/// A password, and the config key that an error should blame for it.
struct Password {
  std::string_view key;
  const std::string& value;
  /// It was set for something else, and is tried because the proper one is not set.
  bool is_stand_in = false;
};

/// All of a file of at most 4 MiB. An error's cause is the bare problem.
Result<std::string> read_store_file(const std::filesystem::path& path);

/// Certificates and keys from one file or setting. Errors are `invalid_config` and name that source.
class Store {
 public:
  /// Reads a PEM, PKCS#12, JKS or DER file. `key` is the config key that gave the path.
  static Result<Store> load(std::string_view key, const std::string& path, const Password& password);
  static Result<Store> from_bytes(std::string source, std::string_view bytes, const Password& password);
  /// Takes PEM text, also with its line breaks lost.
  static Store from_text(std::string_view key, std::string_view pem);

  /// Those to trust, and at least one.
  Result<std::vector<Certificate>> certificates() const;
  /// Those among which a key's own certificate and its issuers are, and at least one.
  Result<std::vector<Certificate>> key_certificates() const;
  Result<PrivateKey> private_key(const Password& password) const;

  Error refuse(std::string_view problem) const;

 private:
  explicit Store(std::string source) : source_(std::move(source)) {}

  Result<std::string> to_pem(std::string_view bytes, const Password& password) const;
  Result<std::string> pkcs12_to_pem(std::string_view bytes, const Password& password) const;
  Result<const Jks::Key*> only_jks_key() const;
  Result<PrivateKey> jks_private_key(const Password& password) const;
  Result<std::vector<Certificate>> from_der(const std::vector<std::string>& certificates) const;

  std::string source_;
  /// The content is in one of these two.
  std::string pem_;
  std::optional<Jks> jks_;
};

}  // namespace weir::client
