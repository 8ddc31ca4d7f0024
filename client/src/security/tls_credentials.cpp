#include "client/src/security/tls_credentials.hpp"

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <iterator>
#include <utility>

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "client/src/host/host.hpp"

namespace weir::client {
namespace {

Error refused_by_openssl(std::string_view what) {
  return {ErrorCode::invalid_config, fmt::format("cannot use {}: {}", what, take_openssl_error())};
}

/// Below zero if `time` has passed.
int compare_with_now(const ASN1_TIME* time) {
  std::time_t now = host().wall_time() / 1000;
  return X509_cmp_time(time, &now);
}

Result<void> add_certificates(const Result<Store>& store, Trust& trust) {
  if (!store) return store.error();
  auto certificates = store->certificates();
  if (!certificates) return certificates.error();
  std::ranges::move(*certificates, std::back_inserter(trust.certificates));
  return {};
}

/// Finds the certificate of `key` and its issuers. A store may hold them in any order, among others.
Result<Identity> identity_of(PrivateKey key, const Store& store) {
  auto certificates = store.key_certificates();
  if (!certificates) return certificates.error();
  Identity identity{.key = std::move(key)};
  const auto take = [&](auto&& is_wanted) {
    const auto found = std::ranges::find_if(*certificates, [&](auto& one) { return one && is_wanted(one.get()); });
    ERR_clear_error();
    if (found == certificates->end()) return false;
    identity.chain.push_back(std::move(*found));
    return true;
  };

  if (!take([&](X509* one) { return X509_check_private_key(one, identity.key.get()) == 1; })) {
    return store.refuse("none of its certificates belongs to the private key");
  }
  if (has_expired(*identity.chain.front())) return store.refuse("its certificate has expired");
  while (take([&](X509* one) { return X509_check_issued(one, identity.chain.back().get()) == X509_V_OK; })) {
  }
  return identity;
}

}  // namespace

bool has_expired(const X509& certificate) { return compare_with_now(X509_get0_notAfter(&certificate)) < 0; }

bool is_premature(const X509& certificate) { return compare_with_now(X509_get0_notBefore(&certificate)) > 0; }

Result<Trust> Trust::load(const SslConfig& config) {
  const std::string& path = config.truststore_location;
  Trust trust{.uses_system_store = path.empty() && config.truststore_certificates.empty()};
  if (!config.truststore_certificates.empty()) {
    const Store text = Store::from_text("ssl.truststore.certificates (ssl.ca.pem)", config.truststore_certificates);
    if (auto added = add_certificates(text, trust); !added) return added.error();
  }
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    trust.folder = path;
  } else if (!path.empty()) {
    const auto store = Store::load("ssl.truststore.location (ssl.ca.location)", path,
                                   {"ssl.truststore.password", config.truststore_password});
    if (auto added = add_certificates(store, trust); !added) return added.error();
  }
  return trust;
}

std::vector<std::filesystem::path> Trust::sources(const SslConfig& config) {
  if (!config.truststore_location.empty()) return {config.truststore_location};
  if (!config.truststore_certificates.empty()) return {};
  const auto setting = [](const char* variable, const char* fallback) {
    const char* value = std::getenv(variable);
    return value != nullptr ? value : fallback;
  };
  std::vector<std::filesystem::path> paths{setting(X509_get_default_cert_file_env(), X509_get_default_cert_file())};
  for (const auto folder : absl::StrSplit(setting(X509_get_default_cert_dir_env(), X509_get_default_cert_dir()), ':')) {
    paths.emplace_back(std::string(folder));
  }
  return paths;
}

Result<void> Trust::apply_to(SSL_CTX& context) const {
  const auto add = [&](const Certificate& one) {
    return X509_STORE_add_cert(SSL_CTX_get_cert_store(&context), one.get()) == 1;
  };
  if (!std::ranges::all_of(certificates, add) ||
      (uses_system_store && SSL_CTX_set_default_verify_paths(&context) != 1) ||
      (!folder.empty() && SSL_CTX_load_verify_dir(&context, folder.c_str()) != 1)) {
    return refused_by_openssl("the trust store");
  }
  return {};
}

Result<Identity> Identity::load(const SslConfig& config) {
  // Either password stands in for the other, as a PEM file and keytool's PKCS#12 each have only one.
  const auto or_else = [](const Password& proper, const Password& other) {
    return proper.value.empty() && !other.value.empty() ? Password{other.key, other.value, true} : proper;
  };
  const Password of_store{"ssl.keystore.password", config.keystore_password};
  const Password of_key{"ssl.key.password", config.key_password};
  const Password store_password = or_else(of_store, of_key);
  const Password key_password = or_else(of_key, of_store);

  const auto use = [&](const Result<Store>& with_key, const Result<Store>& with_certificates) -> Result<Identity> {
    if (!with_key) return with_key.error();
    if (!with_certificates) return with_certificates.error();
    auto key = with_key->private_key(key_password);
    return key ? identity_of(std::move(*key), *with_certificates) : key.error();
  };
  if (!config.keystore_location.empty()) {
    const auto store = Store::load("ssl.keystore.location", config.keystore_location, store_password);
    return use(store, store);
  }
  if (config.key_location.empty() && config.keystore_key.empty()) return Identity{};
  return use(
      config.key_location.empty() ? Store::from_text("ssl.keystore.key (ssl.key.pem)", config.keystore_key)
                                  : Store::load("ssl.key.location", config.key_location, store_password),
      config.certificate_location.empty()
          ? Store::from_text("ssl.keystore.certificate.chain (ssl.certificate.pem)", config.keystore_certificate_chain)
          : Store::load("ssl.certificate.location", config.certificate_location, store_password));
}

std::vector<std::filesystem::path> Identity::sources(const SslConfig& config) {
  if (!config.keystore_location.empty()) return {config.keystore_location};
  std::vector<std::filesystem::path> paths;
  for (const std::string& path : {config.key_location, config.certificate_location}) {
    if (!path.empty()) paths.emplace_back(path);
  }
  return paths;
}

Result<void> Identity::apply_to(SSL_CTX& context) const {
  if (!key) return {};
  const auto add = [&](const Certificate& issuer) { return SSL_CTX_add1_chain_cert(&context, issuer.get()) == 1; };
  if (SSL_CTX_use_certificate(&context, chain.front().get()) != 1 || SSL_CTX_use_PrivateKey(&context, key.get()) != 1 ||
      !std::all_of(chain.begin() + 1, chain.end(), add)) {
    return refused_by_openssl("the client's key and certificates (ssl.keystore.location, ssl.certificate.location)");
  }
  return {};
}

}  // namespace weir::client
