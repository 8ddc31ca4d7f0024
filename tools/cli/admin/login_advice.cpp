#include "tools/cli/admin/login_advice.hpp"

#include <array>
#include <stop_token>
#include <utility>

#include <absl/strings/match.h>
#include <fmt/core.h>

namespace weir::cli {
namespace {

enum class LoginKind { other, oidc, msk_iam, kerberos };

/// The names under which the user's file has the settings of OIDC.
struct OidcKeys {
  std::string_view endpoint, credentials, assertion, trust, scope;
};

constexpr OidcKeys kafka_keys{
    "sasl.oauthbearer.token.endpoint.url", "the client id and secret", "sasl.oauthbearer.assertion.*",
    "https.ca.location, or the option ssl.truststore.location in sasl.jaas.config,", "sasl.oauthbearer.scope"};
constexpr OidcKeys strimzi_keys{"oauth.token.endpoint.uri", "oauth.client.id and oauth.client.secret",
                                "oauth.client.assertion*", "oauth.ssl.truststore.location in sasl.jaas.config",
                                "oauth.scope or oauth.audience"};

bool says(const Error& error, const char* words) { return absl::StrContains(error.cause(), words); }

constexpr const char* placeholder_advice =
    "Have the placeholder replaced before Weir reads the file, or set the value itself.";

bool is_for_strimzi(const Properties& properties) {
  const Properties::Entry* jaas = properties.find("sasl.jaas.config");
  const Properties::Entry* handler = properties.find("sasl.login.callback.handler.class");
  return (jaas != nullptr && absl::StrContains(jaas->value, "oauth.token.endpoint.uri")) ||
         (handler != nullptr && absl::StrContains(handler->value, "io.strimzi."));
}

bool logs_in(const ClientConfig& config) {
  return config.security_protocol == SecurityProtocol::sasl_ssl ||
         config.security_protocol == SecurityProtocol::sasl_plaintext;
}

bool encrypts(const ClientConfig& config) {
  return config.security_protocol == SecurityProtocol::sasl_ssl || config.security_protocol == SecurityProtocol::ssl;
}

LoginKind kind_of_login(const ClientConfig& config) {
  const auto is = [&config](const char* name) { return absl::EqualsIgnoreCase(config.sasl.mechanism, name); };
  if (!logs_in(config)) return LoginKind::other;
  if (is("GSSAPI")) return LoginKind::kerberos;
  if (is("AWS_MSK_IAM") || (is("OAUTHBEARER") && config.sasl.aws.signs_tokens)) return LoginKind::msk_iam;
  return is("OAUTHBEARER") && config.sasl.oidc.is_set() ? LoginKind::oidc : LoginKind::other;
}

ClientConfig without_login(ClientConfig config) {
  config.security_protocol = encrypts(config) ? SecurityProtocol::ssl : SecurityProtocol::plaintext;
  config.sasl = {};
  config.log_level = LogLevel::off;
  return config;
}

bool has_key(const SslConfig& ssl) { return !(ssl.keystore_location + ssl.key_location + ssl.keystore_key).empty(); }

SslConfig without_key(SslConfig ssl) {
  for (std::string* setting : {&ssl.keystore_location, &ssl.keystore_password, &ssl.key_location, &ssl.key_password,
                               &ssl.certificate_location, &ssl.keystore_key, &ssl.keystore_certificate_chain}) {
    setting->clear();
  }
  return ssl;
}

/// `metadata` also stands for a success.
ProbeStep step_reached(const ClientConfig& config, const std::string& address, const Wait& wait) {
  const BrokerProbe probe = probe_broker(config, address, wait).value();
  return probe.failure ? probe.failure->step : ProbeStep::metadata;
}

bool can_be_opened(const ClientConfig& config, const std::string& address) {
  std::stop_source at_once;
  at_once.request_stop();
  const Result<BrokerProbe> probe = probe_broker(config, address, at_once.get_token());
  return probe || probe.error().code() == ErrorCode::cancelled;
}

bool has_assertion(const OidcConfig& oidc) {
  const AssertionConfig& given = oidc.assertion;
  return !(given.file + given.text + given.private_key_file + given.private_key_pem).empty();
}

bool has_ready_token(const OidcConfig& oidc) {
  return !(oidc.access_token + oidc.access_token_file).empty() ||
         absl::StartsWithIgnoreCase(oidc.token_endpoint_url, "file:");
}

std::string proof_advice(const OidcConfig& oidc, const OidcKeys& keys) {
  if (oidc.grant == OidcGrant::refresh_token) return "get a new refresh token";
  if (oidc.grant == OidcGrant::password) return fmt::format("check the user, the password, {}", keys.credentials);
  if (!has_assertion(oidc)) return fmt::format("check {}, and that the client may use this grant", keys.credentials);
  return fmt::format("check that it has the public key of the assertion ({}), and expects its claims", keys.assertion);
}

std::string oidc_advice(const Error& error, const OidcConfig& oidc, const OidcKeys& keys) {
  if (says(error, "the broker's log")) {
    return fmt::format(
        "The token's aud and iss must be those in the listener's sasl.oauthbearer.expected.audience and "
        "sasl.oauthbearer.expected.issuer, which may take another {}. It must be signed with a key that the broker "
        "knows, and not have expired by the broker's clock.",
        has_ready_token(oidc) ? "token" : keys.scope);
  }
  if (has_ready_token(oidc)) return "Put a token that has not expired in its place.";
  if (says(error, "placeholder")) return placeholder_advice;
  if (says(error, "invalid_scope")) {
    return fmt::format("Set {} to a scope that the issuer grants this client, or leave it out.", keys.scope);
  }
  if (says(error, "unsupported_grant_type")) return "Enable this grant at the issuer, or use one that it offers.";
  if (says(error, "does not speak TLS")) {
    return fmt::format("Set {} to the issuer's port for HTTPS, or start it with http://.", keys.endpoint);
  }
  switch (error.code()) {
    case ErrorCode::sasl_authentication_failed:
      return fmt::format("The issuer refused, so {}.", proof_advice(oidc, keys));
    case ErrorCode::tls_failed:
      return fmt::format(
          "Set {} to the authority that signed the issuer's certificate, which must name the endpoint's host. The "
          "brokers' ssl.* keys do not apply to the issuer.",
          keys.trust);
    case ErrorCode::service_refused:
      return fmt::format("Set {} to the token_endpoint in the issuer's /.well-known/openid-configuration.",
                         keys.endpoint);
    default:
      return fmt::format(
          "Check that the issuer is up, and that this machine can reach {}, through https_proxy if it needs one.",
          keys.endpoint);
  }
}

std::string aws_sources(const AwsConfig& aws) {
  if (!aws.role_access_key_id.empty()) return "Credentials come only from awsRoleAccessKeyId and its secret.";
  if (!aws.profile.empty()) return "Credentials come only from the profile that awsProfileName names.";
  return "Credentials come from the first of these that is configured: AWS_ACCESS_KEY_ID, "
         "AWS_WEB_IDENTITY_TOKEN_FILE, the profile AWS_PROFILE or default, a container's agent, and EC2's instance "
         "metadata.";
}

std::string msk_advice(ErrorCode code, const AwsConfig& aws) {
  if (code == ErrorCode::tls_failed) return "Set AWS_CA_BUNDLE to the authority that signed the certificate of STS.";
  if (code != ErrorCode::sasl_authentication_failed) {
    return "Check that the source of AWS credentials answers and has a role, or configure another. " + aws_sources(aws);
  }
  return fmt::format(
      "If STS refused a role, its trust policy must let these credentials assume it{}. If the broker refused, an IAM "
      "policy must allow kafka-cluster:Connect on the cluster, and the region and this machine's clock must be right. "
      "`aws sts get-caller-identity` shows whose credentials these are.",
      aws.role_arn.empty() ? "" : ", with awsRoleExternalId if it asks for one");
}

/// A part of the error's cause, and its cure. The first that matches applies.
constexpr auto kerberos_remedies = std::to_array<std::pair<const char*, const char*>>({
    {"before the slash",
     "Set sasl.kerberos.service.name to the service alone. The host and the realm are added to it."},
    {"cannot read krb5.conf", "Mend the syntax of /etc/krb5.conf, or of the file that KRB5_CONFIG names."},
    {"cannot read the keytab",
     "Give the path of a keytab file that this user can read, and that `klist -k KEYTAB` lists."},
    {"has no key for", "Set the principal to one that `klist -k KEYTAB` lists."},
    {"the ticket cache", "Run kinit, or set a keytab. `klist` shows the cache's tickets."},
    {"is malformed", "Write the principal as name@REALM."},
    {"realm is unknown", "Write the principal as name@REALM, and give that realm a kdc under [realms] in krb5.conf."},
    {"is stale", "Export the keytab again. `kinit -kt KEYTAB PRINCIPAL` shows whether the KDC takes it."},
    {"does not know the principal", "Have the KDC's administrator create the principal, or use the keytab of another."},
    {"is locked", "Have the KDC's administrator unlock the principal, or extend its life."},
    {"the password of", "Have the KDC's administrator give the principal a new key, and export the keytab again."},
    {"no encryption type",
     "Export AES keys, and allow them in permitted_enctypes in krb5.conf. `klist -ke KEYTAB` shows a keytab's."},
    {"clock skew", "Set the clocks of this machine and the KDC by NTP."},
    {"requires_preauth", "Have the KDC's administrator run `modprinc +requires_preauth PRINCIPAL`."},
    {"the KDC refused", "Ask the KDC's administrator what its log says of this request."},
});

std::string kerberos_advice(const Error& error, const KerberosConfig& kerberos, const std::string& address) {
  const std::string broker = fmt::format("{}/{}", kerberos.service_name, address.substr(0, address.rfind(':')));
  if (says(error, "the service principal")) {
    return fmt::format(
        "The KDC has no {}. Dial the host name in the broker's principal, and not an address or an alias, "
        "or correct sasl.kerberos.service.name.",
        broker);
  }
  for (const auto& [symptom, advice] : kerberos_remedies) {
    if (says(error, symptom)) return advice;
  }
  if (error.code() != ErrorCode::sasl_authentication_failed) {
    return "Check that the KDC is up, and that this machine can reach the realm's kdc in krb5.conf, by UDP and TCP.";
  }
  return fmt::format(
      "The broker's log says why. Its keytab must have the current key of {}, its clock must agree with "
      "this machine's, and sasl.kerberos.principal.to.local.rules must cover the client's principal.",
      broker);
}

/// Whether a TLS listener ends the handshake even for a client that would trust anybody.
bool refuses_client(const ClientConfig& config, const std::string& address, const Wait& wait) {
  ClientConfig trusting = without_login(config);
  trusting.ssl.certificate_verification = false;
  if (step_reached(trusting, address, wait) != ProbeStep::tls) return false;
  return step_reached({.log_level = LogLevel::off}, address, wait) == ProbeStep::versions;
}

std::string unopened_login_advice(const Error& error, const ClientConfig& config, const Properties& properties,
                                  const std::string& address) {
  const OidcKeys& keys = is_for_strimzi(properties) ? strimzi_keys : kafka_keys;
  switch (kind_of_login(config)) {
    case LoginKind::oidc:
      if (says(error, "TLS to the issuer")) {
        return fmt::format(
            "Check the store and its password in the options {}* of sasl.jaas.config, or https.ca.location. "
            "The brokers' ssl.* keys do not apply to the issuer.",
            is_for_strimzi(properties) ? "oauth.ssl." : "ssl.");
      }
      if (has_ready_token(config.sasl.oidc)) return "Give the token itself, or a readable file that holds only it.";
      if (!has_assertion(config.sasl.oidc)) {
        return fmt::format("Set {}, {}.", keys.endpoint, keys.credentials);
      }
      return fmt::format(
          "Check {}: its files must be readable, and a key must be a private one in PEM, RSA for RS256 or P-256 for "
          "ES256, with its passphrase if it has one.",
          keys.assertion);
    case LoginKind::msk_iam:
      return "The login needs AWS credentials, and AWS_REGION unless the brokers' names tell the region. " +
             aws_sources(config.sasl.aws);
    case LoginKind::kerberos:
      return kerberos_advice(error, config.sasl.kerberos, address);
    default:
      return settings_advice(properties);
  }
}

}  // namespace

std::optional<Finding> blame_credentials(const ClientConfig& config, const Properties& properties,
                                         const BrokerProbe& probe, const Wait& wait) {
  BrokerProbe::Failure failure = *probe.failure;
  const ErrorCode code = failure.error.code();
  const LoginKind kind = kind_of_login(config);
  if (code == ErrorCode::tls_failed) {
    if (kind != LoginKind::other && step_reached(without_login(config), probe.address, wait) > ProbeStep::tls) {
      failure.step = ProbeStep::login;
    } else if (has_key(config.ssl) && refuses_client(config, probe.address, wait)) {
      return Finding{failure,
                     "Have the client's certificate renewed if it has expired; running clients take up the new files. "
                     "Otherwise it must come from an authority that the broker trusts, and the two must share one of "
                     "ssl.enabled.protocols and ssl.cipher.suites."};
    }
  }
  const bool is_wrong_listener = code == ErrorCode::unsupported_sasl_mechanism || code == ErrorCode::illegal_sasl_state;
  if (failure.step != ProbeStep::login || is_wrong_listener) return std::nullopt;
  switch (kind) {
    case LoginKind::oidc:
      return Finding{failure, oidc_advice(failure.error, config.sasl.oidc,
                                          is_for_strimzi(properties) ? strimzi_keys : kafka_keys)};
    case LoginKind::msk_iam:
      return Finding{failure, msk_advice(code, config.sasl.aws)};
    case LoginKind::kerberos:
      return Finding{failure, kerberos_advice(failure.error, config.sasl.kerberos, probe.address)};
    default:
      return std::nullopt;
  }
}

std::string unopened_advice(const Error& error, const ClientConfig& config, const Properties& properties,
                            const std::string& address) {
  if (says(error, "placeholder")) return placeholder_advice;
  ClientConfig less = without_login(config);
  if (logs_in(config) && can_be_opened(less, address)) return unopened_login_advice(error, config, properties, address);
  if (!encrypts(config)) return settings_advice(properties);
  less.ssl = without_key(less.ssl);
  if (can_be_opened(less, address)) {
    return "The key store must be a readable file with one private key, and a certificate that has not expired. "
           "ssl.keystore.password "
           "opens the store, and ssl.key.password a key that has its own. `keytool -list -v` shows what a store holds, "
           "and `keytool -importkeystore -srcalias ALIAS` copies one key out of several.";
  }
  less.ssl.truststore_location = less.ssl.truststore_password = less.ssl.truststore_certificates = "";
  if (!can_be_opened(less, address)) return settings_advice(properties);
  return "Set ssl.truststore.location to a readable PEM, PKCS#12 or JKS file with certificates, and "
         "ssl.truststore.password to its password.";
}

std::string settings_advice(const Properties& properties) {
  std::string advice = "Correct the setting that the problem names, in its file or with -X KEY=VALUE.";
  if (is_for_strimzi(properties)) {
    advice += " Strimzi's oauth.* options belong in sasl.jaas.config; its OAUTH_* variables are not read.";
  }
  return advice;
}

}  // namespace weir::cli
