#include "client/src/security/security_table.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "client/src/config/text.hpp"
#include "client/src/security/jaas.hpp"
#include "client/src/security/protocols.hpp"

namespace weir::client {
namespace {

Setting secret(Setting setting) {
  setting.is_secret = true;
  return setting;
}

Setting any_text(std::string& member, std::string allowed) {
  Setting setting = text(member);
  setting.allowed = std::move(allowed);
  setting.is_valid = [] { return true; };
  return setting;
}

Setting path(std::string& member) { return any_text(member, "a path"); }
Setting password(std::string& member) { return secret(any_text(member, "text")); }
Setting pem(std::string& member) { return secret(any_text(member, "PEM text")); }

/// The value stays out of the error, as some of these hold credentials.
Setting unsupported(std::string_view reason) { return secret(only({""}, reason)); }

/// Any of these may be named, since the content decides: Java too reads PKCS#12 where the type says JKS.
Setting store_type() {
  Setting setting = only({"", "PEM", "PKCS12", "JKS"}, "");
  setting.allowed = "PEM, PKCS12 or JKS";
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

Setting protocol_choice(SecurityProtocol& protocol) {
  using enum SecurityProtocol;
  Setting setting = choice(
      protocol, {{"PLAINTEXT", plaintext}, {"SSL", ssl}, {"SASL_PLAINTEXT", sasl_plaintext}, {"SASL_SSL", sasl_ssl}});
  // An empty value stays an error: it may be a variable that was not filled in.
  setting.show = [&protocol, show = std::move(setting.show)] { return protocol == unset ? "" : show(); };
  setting.is_valid = [&protocol, is_valid = std::move(setting.is_valid)] { return protocol == unset || is_valid(); };
  return setting;
}

bool has_certificates_or_login(const ClientConfig& config) {
  const SslConfig& ssl = config.ssl;
  const SaslConfig& sasl = config.sasl;
  const std::array texts{&ssl.truststore_location,
                         &ssl.truststore_certificates,
                         &ssl.keystore_location,
                         &ssl.key_location,
                         &ssl.certificate_location,
                         &ssl.keystore_key,
                         &ssl.keystore_certificate_chain,
                         &sasl.mechanism,
                         &sasl.username,
                         &sasl.password,
                         &sasl.unsecured_principal};
  return sasl.token_callback || sasl.custom_mechanism ||
         std::ranges::any_of(texts, [](const std::string* given) { return !given->empty(); });
}

/// librdkafka's switch. It is not needed here, but `false` forbids what `sasl.oauthbearer.config` asks for.
Table unsigned_token_switch(const SaslConfig& sasl) {
  constexpr std::string_view name = "enable.sasl.oauthbearer.unsecure.jwt";
  const auto is_allowed = std::make_shared<bool>(true);
  return {.keys = {{name, flag(*is_allowed), "`false` forbids unsigned tokens. librdkafka's key."}},
          .rules = {{{name}, "true or unset where unsigned tokens are asked for", [is_allowed, &sasl] {
                       return *is_allowed || sasl.unsecured_principal.empty();
                     }}}};
}

Setting mechanism(ClientConfig& config) {
  Setting setting = text(config.sasl.mechanism);
  setting.allowed = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or the name of a custom mechanism";
  return setting;
}

Setting jaas(SaslConfig& sasl) {
  const auto problem = std::make_shared<std::string>();
  const auto parse = [&sasl, problem](std::string_view value) {
    const Result<void> read = read_jaas(value, sasl);
    if (!read) *problem = read.error().cause();
    return read.has_value();
  };
  return {.allowed = "Kafka's PlainLoginModule, ScramLoginModule or OAuthBearerLoginModule, with its options",
          .parse = parse,
          .show = [] { return std::string(); },
          .explain = [problem] { return *problem; },
          .is_secret = true};
}

Setting unsecured_login(std::string& principal) {
  static constexpr std::string_view prefix = "principal=";
  const auto parse = [&principal](std::string_view value) {
    if (!value.empty() && (!value.starts_with(prefix) || value.find(' ') != std::string_view::npos)) return false;
    principal = value.substr(std::min(prefix.size(), value.size()));
    return true;
  };
  return {.allowed = "principal=NAME",
          .parse = parse,
          .show = [&principal] { return principal.empty() ? "" : std::string(prefix) + principal; },
          .is_secret = true};
}

/// A scheme is the name of a listener. One of Kafka's four must match; any other must get what its name promises.
bool scheme_fits(std::string_view server, SecurityProtocol protocol) {
  if (protocol == SecurityProtocol::unset) protocol = SecurityProtocol::plaintext;
  const std::size_t end = server.find("://");
  if (end == std::string_view::npos) return true;
  const std::string scheme = absl::AsciiStrToLower(std::string(trim(server.substr(0, end))));
  if (SecurityProtocol named{}; protocol_choice(named).parse(scheme)) return named == protocol;
  const auto has = [&](std::string_view word) { return scheme.find(word) != std::string_view::npos; };
  return (uses_tls(protocol) || !(has("ssl") || has("tls") || has("https"))) && (uses_sasl(protocol) || !has("sasl"));
}

// clang-format off
std::vector<Key> tls_keys(SslConfig& ssl) {
  return {
      {"ssl.truststore.location", with_aliases(path(ssl.truststore_location), {{"probe", ""}}),
       "Whom to trust: a PEM or PKCS#12 file, or a hashed directory. By default the system's store.",
       {"ssl.ca.location"}},
      {"ssl.truststore.password", password(ssl.truststore_password),
       "For a PKCS#12 trust store."},
      {"ssl.truststore.certificates", pem(ssl.truststore_certificates),
       "Certificates to trust.", {"ssl.ca.pem"}},
      {"ssl.truststore.type", store_type(),
       "The file's content decides. A file that really is JKS is an error."},
      {"ssl.keystore.location", path(ssl.keystore_location),
       "The client's key and certificates, in one PEM or PKCS#12 file."},
      {"ssl.keystore.password", password(ssl.keystore_password),
       "For a PKCS#12 key store."},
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

std::vector<Key> sasl_keys(ClientConfig& config) {
  SaslConfig& sasl = config.sasl;
  constexpr bool overlaps = true;
  return {
      {"sasl.mechanism", mechanism(config),
       "How to log in.", {"sasl.mechanisms"}},
      {"sasl.jaas.config", jaas(sasl),
       "Java's way to give the login. Between this and the next three, the later setting wins.", {}, overlaps},
      {"sasl.username", text(sasl.username),
       "For PLAIN and SCRAM. librdkafka's key.", {}, overlaps},
      {"sasl.password", password(sasl.password),
       "For PLAIN and SCRAM. librdkafka's key.", {}, overlaps},
      {"sasl.oauthbearer.config", unsecured_login(sasl.unsecured_principal),
       "Sends unsigned tokens, which only development brokers accept. librdkafka's key.", {}, overlaps},
  };
}

std::vector<Key> unsupported_keys() {
  const Setting no_class =
      unsupported("Weir runs no Java class; set ClientConfig::sasl.token_callback or custom_mechanism");
  const Setting no_provider = unsupported("TLS comes from OpenSSL, which its own config file can extend");
  const Setting no_list = unsupported("OpenSSL's own config file sets curves and signature algorithms");
  return {
      {"sasl.login.callback.handler.class", no_class, "Refused."},
      {"sasl.client.callback.handler.class", no_class, "Refused."},
      {"sasl.login.class", no_class, "Refused."},
      {"sasl.oauthbearer.token.endpoint.url",
       unsupported("Weir does not fetch tokens; fetch them in ClientConfig::sasl.token_callback"),
       "Refused."},
      {"sasl.oauthbearer.extensions", unsupported("ClientConfig::sasl.token_callback returns the extensions"),
       "Refused."},
      {"sasl.oauthbearer.method", only({"default"}, "tokens come from ClientConfig::sasl.token_callback"),
       "`oidc` is refused."},
      {"sasl.oauthbearer.metadata.authentication.type",
       only({"none"}, "tokens come from ClientConfig::sasl.token_callback"), "Others are refused."},
      {"sasl.oauthbearer.jwt.retriever.class",
       only({"", "org.apache.kafka.common.security.oauthbearer.DefaultJwtRetriever"},
            "tokens come from ClientConfig::sasl.token_callback"), "Java's default passes too."},
      {"sasl.oauthbearer.jwt.validator.class",
       only({"", "org.apache.kafka.common.security.oauthbearer.DefaultJwtValidator"},
            "Weir runs no Java class; check tokens in ClientConfig::sasl.token_callback"),
       "Java's default passes too."},
      {"ssl.keymanager.algorithm", only({"SunX509", "NewSunX509", "PKIX"}, "the key comes from ssl.keystore.location"),
       "NewSunX509 and PKIX pass too."},
      {"ssl.trustmanager.algorithm", only({"PKIX", "SunX509"}, "OpenSSL checks chains against ssl.truststore.location"),
       "SunX509 passes too."},
      {"ssl.secure.random.implementation", no_provider, "Refused."},
      {"ssl.protocol", only({"TLSv1.3", "TLSv1.2", "TLS"}, "older versions are never used"),
       "TLSv1.2 and TLS pass too; `ssl.enabled.protocols` decides."},
      {"ssl.engine.factory.class", no_provider, "Refused."},
      {"ssl.engine.location", no_provider, "Refused."},
      {"security.providers", no_provider, "Refused."},
      {"ssl.provider", no_provider, "Refused."},
      {"ssl.providers", no_provider, "Refused."},
      {"ssl.curves.list", no_list, "Refused."},
      {"ssl.sigalgs.list", no_list, "Refused."},
      {"ssl.crl.location", unsupported("revocation lists are not checked; use short-lived certificates"),
       "Refused."},
      {"config.providers", unsupported("placeholders are not expanded; set the values themselves"),
       "Refused."},
  };
}
// clang-format on

std::vector<Rule> rules(const ClientConfig& config) {
  const SslConfig& ssl = config.ssl;
  const auto fits_servers = [&config] {
    return std::ranges::all_of(config.bootstrap_servers, [&](const std::string& server) {
      return scheme_fits(server, config.security_protocol);
    });
  };
  const auto keys = [&ssl] { return int{!ssl.key_location.empty()} + int{!ssl.keystore_key.empty()}; };
  const auto chains = [&ssl] {
    return int{!ssl.certificate_location.empty()} + int{!ssl.keystore_certificate_chain.empty()};
  };
  return {
      {{"security.protocol", "bootstrap.servers"}, "what the scheme of each bootstrap server says", fits_servers},
      {{"ssl.keystore.location"},
       "unset if the client's key or certificate is given on its own",
       [=, &ssl] { return ssl.keystore_location.empty() || keys() + chains() == 0; }},
      {{"ssl.key.location", "ssl.keystore.key", "ssl.certificate.location", "ssl.keystore.certificate.chain"},
       "part of a pair: one key and one certificate chain, each as a file or as text",
       [=] { return keys() == chains() && keys() <= 1; }},
      {{"security.protocol"},
       "set where there are certificates or a login: to SSL, SASL_SSL or SASL_PLAINTEXT, or to PLAINTEXT to connect "
       "without them",
       [&config] { return config.security_protocol != SecurityProtocol::unset || !has_certificates_or_login(config); }},
  };
}

}  // namespace

Table security_table(ClientConfig& config) {
  const Key protocol{"security.protocol", protocol_choice(config.security_protocol),
                     "How connections are [secured](security.md). Unset means PLAINTEXT."};
  return Table{{protocol}} + Table{tls_keys(config.ssl)} + Table{sasl_keys(config)} +
         unsigned_token_switch(config.sasl) + Table{unsupported_keys(), rules(config)};
}

}  // namespace weir::client
