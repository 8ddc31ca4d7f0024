#include "tools/cli/admin/registry_check.hpp"

#include <utility>

#include <absl/strings/match.h>
#include <fmt/core.h>

namespace weir::cli {
namespace {

std::string without_user_info(std::string url) {
  const std::size_t start = url.find("://") + 3;
  if (const std::size_t at = url.rfind('@'); at != std::string::npos) url.erase(start, at + 1 - start);
  return url;
}

/// Whether the answer to a request without any login depends on the check of the server's certificate.
bool is_untrusted(const sr::Config& config, const std::string& url, const Wait& wait) {
  sr::Config anonymous{.urls = {url}, .ssl = config.ssl, .max_retries = 0, .log_level = LogLevel::off};
  const auto checked = sr::Client::open(anonymous).value().subjects(wait);
  if (checked) return false;
  anonymous.ssl.certificate_verification = false;
  const auto unchecked = sr::Client::open(anonymous).value().subjects(wait);
  return unchecked || unchecked.error().cause() != checked.error().cause();
}

std::string registry_login_advice(const sr::Config& config, bool is_in_url) {
  if (config.bearer_auth_oidc) {
    return "Check bearer.auth.issuer.endpoint.url, bearer.auth.client.id, bearer.auth.client.secret and "
           "bearer.auth.scope, or the brokers' settings that they inherit. Confluent Cloud also needs "
           "bearer.auth.logical.cluster and bearer.auth.identity.pool.id.";
  }
  if (!config.bearer_auth_token.empty()) return "Set bearer.auth.token to a token that has not expired.";
  if (!config.basic_auth_user_info.empty()) {
    return "Check the user and password in basic.auth.user.info, and that the user may list subjects. A registry's "
           "login is often not that of the brokers.";
  }
  if (is_in_url) return "Check the user and password in the URL, which must be percent-encoded.";
  return "Set basic.auth.user.info=USER:PASSWORD, or the bearer.auth.* keys.";
}

}  // namespace

Result<RegistryCheck> check_registry(sr::Config config, const std::string& url, const Wait& wait) {
  config.urls = {url};
  config.max_retries = 0;
  const Result<sr::Client> registry = sr::Client::open(config);
  if (!registry) return registry.error();
  const auto subjects = registry->subjects(wait);
  if (!subjects && subjects.error().code() == ErrorCode::cancelled) return subjects.error();

  RegistryCheck check{without_user_info(url)};
  const auto fail = [&](const char* step, std::string advice) {
    check.steps.push_back({step, "failed", subjects.error().cause()});
    check.advice = std::move(advice);
    return check;
  };
  if (!subjects && subjects.error().code() == ErrorCode::service_unavailable) {
    return fail("connection",
                fmt::format("Check that the registry is up{}, and that schema.registry.url has its scheme, host, port "
                            "and path. Apicurio's path is /apis/ccompat/v7, or v6.",
                            config.bearer_auth_oidc ? ", and the issuer of its tokens too" : ""));
  }
  const bool is_https = absl::StartsWithIgnoreCase(url, "https:");
  if (!subjects && is_https && is_untrusted(config, check.url, wait)) {
    return fail("TLS",
                "Set schema.registry.ssl.truststore.location to the authority that signed the registry's certificate, "
                "which must be valid and name this host. The brokers' ssl.* keys do not apply to the registry.");
  }
  if (!subjects) {
    const char* const of_tls =
        " If it is TLS that fails, check that the port speaks it, and whether the registry wants a certificate in "
        "schema.registry.ssl.keystore.location.";
    return fail("login", registry_login_advice(config, check.url != url) + (is_https ? of_tls : ""));
  }

  const char* const trust = config.ssl.certificate_verification ? "the certificate is trusted"
                                                                : "encrypted, but the certificate is not checked";
  check.steps = {{"connection", "ok", "it answers as a registry"},
                 {"TLS", is_https ? "ok" : "off", is_https ? trust : "the URL does not ask for it"},
                 {"login", "ok", fmt::format("it shows {} subject(s)", subjects->size())}};
  return check;
}

}  // namespace weir::cli
