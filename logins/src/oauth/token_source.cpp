#include "logins/src/oauth/token_source.hpp"

#include <memory>
#include <utility>

#include <fmt/core.h>

#include "client/src/config/text.hpp"
#include "client/src/security/linked_logins.hpp"
#include "client/src/security/mechanisms.hpp"
#include "logins/src/base/shared.hpp"
#include "logins/src/base/text.hpp"
#include "logins/src/oauth/issuer.hpp"
#include "logins/src/oauth/jwt.hpp"

namespace weir::logins {
namespace {

using Tokens = std::function<Result<std::string>(const std::stop_token&)>;

constexpr std::string_view endpoint_key = "sasl.oauthbearer.token.endpoint.url";

bool has_expired(std::string_view token) { return time_left(token).value_or(Millis::max()) <= Millis(0); }

Result<Tokens> fixed_token(const std::string& token) {
  if (const std::string_view flaw = flaw_of_token(token); !flaw.empty()) {
    return Error(ErrorCode::invalid_config, fmt::format("cannot use oauth.access.token: {}", flaw));
  }
  return [token](const std::stop_token&) -> Result<std::string> {
    if (!has_expired(token)) return token;
    return Error(ErrorCode::sasl_authentication_failed,
                 "oauth.access.token has expired; set a new one, or a token endpoint in its place");
  };
}

Result<Tokens> tokens_in_file(std::string_view key, const std::string& path) {
  if (const auto token = read_token_file(key, path); !token) return token.error();
  return [key, path](const std::stop_token&) -> Result<std::string> {
    Result<std::string> token = read_token_file(key, path);
    if (!token) return as_passing(token.error());
    if (!has_expired(*token)) return token;
    return Error(ErrorCode::service_unavailable,
                 fmt::format("the token in {} \"{}\" has expired; check what renews that file", key, path));
  };
}

/// Java's file URLs have one slash or three, or a host that is this machine.
std::string path_in(std::string_view url) {
  url.remove_prefix(url.find(':') + 1);
  if (url.starts_with("//localhost/")) url.remove_prefix(url.find('/', 2));
  if (url.starts_with("//")) url.remove_prefix(2);
  return http::unescape(url);
}

Result<Tokens> issued_tokens(const OidcConfig& config, const client::Logger& logger, Millis patience) {
  const Result<http::Url> url = http::parse_url(config.token_endpoint_url);
  if (!url) {
    return Error(ErrorCode::invalid_config,
                 fmt::format("{} must be a URL that starts with https://, http:// or file:", endpoint_key));
  }
  const std::string place = *http::shown(config.token_endpoint_url);
  const auto issuer = std::make_shared<Issuer>(config);
  using Cache = Renewer<std::string>;
  const auto fresh = std::make_shared<Cache>(
      Cache::Source{"a token from " + place, [issuer](const std::stop_token& stop) { return issuer->fetch(stop); },
                    config.retry_backoff, config.retry_backoff_max});
  const std::shared_ptr<Cache> cache = shared_for(config, fresh);
  // A client that joins others must not fail over a file that is just being renewed.
  if (cache == fresh) {
    if (auto usable = Issuer(config).check(); !usable) return usable.error();
    if (!url->uses_tls && !url->is_loopback()) logger.warn("secrets travel unencrypted to {}: use https", place);
  }
  return [cache, logger, patience](const std::stop_token& stop) { return cache->get(patience, logger, stop); };
}

bool is_file_url(const std::string& url) { return client::same_word(url.substr(0, 5), "file:"); }

client::TokenDescriber describer_for(const OidcConfig& config) {
  const bool is_issued =
      config.access_token_file.empty() && config.access_token.empty() && !is_file_url(config.token_endpoint_url);
  return [is_issued](std::string_view token) {
    return fmt::format("{} {}; the broker's log says why it does not accept that",
                       is_issued ? "the issuer gave a token, which" : "the token", describe_claims(token));
  };
}

Result<Tokens> tokens_for(const OidcConfig& config, const client::Logger& logger, Millis patience) {
  const std::string& url = config.token_endpoint_url;
  if (!config.access_token_file.empty()) return tokens_in_file("oauth.access.token.location", config.access_token_file);
  if (!config.access_token.empty()) return fixed_token(config.access_token);
  if (is_file_url(url)) return tokens_in_file(endpoint_key, path_in(url));
  return issued_tokens(config, logger, patience);
}

Result<SaslMechanismFactory> oidc_login(const ClientConfig& config, const client::Logger& logger) {
  const OidcConfig& oidc = config.sasl.oidc;
  if (auto valid = client::check_extensions(oidc.extensions); !valid) {
    return Error(ErrorCode::invalid_config, valid.error().cause());
  }
  Result<TokenCallback> tokens = oidc_token_source(oidc, logger, patience_of(config));
  if (!tokens) return tokens.error();
  return [callback = std::move(*tokens), describe = describer_for(oidc)](const std::string& /*host*/) {
    return client::make_oauthbearer(callback, describe);
  };
}

}  // namespace

Result<TokenCallback> oidc_token_source(const OidcConfig& config, const client::Logger& logger, Millis patience) {
  Result<Tokens> tokens = tokens_for(config, logger, patience);
  if (!tokens) return tokens.error();
  return
      [next = std::move(*tokens), extensions = config.extensions](const std::stop_token& stop) -> Result<OAuthToken> {
        Result<std::string> token = next(stop);
        if (!token) return token.error();
        return OAuthToken{std::move(*token), extensions};
      };
}

}  // namespace weir::logins

extern "C" const weir::client::LinkedLogin weir_oidc_login = weir::logins::oidc_login;
