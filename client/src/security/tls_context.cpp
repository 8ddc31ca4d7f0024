#include "client/src/security/tls_context.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>
#include <vector>

#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "client/src/config/text.hpp"
#include "client/src/security/stores.hpp"
#include "client/src/security/tls_socket.hpp"

namespace weir::client {
namespace {

Error bad_tls_config(std::string cause) { return {ErrorCode::invalid_config, std::move(cause)}; }

Result<void> trust(SSL_CTX* context, const Result<Store>& store) {
  if (!store) return store.error();
  const auto certificates = store->certificates();
  if (!certificates) return certificates.error();
  for (const Certificate& certificate : *certificates) {
    if (X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate.get()) != 1) {
      return store->refuse(take_openssl_error());
    }
  }
  return {};
}

Result<void> set_trust(SSL_CTX* context, const SslConfig& config) {
  SSL_CTX_set_verify(context, config.certificate_verification ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
  // As in Java, whatever the store holds is trusted, also if it is not a root.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);

  const std::string& path = config.truststore_location;
  if (!config.truststore_certificates.empty()) {
    auto added = trust(context, Store::from_text("ssl.truststore.certificates (ssl.ca.pem)",  //
                                                 config.truststore_certificates));
    if (!added || path.empty()) return added;
  }
  if (std::error_code ignored; !path.empty() && !std::filesystem::is_directory(path, ignored)) {
    return trust(context, Store::load("ssl.truststore.location (ssl.ca.location)", path,
                                      {"ssl.truststore.password", config.truststore_password}));
  }
  if ((path.empty() ? SSL_CTX_set_default_verify_paths(context) : SSL_CTX_load_verify_dir(context, path.c_str())) !=
      1) {
    return bad_tls_config(fmt::format("cannot use the trust store: {}", take_openssl_error()));
  }
  return {};
}

/// Presents the certificate of `key` and its issuers. A store may hold them in any order, among others.
Result<void> present(SSL_CTX* context, const PrivateKey& key, const Store& store) {
  auto certificates = store.certificates();
  if (!certificates) return certificates.error();
  const auto take = [&](auto&& is_wanted) {
    const auto found = std::ranges::find_if(*certificates, [&](auto& one) { return one && is_wanted(one.get()); });
    ERR_clear_error();
    return found == certificates->end() ? nullptr : std::move(*found);
  };

  Certificate last = take([&](X509* one) { return X509_check_private_key(one, key.get()) == 1; });
  if (!last) return store.refuse("none of its certificates belongs to the private key");
  if (X509_cmp_current_time(X509_get0_notAfter(last.get())) < 0) return store.refuse("its certificate has expired");
  if (SSL_CTX_use_certificate(context, last.get()) != 1 || SSL_CTX_use_PrivateKey(context, key.get()) != 1) {
    return store.refuse(take_openssl_error());
  }
  while (Certificate issuer = take([&](X509* one) { return X509_check_issued(one, last.get()) == X509_V_OK; })) {
    if (SSL_CTX_add1_chain_cert(context, issuer.get()) != 1) return store.refuse(take_openssl_error());
    last = std::move(issuer);
  }
  return {};
}

Result<void> set_identity(SSL_CTX* context, const SslConfig& config) {
  // Either password stands in for the other, as a PEM file and keytool's PKCS#12 each have only one.
  const Password of_store{"ssl.keystore.password", config.keystore_password};
  const Password of_key{"ssl.key.password", config.key_password};
  const Password& store_password = of_store.value.empty() && !of_key.value.empty() ? of_key : of_store;
  const Password& key_password = of_key.value.empty() && !of_store.value.empty() ? of_store : of_key;

  const auto use = [&](const Result<Store>& with_key, const Result<Store>& with_certificates) -> Result<void> {
    if (!with_key) return with_key.error();
    if (!with_certificates) return with_certificates.error();
    const auto key = with_key->private_key(key_password);
    return key ? present(context, *key, *with_certificates) : key.error();
  };
  if (!config.keystore_location.empty()) {
    const auto store = Store::load("ssl.keystore.location", config.keystore_location, store_password);
    return use(store, store);
  }
  if (config.key_location.empty() && config.keystore_key.empty()) return {};
  return use(
      config.key_location.empty() ? Store::from_text("ssl.keystore.key (ssl.key.pem)", config.keystore_key)
                                  : Store::load("ssl.key.location", config.key_location, store_password),
      config.certificate_location.empty()
          ? Store::from_text("ssl.keystore.certificate.chain (ssl.certificate.pem)", config.keystore_certificate_chain)
          : Store::load("ssl.certificate.location", config.certificate_location, store_password));
}

/// A new context has the limits of the system's openssl.cnf, or 0 for none. They are never widened.
Result<void> narrow_versions(SSL_CTX* context, long oldest, long newest) {
  oldest = std::max(oldest, SSL_CTX_get_min_proto_version(context));
  if (const long limit = SSL_CTX_get_max_proto_version(context); limit != 0) newest = std::min(newest, limit);
  if (oldest > newest) {
    return bad_tls_config(
        "the system's OpenSSL configuration (MinProtocol, MaxProtocol) allows no version of TLS that "
        "ssl.enabled.protocols and ssl.cipher.suites do");
  }
  SSL_CTX_set_min_proto_version(context, oldest);
  SSL_CTX_set_max_proto_version(context, newest);
  return {};
}

Result<void> set_versions_and_ciphers(SSL_CTX* context, const SslConfig& config) {
  const auto is_enabled = [&](std::string_view version) {
    return std::ranges::any_of(config.enabled_protocols, [&](const auto& name) { return same_word(name, version); });
  };
  bool has_1_2 = is_enabled("TLSv1.2");
  bool has_1_3 = is_enabled("TLSv1.3");

  if (!config.cipher_suites.empty()) {
    // OpenSSL keeps the suites of TLS 1.3 apart, and has names of its own for the older ones.
    std::vector<std::string> older;
    std::vector<std::string> newer;
    bool has_java_names = false;
    for (const std::string& name : config.cipher_suites) {
      if (!name.starts_with("TLS_")) {
        older.push_back(name);
        continue;
      }
      has_java_names = true;
      const std::string own_name = OPENSSL_cipher_name(name.c_str());
      if (own_name != "(NONE)") (own_name == name ? newer : older).push_back(own_name);
    }
    // An anonymous suite has no certificate to check, and a null one does not encrypt.
    const std::string older_list = absl::StrJoin(older, ":") + ":!aNULL:!eNULL";
    has_1_2 &= SSL_CTX_set_cipher_list(context, older_list.c_str()) == 1 && !older.empty();
    // A list in OpenSSL's names says nothing of TLS 1.3, unless it matches no suite at all.
    has_1_3 &= has_java_names
                   ? SSL_CTX_set_ciphersuites(context, absl::StrJoin(newer, ":").c_str()) == 1 && !newer.empty()
                   : ERR_peek_error() == 0;
    ERR_clear_error();
  }
  if (!has_1_2 && !has_1_3)
    return bad_tls_config("ssl.cipher.suites has no known suite for any of ssl.enabled.protocols");
  return narrow_versions(context, has_1_2 ? TLS1_2_VERSION : TLS1_3_VERSION, has_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION);
}

}  // namespace

Result<void> configure_tls(SSL_CTX& context, const SslConfig& config) {
  for (const auto set : {set_versions_and_ciphers, set_trust, set_identity}) {
    if (auto done = set(&context, config); !done) return done;
  }
  return {};
}

Result<TlsContext> TlsContext::load(const SslConfig& config) {
  ERR_clear_error();
  TlsContext tls;
  tls.checks_host_ = config.endpoint_identification;
  tls.context_ = {SSL_CTX_new(TLS_client_method()), SSL_CTX_free};
  if (!tls.context_) return Error(ErrorCode::system_error, take_openssl_error()).with_context("cannot set up TLS");
  if (auto done = configure_tls(*tls.context_, config); !done) return done.error();
  return tls;
}

std::unique_ptr<Socket> TlsContext::wrap(std::unique_ptr<Socket> inner, const std::string& host,
                                         std::function<void()> on_ready) const {
  return make_tls_socket(*context_, std::move(inner), host, checks_host_, std::move(on_ready));
}

}  // namespace weir::client
