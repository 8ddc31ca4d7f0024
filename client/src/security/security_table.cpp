#include "client/src/security/security_table.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include <absl/strings/ascii.h>

#include "client/src/config/text.hpp"
#include "client/src/security/jaas.hpp"
#include "client/src/security/login_table.hpp"
#include "client/src/security/protocols.hpp"
#include "client/src/security/settings.hpp"
#include "client/src/security/tls_table.hpp"

namespace weir::client {
namespace {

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
                         &sasl.unsecured_principal,
                         &sasl.kerberos.keytab};
  return sasl.token_callback || sasl.custom_mechanism || sasl.oidc.is_set() || sasl.aws.signs_tokens ||
         std::ranges::any_of(texts, [](const std::string* given) { return !given->empty(); });
}

/// librdkafka's switch. It is not needed here, but `false` forbids what `sasl.oauthbearer.config` asks for.
Table unsigned_token_switch(const SaslConfig& sasl) {
  constexpr std::string_view name = "enable.sasl.oauthbearer.unsecure.jwt";
  const auto is_allowed = std::make_shared<bool>(true);
  return {.keys = {{name, flag(*is_allowed), "`false` forbids unsigned tokens. librdkafka's key."}},
          .rules = {{{name}, "true or unset where unsigned tokens are asked for", [is_allowed, &sasl] {
                       return *is_allowed || sasl.unsecured_principal.empty() || sasl.oidc.is_set();
                     }}}};
}

Setting mechanism(ClientConfig& config) {
  Setting setting = text(config.sasl.mechanism);
  setting.allowed =
      "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, AWS_MSK_IAM, GSSAPI or the name of a custom mechanism";
  return setting;
}

Setting jaas(SaslConfig& sasl) {
  const auto problem = std::make_shared<std::string>();
  const auto parse = [&sasl, problem](std::string_view value) {
    const Result<void> read = read_jaas(value, sasl);
    if (!read) *problem = read.error().cause();
    return read.has_value();
  };
  return {.allowed = "a login that Weir can use",
          .parse = parse,
          .show = [] { return std::string(); },
          .explain = [problem] { return *problem; },
          .is_secret = true};
}

/// librdkafka ignores this key where tokens come from an issuer, so only a rule can judge its value.
Table unsecured_login(SaslConfig& sasl) {
  constexpr std::string_view name = "sasl.oauthbearer.config";
  static constexpr std::string_view prefix = "principal=";
  std::string& principal = sasl.unsecured_principal;
  const auto is_understood = std::make_shared<bool>(true);
  const auto parse = [&principal, is_understood](std::string_view value) {
    *is_understood = value.empty() || (value.starts_with(prefix) && value.find(' ') == std::string_view::npos);
    if (*is_understood) principal = value.substr(std::min(prefix.size(), value.size()));
    return true;
  };
  const Setting setting{.allowed = "principal=NAME",
                        .parse = parse,
                        .show = [&principal] { return principal.empty() ? "" : std::string(prefix) + principal; },
                        .is_secret = true};
  return {.keys = {{.name = name,
                    .setting = setting,
                    .description = "Sends unsigned tokens, which only development brokers accept. librdkafka's key.",
                    .overlaps = true}},
          .rules = {{{name}, "principal=NAME, unless tokens come from an issuer", [is_understood, &sasl] {
                       return *is_understood || sasl.oidc.is_set();
                     }}}};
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
std::vector<Key> sasl_keys(ClientConfig& config) {
  SaslConfig& sasl = config.sasl;
  constexpr bool overlaps = true;
  return {
      {"sasl.mechanism", mechanism(config),
       "How to log in. Unset means GSSAPI if there is a Kerberos login.", {"sasl.mechanisms"}},
      {"sasl.jaas.config", jaas(sasl),
       "Java's way to give the login. Between this and the next three, the later setting wins. The keys after those "
       "win over its [options](logins.md).", {}, overlaps},
      {"sasl.username", text(sasl.username),
       "For PLAIN and SCRAM. librdkafka's key.", {}, overlaps},
      {"sasl.password", password(sasl.password),
       "For PLAIN and SCRAM. librdkafka's key.", {}, overlaps},
  };
}
// clang-format on

std::vector<Rule> rules(const ClientConfig& config) {
  const auto fits_servers = [&config] {
    return std::ranges::all_of(config.bootstrap_servers, [&](const std::string& server) {
      return scheme_fits(server, config.security_protocol);
    });
  };
  return {
      {{"security.protocol", "bootstrap.servers"}, "what the scheme of each bootstrap server says", fits_servers},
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
  const Key providers{"config.providers", unsupported("placeholders are not expanded; set the values themselves"),
                      "Refused."};
  return Table{{protocol}} + tls_table(config.ssl) + Table{sasl_keys(config)} + unsecured_login(config.sasl) +
         unsigned_token_switch(config.sasl) + login_table(config.sasl) + Table{{providers}, rules(config)};
}

}  // namespace weir::client
