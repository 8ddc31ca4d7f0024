#include "client/src/security/login_modules.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "client/src/config/known_keys.hpp"
#include "client/src/config/text.hpp"
#include "client/src/security/settings.hpp"
#include "client/src/security/tls_table.hpp"

namespace weir::client {
namespace {

Error bad_login(std::string cause) { return {ErrorCode::invalid_config, std::move(cause)}; }

/// What a module does with its options.
struct Options {
  std::vector<Key> keys{};
  /// Those that change nothing for a client, separated by spaces. One that ends in "_" or "." stands for all that start
  /// so.
  std::string_view idle{};
};

/// Empty if none is close.
std::string_view nearest_option(const Options& known, const std::string& name) {
  const std::string plain = plain_spelling(name);
  std::string_view nearest;
  for (const Key& key : known.keys) {
    const std::string other = plain_spelling(key.name);
    if (other == plain) return key.name;
    if (nearest.empty() && (other.ends_with('.' + plain) || resembles(plain, other))) nearest = key.name;
  }
  return nearest;
}

/// Whether an option's name may be the rest of a password that lacks its quotes.
bool may_be_part_of_secret(const Options& known, const JaasOptions& options, std::size_t index) {
  if (index == 0 || options[index - 1].is_closed) return false;
  const auto starts = [&](const std::string& family) { return options[index].name.starts_with(family); };
  if (std::ranges::any_of(split_list("aws client extension oauth. ssl. unsecured use"), starts)) return false;
  const auto before = std::ranges::find(known.keys, options[index - 1].name, &Key::name);
  return before == known.keys.end() || before->setting.is_secret;
}

Error unknown_option(const Options& known, const JaasOptions& options, std::size_t index) {
  constexpr std::string_view problem = "is not one that Weir knows for this module";
  if (may_be_part_of_secret(known, options, index)) {
    return bad_login(fmt::format("option number {} {}, or the value before it lacks its quotes", index + 1, problem));
  }
  const std::string& name = options[index].name;
  const std::string_view nearest = nearest_option(known, name);
  return bad_login(fmt::format("the option {} {}{}", quote(name), problem,
                               nearest.empty() ? "" : fmt::format("; did you mean {}?", nearest)));
}

Result<void> read_options(const Options& known, const JaasOptions& options) {
  const std::vector<std::string> idle = split_list(known.idle);
  for (std::size_t i = 0; i < options.size(); ++i) {
    const std::string& name = options[i].name;
    const auto key = std::ranges::find(known.keys, name, &Key::name);
    const auto covers = [&name](const std::string& it) {
      return it.ends_with('_') || it.ends_with('.') ? name.starts_with(it) : name == it;
    };
    if (key == known.keys.end()) {
      if (std::ranges::any_of(idle, covers)) continue;
      return unknown_option(known, options, i);
    }
    if (!key->setting.parse(options[i].value) || !key->setting.is_valid()) {
      return bad_login(fmt::format("the option {} must be {}", name, key->setting.allowed));
    }
  }
  return {};
}

Options password_options(SaslConfig& sasl) {
  return {{{"username", text(sasl.username)},
           {"password", password(sasl.password)},
           {"tokenauth", only({"false"}, "delegation tokens are not supported; use a SCRAM user")}},
          // These come with a login that was copied from a broker's file.
          "serviceName user_"};
}

std::vector<Key> aws_options(AwsConfig& aws) {
  return {{"awsProfileName", text(aws.profile)},
          {"awsRoleArn", text(aws.role_arn)},
          {"awsRoleSessionName", text(aws.role_session_name)},
          {"awsRoleExternalId", text(aws.role_external_id)},
          {"awsRoleAccessKeyId", text(aws.role_access_key_id)},
          {"awsRoleSecretAccessKey", password(aws.role_secret_access_key)},
          {"awsRoleSessionToken", password(aws.role_session_token)},
          {"awsStsRegion", text(aws.sts_region)},
          {"awsShouldUseFips", only({"false"}, "the variable AWS_USE_FIPS_ENDPOINT chooses those endpoints")}};
}

constexpr std::string_view idle_aws_options = "awsAddDefaultProviders awsDebugCreds awsMaxBackOffTimeMs awsMaxRetries";

std::vector<Key> strimzi_options(OidcConfig& oidc) {
  constexpr std::int32_t day = 86'400;
  return {{"oauth.token.endpoint.uri", text(oidc.token_endpoint_url)},
          {"oauth.access.token", password(oidc.access_token)},
          {"oauth.access.token.location", path(oidc.access_token_file)},
          {"oauth.client.id", text(oidc.client_id)},
          {"oauth.client.secret", password(oidc.client_secret)},
          {"oauth.client.assertion", password(oidc.assertion.text)},
          {"oauth.client.assertion.location", path(oidc.assertion.file)},
          {"oauth.client.assertion.type", text(oidc.assertion.type)},
          {"oauth.client.credentials.grant.type", text(oidc.grant_type)},
          {"oauth.refresh.token", password(oidc.refresh_token)},
          {"oauth.refresh.token.location", path(oidc.refresh_token_file)},
          {"oauth.password.grant.username", text(oidc.username)},
          {"oauth.password.grant.password", password(oidc.password)},
          {"oauth.scope", text(oidc.scope)},
          {"oauth.audience", text(oidc.audience)},
          {"oauth.max.token.expiry.seconds",
           with_aliases(in_seconds(oidc.max_token_lifetime, 0, int32_max), {{"-1", "0"}})},
          {"oauth.connect.timeout.seconds", in_seconds(oidc.connect_timeout, 1, day)},
          {"oauth.read.timeout.seconds", in_seconds(oidc.read_timeout, 1, day)},
          {"oauth.http.retry.pause.millis", duration(oidc.retry_backoff, 0)}};
}

constexpr std::string_view idle_strimzi_options =
    "oauth.access.token.is.jwt oauth.config.id oauth.enable.metrics oauth.fallback.username.claim "
    "oauth.fallback.username.prefix oauth.http.retries oauth.include.accept.header oauth.tokens.not.jwt "
    "oauth.username.claim oauth.username.prefix";

/// How a broker validates tokens. They come with a login that was copied from its file.
constexpr std::string_view validators_options =
    "oauth.check. oauth.crypto.provider. oauth.custom.claim.check oauth.fail.fast oauth.groups. oauth.introspection. "
    "oauth.jwks. oauth.server. oauth.userinfo. oauth.valid. oauth.validate. oauth.validation. "
    "unsecuredValidatorAllowableClockSkewMs unsecuredValidatorPrincipalClaimName unsecuredValidatorRequiredScope "
    "unsecuredValidatorScopeClaimName";

/// The options of Kafka's, Strimzi's and AWS's handlers share this module, and no name.
Result<void> apply_oauthbearer(JaasOptions options, SaslConfig& sasl) {
  OidcConfig& oidc = sasl.oidc;
  for (JaasOption& option : options) {
    if (option.name.starts_with("oauth.ssl.")) option.name.erase(0, option.name.find("ssl."));
    for (const std::string_view prefix : {"extension_", "oauth.sasl.extension."}) {
      if (!option.name.starts_with(prefix)) continue;
      oidc.extensions[option.name.substr(prefix.size())] = option.value;
      option.name = "extension_";
    }
  }
  const Options common = password_options(sasl);
  const Table kafka{{{"clientId", text(oidc.client_id)},
                     {"clientSecret", password(oidc.client_secret)},
                     {"scope", text(oidc.scope)},
                     {"unsecuredLoginStringClaim_sub", text(sasl.unsecured_principal)}}};
  const Table tls = tls_table(oidc.ssl);
  const Table all = Table{common.keys} + kafka + tls + Table{strimzi_options(oidc)} + Table{aws_options(sasl.aws)};
  const std::string idle =
      fmt::format("extension_ {} {} {} {}", common.idle, validators_options, idle_strimzi_options, idle_aws_options);
  if (auto read = read_options({all.keys, idle}, options); !read) return read;

  // Strimzi tells the grant from what it is given.
  if (!oidc.username.empty()) oidc.grant = OidcGrant::password;
  if (!oidc.refresh_token.empty() || !oidc.refresh_token_file.empty()) oidc.grant = OidcGrant::refresh_token;
  return check(tls);
}

/// IBM's module takes URLs.
std::string without_file_scheme(const std::string& place) {
  if (place.starts_with("file://")) return place.substr(place.find("//") + 2);
  return place.starts_with("file:") ? place.substr(place.find(':') + 1) : place;
}

Result<void> apply_kerberos(const JaasOptions& options, SaslConfig& sasl) {
  KerberosConfig& kerberos = sasl.kerberos;
  std::optional<bool> uses_keytab;
  bool uses_cache = false;
  const Options known{{{"serviceName", text(kerberos.service_name)},
                       {"principal", text(kerberos.principal)},
                       {"useKeyTab", flag(uses_keytab)},
                       {"keyTab", path(kerberos.keytab)},
                       {"useTicketCache", flag(uses_cache)},
                       {"ticketCache", path(kerberos.ticket_cache)},
                       // IBM's spellings.
                       {"useKeytab", path(kerberos.keytab)},
                       {"useDefaultKeytab", flag(uses_keytab)},
                       {"useCcache", path(kerberos.ticket_cache)},
                       {"useDefaultCcache", flag(uses_cache)}},
                      "clearPass client credsType debug doNotPrompt forwardable isInitiator noAddress "
                      "refreshKrb5Config renewable renewTGT renewTicket storeKey storePass tryFirstPass useFirstPass"};
  if (auto read = read_options(known, options); !read) return read;

  const bool is_ibms = std::ranges::count(options, "useKeytab", &JaasOption::name) > 0;
  if (!is_ibms && !uses_keytab.value_or(!uses_cache)) kerberos.keytab.clear();
  if (uses_keytab == true && kerberos.keytab.empty() && !uses_cache) {
    return bad_login("it asks for a keytab, but names none: add keyTab=\"PATH\"");
  }
  kerberos.keytab = without_file_scheme(kerberos.keytab);
  kerberos.ticket_cache = without_file_scheme(kerberos.ticket_cache);
  if (sasl.mechanism.empty()) sasl.mechanism = "GSSAPI";
  return {};
}

}  // namespace

Result<LoginModule> login_module_named(std::string_view java_class) {
  const auto is = [java_class](std::string_view ending) { return java_class.ends_with(ending); };
  if (is(".PlainLoginModule") || is(".ScramLoginModule")) return LoginModule::password;
  if (is(".OAuthBearerLoginModule")) return LoginModule::oauthbearer;
  if (is(".IAMLoginModule")) return LoginModule::aws_msk_iam;
  if (is(".Krb5LoginModule")) return LoginModule::kerberos;
  return bad_login(
      "its module is no PlainLoginModule, ScramLoginModule, OAuthBearerLoginModule, IAMLoginModule or Krb5LoginModule; "
      "supply any other as ClientConfig::sasl.custom_mechanism");
}

Result<void> apply_options(LoginModule module, const JaasOptions& options, SaslConfig& config) {
  // One of Streams' clients with a login of its own must keep nothing of the shared one.
  config.oidc = {};
  config.aws = {};
  config.kerberos = {};
  if (module == LoginModule::oauthbearer) return apply_oauthbearer(options, config);
  if (module == LoginModule::kerberos) return apply_kerberos(options, config);
  if (module == LoginModule::aws_msk_iam) return read_options({aws_options(config.aws), idle_aws_options}, options);
  return read_options(password_options(config), options);
}

}  // namespace weir::client
