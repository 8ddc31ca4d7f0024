#pragma once

#include <chrono>
#include <string>

#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "client/src/security/stores.hpp"

namespace weir::test {

/// A new key and its certificate. Those with names of one length are also of one size.
struct Party {
  /// Without an issuer it is a CA. It is valid for a day, which starts `delay` after an hour ago.
  explicit Party(const std::string& name, const Party* issuer = nullptr, std::chrono::seconds delay = {}) {
    X509* made = certificate.get();
    X509_set_version(made, X509_VERSION_3);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
    const Party& signer = issuer != nullptr ? *issuer : *this;
    X509_set_issuer_name(made, X509_get_subject_name(signer.certificate.get()));
    X509_gmtime_adj(X509_getm_notBefore(made), delay.count() - 3'600);
    X509_gmtime_adj(X509_getm_notAfter(made), delay.count() + 82'800);
    X509_set_pubkey(made, key.get());
    const client::Owned<X509_EXTENSION, X509_EXTENSION_free> role(
        X509V3_EXT_conf_nid(nullptr, nullptr, NID_basic_constraints, issuer != nullptr ? "CA:FALSE" : "CA:TRUE"));
    X509_add_ext(made, role.get(), -1);
    X509_sign(made, signer.key.get(), nullptr);
  }

  std::string certificate_pem() const {
    return written([&](BIO* to) { PEM_write_bio_X509(to, certificate.get()); });
  }
  std::string certificate_der() const {
    return written([&](BIO* to) { i2d_X509_bio(to, certificate.get()); });
  }
  std::string key_der() const {
    return written([&](BIO* to) { i2d_PKCS8PrivateKeyInfo_bio(to, key.get()); });
  }
  std::string key_pem() const {
    return written([&](BIO* to) { PEM_write_bio_PrivateKey(to, key.get(), nullptr, nullptr, 0, nullptr, nullptr); });
  }

  client::PrivateKey key{EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519")};
  client::Certificate certificate{X509_new()};

 private:
  static std::string written(const auto& write) {
    const client::Owned<BIO, BIO_free> bio(BIO_new(BIO_s_mem()));
    write(bio.get());
    char* data = nullptr;
    const long size = BIO_get_mem_data(bio.get(), &data);
    return {data, data + size};
  }
};

inline std::string common_name(const X509* certificate) {
  if (certificate == nullptr) return "nobody";
  const ASN1_STRING* name = X509_NAME_ENTRY_get_data(X509_NAME_get_entry(X509_get_subject_name(certificate), 0));
  return {ASN1_STRING_get0_data(name), ASN1_STRING_get0_data(name) + ASN1_STRING_length(name)};
}

}  // namespace weir::test
