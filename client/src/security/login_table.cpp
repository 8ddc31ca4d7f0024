#include "client/src/security/login_table.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "client/src/config/text.hpp"
#include "client/src/security/settings.hpp"

namespace weir::client {
namespace {

/// For a key that names a Java class. `classes` are those whose work Weir does; one that starts with a dot is in
/// Kafka's package for security. `take` is given the name.
Setting java_class(std::vector<std::string_view> classes, std::string_view what, std::string_view instead,
                   std::function<void(std::string_view)> take = {}) {
  const auto parse = [classes = std::move(classes), take = std::move(take)](std::string_view name) {
    constexpr std::string_view package = "org.apache.kafka.common.security";
    if (name.starts_with(package)) name.remove_prefix(package.size());
    if (take) take(name);
    return name.empty() || std::ranges::count(classes, name) > 0;
  };
  return {.allowed = fmt::format("unset or {}, as Weir runs no Java class; {}", what, instead),
          .parse = parse,
          .show = [] { return std::string(); },
          .is_secret = true};
}

std::vector<Key> class_keys(SaslConfig& sasl) {
  constexpr std::string_view instead = "set ClientConfig::sasl.token_callback or custom_mechanism";
  static constexpr std::string_view aws_tokens = "software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler";
  static constexpr std::string_view jwt_bearer = ".oauthbearer.JwtBearerJwtRetriever";
  const Setting login_handler = java_class(
      {".oauthbearer.OAuthBearerLoginCallbackHandler", ".oauthbearer.secured.OAuthBearerLoginCallbackHandler",
       ".oauthbearer.internals.unsecured.OAuthBearerUnsecuredLoginCallbackHandler",
       "io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler", aws_tokens},
      "Kafka's, Strimzi's or AWS's handler", instead,
      [&sasl](std::string_view name) { sasl.aws.signs_tokens = name == aws_tokens; });
  const Setting client_handler =
      java_class({".authenticator.SaslClientCallbackHandler", ".kerberos.KerberosClientCallbackHandler",
                  ".oauthbearer.internals.OAuthBearerSaslClientCallbackHandler",
                  "software.amazon.msk.auth.iam.IAMClientCallbackHandler", aws_tokens},
                 "Kafka's or AWS's handler", instead, [&sasl](std::string_view name) {
                   if (name == aws_tokens) sasl.aws.signs_tokens = true;
                 });
  const Setting login = java_class(
      {".authenticator.DefaultLogin", ".kerberos.KerberosLogin", ".oauthbearer.internals.OAuthBearerRefreshingLogin"},
      "one of Kafka's", instead);
  const Setting retriever =
      java_class({".oauthbearer.DefaultJwtRetriever", ".oauthbearer.ClientCredentialsJwtRetriever",
                  ".oauthbearer.FileJwtRetriever", jwt_bearer},
                 "one of Kafka's", "set ClientConfig::sasl.token_callback", [&sasl](std::string_view name) {
                   if (name == jwt_bearer) sasl.oidc.grant = OidcGrant::jwt_bearer;
                 });
  const Setting validator = java_class({".oauthbearer.DefaultJwtValidator", ".oauthbearer.ClientJwtValidator"},
                                       "one of Kafka's", "check tokens in ClientConfig::sasl.token_callback");
  return {{"sasl.login.callback.handler.class", login_handler, "AWS's makes OAUTHBEARER log in with IAM."},
          {"sasl.client.callback.handler.class", client_handler, "Likewise."},
          {"sasl.login.class", login, "Has no effect."},
          {"sasl.oauthbearer.jwt.retriever.class", retriever, "`JwtBearerJwtRetriever` chooses that grant."},
          {"sasl.oauthbearer.jwt.validator.class", validator, "Has no effect: brokers validate tokens."}};
}

Setting grant_type(OidcGrant& grant) {
  using enum OidcGrant;
  Setting setting = choice(
      grant, {{"client_credentials", client_credentials}, {"urn:ietf:params:oauth:grant-type:jwt-bearer", jwt_bearer}});
  // Strimzi's options choose the others.
  setting.is_valid = [] { return true; };
  return setting;
}

/// Splits at commas, but as in librdkafka not at one after a backslash.
std::vector<std::string> split_at_bare_commas(std::string_view text) {
  std::vector<std::string> items(1);
  for (; !text.empty(); text.remove_prefix(1)) {
    if (text.front() == ',') {
      items.emplace_back();
      continue;
    }
    if (text.starts_with("\\,") || text.starts_with("\\\\")) text.remove_prefix(1);
    items.back() += text.front();
  }
  return items;
}

Setting token_extensions(std::map<std::string, std::string>& extensions) {
  const auto parse = [&extensions](std::string_view value) {
    std::string* last = nullptr;
    for (const std::string& part : split_at_bare_commas(value)) {
      const std::string_view item = trim(part);
      if (const std::size_t sign = item.find('='); sign != std::string_view::npos) {
        last = &extensions[std::string(trim(item.substr(0, sign)))];
        *last = trim(item.substr(sign + 1));
      } else if (!item.empty()) {
        if (last == nullptr) return false;
        // Java's syntax has dropped the backslash before this comma.
        last->append(",").append(item);
      }
    }
    return true;
  };
  const auto write = [](std::string* out, const auto& pair) {
    *out += pair.first + '=' + absl::StrReplaceAll(pair.second, {{",", "\\,"}, {"\\", "\\\\"}});
  };
  return {.allowed = "a list of name=value",
          .parse = parse,
          .show = [&extensions, write] { return absl::StrJoin(extensions, ",", write); },
          .is_secret = true};
}

Setting window_factor(double& factor) {
  return {.allowed = "a number from 0.5 to 1",
          .parse = [&factor](std::string_view value) { return absl::SimpleAtod(std::string(value), &factor); },
          .show = [&factor] { return fmt::format("{}", factor); },
          .is_valid = [&factor] { return factor >= 0.5 && factor <= 1; }};
}

Setting signing_algorithm(std::string& algorithm) {
  Setting setting = with_aliases(any_text(algorithm, "RS256 or ES256"), {{"rs256", "RS256"}, {"es256", "ES256"}});
  setting.is_valid = [&algorithm] { return algorithm == "RS256" || algorithm == "ES256"; };
  return setting;
}

/// GSSAPI is the default of Java and of librdkafka, so their files need not name it.
Setting kerberos_text(std::string& member, SaslConfig& sasl) {
  Setting setting = text(member);
  setting.parse = [&member, &sasl](std::string_view value) {
    if (value.empty()) return true;
    member = value;
    if (sasl.mechanism.empty()) sasl.mechanism = "GSSAPI";
    return true;
  };
  return setting;
}

// clang-format off
std::vector<Key> issuer_keys(OidcConfig& oidc) {
  Setting method = only({"default", "oidc"}, "");
  method.allowed = "default or oidc";
  return {
      {"sasl.oauthbearer.token.endpoint.url", secret(any_text(oidc.token_endpoint_url, "an https, http or file URL")),
       "Where OAUTHBEARER gets its [tokens](logins.md#oidc)."},
      {"sasl.oauthbearer.method", method,
       "Has no effect: the endpoint decides. librdkafka's key."},
      {"sasl.oauthbearer.grant.type", grant_type(oidc.grant),
       "What the issuer is shown. librdkafka's key."},
      {"sasl.oauthbearer.client.credentials.client.id", text(oidc.client_id),
       "The client's name at the issuer.", {"sasl.oauthbearer.client.id"}},
      {"sasl.oauthbearer.client.credentials.client.secret", password(oidc.client_secret),
       "Its secret.", {"sasl.oauthbearer.client.secret"}},
      {"sasl.oauthbearer.header.urlencode", flag(oidc.encodes_credentials),
       "Whether those two are form-encoded, as RFC 6749 demands. Java's default is `false`."},
      {"sasl.oauthbearer.scope", text(oidc.scope),
       "The scope to ask for."},
      {"sasl.oauthbearer.extensions", token_extensions(oidc.extensions),
       "Sent to brokers beside the token. A value may have commas. librdkafka's key."},
      {"sasl.oauthbearer.metadata.authentication.type",
       only({"none"}, "a cloud's own tokens come from ClientConfig::sasl.token_callback"), "Others are refused."},
      {"https.ca.location", with_aliases(path(oidc.ssl.truststore_location), {{"probe", ""}}),
       "Whom to trust as the issuer. By default the system's store. librdkafka's key."},
      {"https.ca.pem", pem(oidc.ssl.truststore_certificates),
       "The same, as text. librdkafka's key."},
      {"sasl.login.connect.timeout.ms", duration(oidc.connect_timeout, 1),
       "How long connecting to the issuer may take."},
      {"sasl.login.read.timeout.ms", duration(oidc.read_timeout, 1),
       "How much longer the whole request may take."},
      {"sasl.login.retry.backoff.ms", duration(oidc.retry_backoff, 0),
       "The first pause before the issuer is asked again."},
      {"sasl.login.retry.backoff.max.ms", duration(oidc.retry_backoff_max, 0),
       "That pause doubles up to this."},
      {"sasl.login.refresh.window.factor", window_factor(oidc.refresh_window_factor),
       "The part of a token's life after which a login fetches a new one."},
  };
}

std::vector<Key> assertion_keys(AssertionConfig& assertion) {
  return {
      {"sasl.oauthbearer.assertion.file", path(assertion.file),
       "An [assertion](logins.md#assertions) that somebody else has signed. The keys below are then not used."},
      {"sasl.oauthbearer.assertion.private.key.file", path(assertion.private_key_file),
       "A PEM key to sign assertions with."},
      {"sasl.oauthbearer.assertion.private.key.pem", pem(assertion.private_key_pem),
       "The same, as text. librdkafka's key."},
      {"sasl.oauthbearer.assertion.private.key.passphrase", password(assertion.private_key_passphrase),
       "For an encrypted key."},
      {"sasl.oauthbearer.assertion.algorithm", signing_algorithm(assertion.algorithm),
       "For an RSA key, or one on the curve P-256."},
      {"sasl.oauthbearer.assertion.template.file", path(assertion.template_file),
       "JSON with a `header` and a `payload`, whose claims win over the next three.",
       {"sasl.oauthbearer.assertion.jwt.template.file"}},
      {"sasl.oauthbearer.assertion.claim.iss", text(assertion.issuer),
       "By default the client's id."},
      {"sasl.oauthbearer.assertion.claim.sub", text(assertion.subject),
       "By default the client's id."},
      {"sasl.oauthbearer.assertion.claim.aud", text(assertion.audience),
       "By default the token endpoint."},
      {"sasl.oauthbearer.assertion.claim.exp.seconds", in_seconds(assertion.lifetime, 0, int32_max),
       "How long an assertion is valid."},
      {"sasl.oauthbearer.assertion.claim.nbf.seconds", in_seconds(assertion.backdating, 0, int32_max),
       "How long it has been valid already, for an issuer whose clock is behind."},
      {"sasl.oauthbearer.assertion.claim.jti.include", flag(assertion.includes_id),
       "Whether each has a random id. Java's default is `false`."},
  };
}

Table kerberos_table(SaslConfig& sasl) {
  KerberosConfig& kerberos = sasl.kerberos;
  return {.keys = {
      {"sasl.kerberos.service.name", kerberos_text(kerberos.service_name, sasl),
       "The first part of the brokers' principals."},
      {"sasl.kerberos.principal", kerberos_text(kerberos.principal, sasl),
       "By default the first of the keytab, or that of the ticket cache. librdkafka's key."},
      {"sasl.kerberos.keytab", kerberos_text(kerberos.keytab, sasl),
       "Without one, tickets come from the user's cache. librdkafka's key."},
  }, .idle_keys = {
      {"sasl.kerberos.kinit.cmd", "no command is run; set sasl.kerberos.keytab, or keep the ticket cache filled",
       {"/usr/bin/kinit", "kinit"}},
  }};
}
// clang-format on

}  // namespace

Table login_table(SaslConfig& sasl) {
  Table table = Table{issuer_keys(sasl.oidc)} + Table{assertion_keys(sasl.oidc.assertion)} + Table{class_keys(sasl)} +
                kerberos_table(sasl);
  for (Key& key : table.keys) key.prevails = true;
  return table;
}

}  // namespace weir::client
