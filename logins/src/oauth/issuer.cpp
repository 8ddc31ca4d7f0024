#include "logins/src/oauth/issuer.hpp"

#include <algorithm>
#include <chrono>

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "client/src/config/suspect_values.hpp"
#include "client/src/security/tls_context.hpp"
#include "logins/src/base/text.hpp"
#include "logins/src/oauth/jwt.hpp"

namespace weir::logins {
namespace {

Error incomplete(std::string_view what) {
  return {ErrorCode::invalid_config, fmt::format("a token endpoint is set, but {}", what)};
}

std::string cure_for(std::string_view error, const OidcConfig& config) {
  constexpr const char* check_assertion =
      "check the assertion's key and claims (sasl.oauthbearer.assertion.*), and this machine's clock";
  for (const auto& [name, value] : http::Pairs{{"client's id", config.client_id},
                                               {"client's secret", config.client_secret},
                                               {"password", config.password},
                                               {"refresh token", config.refresh_token},
                                               {"assertion", config.assertion.text}}) {
    if (client::is_placeholder(value)) return fmt::format("the {} {}", name, client::placeholder_remark);
  }
  if (error == "invalid_scope") {
    return "ask for a scope that it grants this client, in sasl.oauthbearer.scope or the JAAS option scope or "
           "oauth.scope";
  }
  if (error == "unsupported_grant_type") return "check sasl.oauthbearer.grant.type, and that the issuer has it enabled";
  if (error == "invalid_grant" && config.grant == OidcGrant::refresh_token) return "get a new oauth.refresh.token";
  if (error == "invalid_grant" && config.grant == OidcGrant::password) {
    return "check oauth.password.grant.username and oauth.password.grant.password";
  }
  const bool blames_client = error == "invalid_client" || error == "unauthorized_client";
  if (has_assertion(config.assertion) && (config.grant != OidcGrant::jwt_bearer || !blames_client)) {
    return check_assertion;
  }
  const std::string credentials = config.client_id + config.client_secret;
  if (config.encodes_credentials && http::escape(credentials) != credentials) {
    return "check the client's id and secret, and that it may use this grant; an issuer that does not decode them "
           "needs sasl.oauthbearer.header.urlencode=false";
  }
  return "check the client's id and secret, and that it may use this grant";
}

Error refusal_in(const http::Response& response, const OidcConfig& config, const std::vector<std::string>& secrets) {
  const Fields fields = parse_json_fields(response.body).value_or(Fields());
  // The second names are Okta's.
  const auto either = [&fields](const char* name, const char* other) {
    return field(fields, fields.contains(name) ? name : other);
  };
  const std::string error = either("error", "errorCode");
  std::string cause = fmt::format("HTTP status {}", response.status);
  for (const std::string& words : {error, either("error_description", "errorSummary")}) {
    if (const std::string shown = safe_to_show(words, secrets); !shown.empty()) cause += ", " + shown;
  }
  if (response.is_passing_failure() || error == "temporarily_unavailable" || error == "server_error") {
    return {ErrorCode::service_unavailable, "the issuer is unavailable: " + cause};
  }
  if (response.status == 400 || response.status == 401 || (response.status == 403 && !error.empty())) {
    return {ErrorCode::sasl_authentication_failed,
            fmt::format("the issuer refused: {}; {}", cause, cure_for(error, config))};
  }
  return {ErrorCode::service_refused, cause + "; check sasl.oauthbearer.token.endpoint.url"};
}

Error unreachable(const Error& error, const std::string& url) {
  // The caller names the endpoint.
  const std::string prefix = *http::shown(url) + ": ";
  const std::string cause = error.cause().substr(error.cause().starts_with(prefix) ? prefix.size() : 0);
  // Its TLS files were good at the start.
  if (error.code() == ErrorCode::invalid_config) return {ErrorCode::service_unavailable, cause};
  // OpenSSL's words for an answer in plain HTTP depend on its version.
  if (absl::StrContains(cause, "wrong version number") || absl::StrContains(cause, "packet length too long")) {
    return {ErrorCode::tls_failed,
            "that port does not speak TLS; use the issuer's port for HTTPS, or http:// in its URL"};
  }
  if (error.code() != ErrorCode::tls_failed) return {error.code(), cause};
  return {error.code(), cause +
                            "; TLS to the issuer is set by https.ca.location or by the ssl.* options in "
                            "sasl.jaas.config, and not by the brokers' keys"};
}

/// Stores are blamed under the names of the brokers' keys, which do not apply to the issuer.
Error in_issuers_names(const Error& error) {
  const std::string cause = absl::StrReplaceAll(
      error.cause(),
      {{"ssl.truststore.location (ssl.ca.location)", "its trust store"},
       {"ssl.truststore.certificates (ssl.ca.pem)", "its trusted certificates"},
       {"ssl.keystore.location", "its key store"},
       {"ssl.truststore.password", "the JAAS option oauth.ssl.truststore.password or ssl.truststore.password"},
       {"ssl.keystore.password", "the JAAS option oauth.ssl.keystore.password or ssl.keystore.password"},
       {"ssl.key.password", "the JAAS option oauth.ssl.key.password or ssl.key.password"}});
  return {error.code(), "TLS to the issuer of tokens: " + cause};
}

}  // namespace

Result<void> Issuer::check() {
  const bool asserts = has_assertion(config_.assertion);
  const bool has_certificate =
      !(config_.ssl.keystore_location + config_.ssl.key_location + config_.ssl.keystore_key).empty();
  if (config_.grant == OidcGrant::jwt_bearer && !asserts) {
    return incomplete(
        "no assertion for the JWT bearer grant: set sasl.oauthbearer.assertion.file or "
        "sasl.oauthbearer.assertion.private.key.file");
  }
  if (!asserts && config_.client_id.empty()) {
    return incomplete(
        "no client id: set sasl.oauthbearer.client.credentials.client.id, or clientId in sasl.jaas.config");
  }
  if (config_.grant == OidcGrant::client_credentials && !asserts && !has_certificate && config_.client_secret.empty()) {
    return incomplete(
        "no client secret: set sasl.oauthbearer.client.credentials.client.secret, clientSecret in sasl.jaas.config, "
        "or an assertion");
  }
  if (config_.grant == OidcGrant::password && (config_.username.empty() || config_.password.empty())) {
    return incomplete("no user or no password: set oauth.password.grant.username and oauth.password.grant.password");
  }
  if (http::parse_url(config_.token_endpoint_url)->uses_tls) {
    const auto tls = client::TlsContext::load(config_.ssl);
    if (!tls) return in_issuers_names(tls.error());
  }
  if (const auto asked = question(); !asked) return asked.error();
  return {};
}

Result<Lease<std::string>> Issuer::fetch(const std::stop_token& stop) {
  const Result<Question> asked = question();
  if (!asked) return as_passing(asked.error());
  const Result<http::Response> response = http::send(asked->request, stop);
  if (!response) return unreachable(response.error(), config_.token_endpoint_url);
  if (!response->is_success()) return refusal_in(*response, config_, asked->secrets);
  return take_token(*response);
}

Result<Issuer::Question> Issuer::question() {
  Result<http::Pairs> granted = grant_fields();
  if (!granted) return granted.error();
  http::Pairs& fields = *granted;
  Question question{{.method = "POST",
                     .url = config_.token_endpoint_url,
                     .headers = {{"Accept", "application/json"}, {"Content-Type", "application/x-www-form-urlencoded"}},
                     .ssl = &config_.ssl,
                     .connect_timeout = config_.connect_timeout,
                     .timeout = config_.connect_timeout + config_.read_timeout},
                    {config_.client_secret, http::escape(config_.client_secret)}};

  // A client proves who it is in one way only.
  if (config_.grant != OidcGrant::jwt_bearer && has_assertion(config_.assertion)) {
    const Result<std::string> assertion = make_assertion(config_);
    if (!assertion) return assertion.error();
    fields.emplace_back("client_assertion_type", config_.assertion.type);
    fields.emplace_back("client_assertion", *assertion);
    fields.emplace_back("client_id", config_.client_id);
  } else if (config_.client_secret.empty()) {
    fields.emplace_back("client_id", config_.client_id);
  } else {
    const auto part = [this](const std::string& text) {
      return config_.encodes_credentials ? http::escape(text) : text;
    };
    const std::string basic = absl::Base64Escape(part(config_.client_id) + ':' + part(config_.client_secret));
    question.request.headers.emplace_back("Authorization", "Basic " + basic);
    question.secrets.push_back(basic);
  }
  for (const auto& [name, value] : fields) {
    if (name.ends_with("assertion") || name == "password" || name == "refresh_token") {
      question.secrets.insert(question.secrets.end(), {value, http::escape(value)});
    }
  }
  fields.emplace_back("scope", config_.scope);
  fields.emplace_back("audience", config_.audience);
  question.request.body = http::form(fields);
  return question;
}

Result<http::Pairs> Issuer::grant_fields() {
  const auto with = [](const char* type, const char* name, const Result<std::string>& proof) -> Result<http::Pairs> {
    if (!proof) return proof.error();
    return http::Pairs{{"grant_type", type}, {name, *proof}};
  };
  switch (config_.grant) {
    case OidcGrant::jwt_bearer:
      return with("urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion", make_assertion(config_));
    case OidcGrant::refresh_token:
      return with("refresh_token", "refresh_token", refresh_token());
    case OidcGrant::password:
      return http::Pairs{{"grant_type", "password"}, {"username", config_.username}, {"password", config_.password}};
    case OidcGrant::client_credentials:
      break;
  }
  return http::Pairs{{"grant_type", config_.grant_type.empty() ? "client_credentials" : config_.grant_type}};
}

Result<std::string> Issuer::refresh_token() {
  const std::string& file = config_.refresh_token_file;
  const Result<std::string> given =
      file.empty() ? config_.refresh_token : read_token_file("oauth.refresh.token.location", file);
  if (!given) return given.error();
  if (given->empty()) return incomplete("no refresh token: set oauth.refresh.token");
  if (*given != configured_refresh_token_) latest_refresh_token_ = configured_refresh_token_ = *given;
  return latest_refresh_token_;
}

Result<Lease<std::string>> Issuer::take_token(const http::Response& response) {
  const Fields fields = parse_json_fields(response.body).value_or(Fields());
  // Java takes the second too, which is all that some issuers give for an assertion.
  std::string token = field(fields, fields.contains("access_token") ? "access_token" : "id_token");
  if (!is_one_word(token)) {
    return Error(ErrorCode::service_refused,
                 "the answer is not JSON with an access_token; check sasl.oauthbearer.token.endpoint.url");
  }
  if (const std::string next = field(fields, "refresh_token"); !next.empty()) latest_refresh_token_ = next;

  // The first does not depend on this machine's clock.
  std::optional<Millis> stated = parse_seconds(field(fields, "expires_in"));
  if (!stated) stated = time_left(token);
  Millis lifetime = stated.value_or(std::chrono::minutes(1));
  if (config_.max_token_lifetime.count() > 0) lifetime = std::min<Millis>(lifetime, config_.max_token_lifetime);
  return lease_for(std::move(token), std::max(lifetime, Millis(0)), config_.refresh_window_factor);
}

}  // namespace weir::logins
