#pragma once

// The real servers that judge schemas and logins. Each is the test program's own: it starts on first use, listens on
// loopback, and ends with the program. Every failure throws. A test that uses anything here needs the ctest labels
// `slow` and `judged`, so that `tools/test` fetches the judges before its time limit begins.

#include <chrono>
#include <map>
#include <string>
#include <string_view>

#include <weir/client_config.hpp>

namespace weir::test {

/// A Python with confluent-kafka and its serdes, fastavro, and aws-msk-iam-sasl-signer-python.
std::string judge_python();

/// `schema.registry.url` of an Apicurio Registry: "http://127.0.0.1:PORT/apis/ccompat/v6". It asks for no login, has no
/// GUIDs, minds whitespace in lookups, and checks no compatibility until a level is set. It guesses a schema's type
/// from its text, so a JSON Schema needs `$schema` or `properties`.
std::string registry_url();

/// That registry is away for as long as this lives, and then returns on the same port with all its schemas.
class RegistryOutage {
 public:
  enum class Kind {
    /// Connections are closed, and new ones refused.
    refusing,
    /// Connections are accepted, and nothing is answered. Their requests may still take effect afterwards.
    silent,
  };

  explicit RegistryOutage(Kind kind);
  RegistryOutage(const RegistryOutage&) = delete;
  RegistryOutage& operator=(const RegistryOutage&) = delete;
  ~RegistryOutage();
};

/// Keycloak's realm: "http://127.0.0.1:PORT/realms/weir". It is also the audience that assertions must name.
/// Tokens have the audience "kafka", and last five minutes. The clients, by their ids:
///   secret        has the secret "a+b c%2F:d&e=f", which arrives only if it is form-encoded. It may also use the
///                 password grant, for "alice" with "alice-secret".
///   brief         has "brief-secret", and its tokens last 10 s.
///   stranger      has "stranger-secret", and its tokens are for another audience, so brokers refuse them.
///   rs256, es256  sign a client assertion with the id as issuer and subject, and a `jti` that is accepted once.
///   grant         may use the JWT bearer grant, signed by RS256 with the issuer "https://issuer.invalid", the subject
///                 "alice", a `jti`, and at most 300 s to live. Keycloak wants the client's id and "grant-secret" too,
///                 which Java's client does not send.
std::string keycloak_issuer();
std::string keycloak_token_url();
/// "rs256.key", "es256.key" or "grant.key", each PKCS#8 in PEM; or "server.log", which says why a login failed.
std::string keycloak_file(std::string_view name);

/// A file of an MIT KDC with the realm WEIR.TEST: "krb5.conf" for `KRB5_CONFIG`, "alice.keytab", "brief.keytab",
/// "kafka.keytab" for kafka/localhost, or "server.log", which has a line for each ticket. Those of brief last 20 s and
/// cannot be renewed, and the allowed clock skew is 5 s.
std::string kdc_file(std::string_view name);

/// A one-node broker that has all of `tools/broker up --secure`, and listeners for Keycloak's tokens, the KDC's tickets
/// or both. A SASL session lasts 5 s, or until its token ends. All the clients and users above may do anything.
class LoginBroker {
 public:
  /// Each of these is a broker of its own, so a program should keep to one.
  static const LoginBroker& oidc();
  static const LoginBroker& kerberos();
  static const LoginBroker& oidc_and_kerberos();

  /// For the listener without TLS or a login, to create topics and check results.
  ClientConfig client_config() const;

  /// A file of its security folder. The client files are in Java's keys:
  ///   "oidc-CLIENT.properties" and "oidc-ssl-CLIENT.properties" for each client of Keycloak;
  ///   "kerberos-USER.properties" and "kerberos-ssl-USER.properties" for alice and brief;
  ///   "mtls.properties", and the others of `secure_file()`.
  /// "ca.pem" and "ca.key" are the CA that signs the broker's certificate, and that the mTLS listener trusts.
  std::string file(std::string_view name) const;

  /// For a program that uses those files: `KRB5_CONFIG`, and `JDK_JAVA_OPTIONS` for Java's clients.
  std::map<std::string, std::string> environment() const;

  /// Puts a new key and its certificate for CN=alice in place of `stem`.key and then `stem`.pem, each by a rename.
  void issue_certificate(const std::string& stem, std::chrono::seconds lifetime) const;

  /// Ends every connection and TLS session. Kafka looks at a certificate only in a handshake, so an open connection
  /// outlives it.
  void restart() const;

 private:
  LoginBroker(bool with_oidc, bool with_kerberos);

  std::string directory_;
  std::string bootstrap_;
  bool with_kerberos_;
};

}  // namespace weir::test
