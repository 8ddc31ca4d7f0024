#include "client/src/security/tls_table.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "client/src/config/text.hpp"
#include "client/src/security/settings.hpp"

namespace weir::client {
namespace {

/// Any of these may be named, since the content decides: Java too reads PKCS#12 where the type says JKS.
Setting store_type() {
  Setting setting = only({"", "PEM", "PKCS12", "JKS"}, "");
  setting.allowed = "PEM, PKCS12 or JKS";
  return setting;
}

/// To Java, "SSL" and "TLS" both mean any version.
Setting context_protocol() {
  Setting setting = only({"TLSv1.3", "TLSv1.2", "TLS", "SSL"}, "");
  setting.allowed = "TLSv1.3, TLSv1.2, TLS or SSL";
  return setting;
}

Setting list(std::vector<std::string>& member, std::string allowed) {
  const auto parse = [&member](std::string_view value) {
    member = split_list(value);
    return true;
  };
  return {.allowed = std::move(allowed), .parse = parse, .show = [&member] {
            return fmt::to_string(fmt::join(member, ","));
          }};
}

Setting tls_versions(std::vector<std::string>& versions) {
  Setting setting = list(versions, "a list with TLSv1.2 or TLSv1.3");
  setting.is_valid = [&versions] {
    return std::ranges::any_of(
        versions, [](const std::string& name) { return same_word(name, "TLSv1.2") || same_word(name, "TLSv1.3"); });
  };
  return setting;
}

// clang-format off
std::vector<Key> tls_keys(SslConfig& ssl) {
  return {
      {"ssl.truststore.location", with_aliases(path(ssl.truststore_location), {{"probe", ""}}),
       "Whom to trust: a PEM, PKCS#12 or JKS file, or a hashed directory. By default the system's store.",
       {"ssl.ca.location"}},
      {"ssl.truststore.password", password(ssl.truststore_password),
       "For a PKCS#12 or JKS trust store."},
      {"ssl.truststore.certificates", pem(ssl.truststore_certificates),
       "Certificates to trust.", {"ssl.ca.pem"}},
      {"ssl.truststore.type", store_type(),
       "The file's content decides."},
      {"ssl.keystore.location", path(ssl.keystore_location),
       "The client's key and certificates, in one PEM, PKCS#12 or JKS file."},
      {"ssl.keystore.password", password(ssl.keystore_password),
       "For a PKCS#12 or JKS key store."},
      {"ssl.keystore.type", store_type(),
       "As for the trust store."},
      {"ssl.keystore.key", pem(ssl.keystore_key),
       "The client's key.", {"ssl.key.pem"}},
      {"ssl.keystore.certificate.chain", pem(ssl.keystore_certificate_chain),
       "The client's certificate and its issuers.", {"ssl.certificate.pem"}},
      {"ssl.key.location", path(ssl.key_location),
       "The client's key, as a PEM file. librdkafka's key."},
      {"ssl.certificate.location", path(ssl.certificate_location),
       "The client's certificate and its issuers, as a PEM file. librdkafka's key."},
      {"ssl.key.password", password(ssl.key_password),
       "For an encrypted key."},
      {"ssl.endpoint.identification.algorithm",
       with_aliases(choice(ssl.endpoint_identification, {{"https", true}, {"none", false}}), {{"", "none"}}),
       "Whether a broker's certificate must be for the host that was dialled. Empty means `none`."},
      {"enable.ssl.certificate.verification", flag(ssl.certificate_verification),
       "`false` accepts any certificate, and so any impostor. librdkafka's key."},
      {"ssl.enabled.protocols", tls_versions(ssl.enabled_protocols),
       "The versions of TLS to offer. Older ones are never used."},
      {"ssl.cipher.suites", list(ssl.cipher_suites, "a list of Java's or OpenSSL's names"),
       "The cipher suites to offer. By default OpenSSL's. Anonymous and null suites are never used."},
  };
}

std::vector<Key> unsupported_tls_keys() {
  const Setting no_provider = unsupported("TLS comes from OpenSSL, which its own config file can extend");
  const Setting no_list = unsupported("OpenSSL's own config file sets curves and signature algorithms");
  return {
      {"ssl.keymanager.algorithm", only({"SunX509", "NewSunX509", "PKIX"}, "the key comes from ssl.keystore.location"),
       "NewSunX509 and PKIX pass too."},
      {"ssl.trustmanager.algorithm", only({"PKIX", "SunX509"}, "OpenSSL checks chains against ssl.truststore.location"),
       "SunX509 passes too."},
      {"ssl.secure.random.implementation", no_provider, "Refused."},
      {"ssl.protocol", context_protocol(), "Has no effect: `ssl.enabled.protocols` decides."},
      {"ssl.engine.factory.class", no_provider, "Refused."},
      {"ssl.engine.location", no_provider, "Refused."},
      {"security.providers", no_provider, "Refused."},
      {"ssl.provider", no_provider, "Refused."},
      {"ssl.providers", no_provider, "Refused."},
      {"ssl.curves.list", no_list, "Refused."},
      {"ssl.sigalgs.list", no_list, "Refused."},
      {"ssl.crl.location", unsupported("revocation lists are not checked; use short-lived certificates"),
       "Refused."},
  };
}
// clang-format on

std::vector<Rule> identity_rules(const SslConfig& ssl) {
  const auto keys = [&ssl] { return int{!ssl.key_location.empty()} + int{!ssl.keystore_key.empty()}; };
  const auto chains = [&ssl] {
    return int{!ssl.certificate_location.empty()} + int{!ssl.keystore_certificate_chain.empty()};
  };
  return {
      {{"ssl.keystore.location"},
       "unset if the client's key or certificate is given on its own",
       [=, &ssl] { return ssl.keystore_location.empty() || keys() + chains() == 0; }},
      {{"ssl.key.location", "ssl.keystore.key", "ssl.certificate.location", "ssl.keystore.certificate.chain"},
       "part of a pair: one key and one certificate chain, each as a file or as text",
       [=] { return keys() == chains() && keys() <= 1; }},
  };
}

}  // namespace

Table tls_table(SslConfig& ssl) { return Table{tls_keys(ssl)} + Table{unsupported_tls_keys(), identity_rules(ssl)}; }

}  // namespace weir::client
