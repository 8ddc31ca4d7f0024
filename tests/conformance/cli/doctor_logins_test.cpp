#include <string>

#include "tests/conformance/cli/scratch.hpp"
#include "tests/conformance/client/local_server.hpp"
#include "tests/schema_registry_support/registry_server.hpp"
#include "tests/support/kafka.hpp"

// A login gets its token or credentials before it shows them, so these failures need no listener with SASL.

namespace weir::test {
namespace {

Arguments doctor_of_login(const std::string& mechanism, const Arguments& settings) {
  return doctor_with(Arguments{"bootstrap.servers=" + bootstrap().substr(0, bootstrap().find(',')),
                               "security.protocol=SASL_PLAINTEXT", "sasl.mechanism=" + mechanism} +
                     settings);
}

TEST_CASE("doctor explains a config that cannot be opened") {
  const Scratch files;
  check_diagnosis({doctor_with({"-F" + files.path("none")})}, "settings", "none", "Give -F a readable file");
  check_diagnosis({doctor_with({})}, "settings", "bootstrap.servers", "Give -b");
  check_diagnosis({doctor_of_login("PLAIN", {"security.protocol=TLS"})}, "settings", "security.protocol", "Correct");
  check_diagnosis({doctor_with({"-rhttp://me:hunter2/@127.0.0.1"})}, "settings", "schema.registry.url", "registry");
  CHECK_THAT(run({{build_path("bin/weir"), "doctor"}}).out, mentions("Problem:") && mentions("Fix:"));
}

TEST_CASE("doctor explains why there is no token") {
  const Scratch files;
  files.certify("issuer");
  RegistryServer issuer;
  const RegistryServer untrusted(files.path("issuer"));
  const LocalServer closed;
  const auto asking = [](const std::string& url, const Arguments& more = {}) {
    return Command{doctor_of_login(
        "OAUTHBEARER", Arguments{"sasl.oauthbearer.token.endpoint.url=" + url, "sasl.oauthbearer.client.id=me",
                                 "sasl.oauthbearer.client.secret=hunter2"} +
                           more)};
  };
  check_diagnosis(asking("http://me:hunter2@" + closed.address()), "login", closed.address(), "the issuer is up");
  check_diagnosis(asking(untrusted.url()), "login", "certificate", "Set https.ca.location");
  LocalServer plain;
  plain.answer_with("HTTP/1.1 400 Bad Request\r\n\r\n");
  check_diagnosis(asking("https://" + plain.address()), "login", "does not speak TLS", "port for HTTPS");
  issuer.always(404, "");
  check_diagnosis(asking(issuer.url()), "login", "404", "openid-configuration");
  issuer.always(401, R"({"error":"invalid_client","error_description":"hunter2 is wrong"})");
  check_diagnosis(asking(issuer.url()), "login", "invalid_client", "check the client id and secret");
  issuer.always(401, "");
  check_diagnosis(asking(issuer.url(), {"sasl.oauthbearer.client.secret=${hunter2}"}), "login", "placeholder",
                  "itself");
  issuer.always(400, R"({"error":"invalid_scope"})");
  check_diagnosis(asking(issuer.url()), "login", "invalid_scope", "a scope that the issuer grants");
  issuer.always(401, "");
  const std::string key = "sasl.oauthbearer.assertion.private.key.file=" + files.write("bad.key", "hunter2");
  check_diagnosis(asking(issuer.url(), {key}), "settings", "no private key", "a private one in PEM");

  const std::string strimzi =
      "sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
      "oauth.client.id=\"me\" oauth.client.secret=\"hunter2\" oauth.token.endpoint.uri=\"";
  check_diagnosis({doctor_of_login("OAUTHBEARER", {strimzi + issuer.url() + "\";"})}, "login", "401",
                  "oauth.client.secret");
  check_diagnosis({doctor_of_login("OAUTHBEARER", {strimzi + untrusted.url() + "\";"})}, "login", "certificate",
                  "Set oauth.ssl.truststore.location");
}

TEST_CASE("doctor does not blame the keytab for a bad service name") {
  check_diagnosis({doctor_of_login("GSSAPI", {"sasl.kerberos.service.name=kafka/host", "sasl.kerberos.keytab=a"})},
                  "settings", "before the slash", "Set sasl.kerberos.service.name");
}

TEST_CASE("doctor explains why there are no AWS credentials") {
  const Scratch files;
  RegistryServer sts;
  const auto with = [&](const Arguments& variables, const std::string& options = "") {
    const std::string jaas = "sasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required " + options + ";";
    return Command{files.without_aws(sts.url()) + variables + doctor_of_login("AWS_MSK_IAM", {jaas})};
  };
  const Arguments region{"AWS_REGION=eu-west-1"};
  const Arguments keys{"AWS_ACCESS_KEY_ID=AK", "AWS_SECRET_ACCESS_KEY=hunter2", "AWS_SESSION_TOKEN=hunter2-too"};
  const std::string role = R"(awsRoleArn="arn:aws:iam::1:role/a")";
  check_diagnosis(with(keys), "settings", "region", "AWS_REGION");
  check_diagnosis(with(region), "settings", "no AWS credentials", "AWS_WEB_IDENTITY_TOKEN_FILE");
  sts.always(403, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>");
  check_diagnosis(with(region + keys, role), "login", "AccessDenied", "trust policy");
  sts.always(503, "");
  check_diagnosis(with(region + keys, role), "login", "503", "the source of AWS credentials");
}

TEST_CASE("doctor explains a JKS store that cannot be opened", "[real]") {
  const Scratch files;
  const std::string store = files.path("a.jks");
  const auto add_key = [&](const std::string& alias) {
    output_of({{"keytool", "-genkeypair", "-keyalg", "EC", "-dname", "CN=a", "-alias", alias, "-storetype", "JKS",
                "-keystore", store, "-storepass", "hunter2-store", "-keypass", "hunter2-key"}});
  };
  const auto with = [&](const Arguments& settings) {
    return Command{doctor_with(Arguments{"-b" + bootstrap(), "security.protocol=SSL"} + settings)};
  };
  const Arguments opened{"ssl.keystore.location=" + store, "ssl.keystore.password=hunter2-store"};
  add_key("first");
  check_diagnosis(with(opened + Arguments{"ssl.keystore.password=hunter2"}), "settings", "password", "opens the store");
  check_diagnosis(with(opened), "settings", "ssl.key.password", "ssl.key.password");
  check_diagnosis(with({"ssl.truststore.location=" + store, "ssl.truststore.password=hunter2"}), "settings", "password",
                  "ssl.truststore.password");
  add_key("second");
  check_diagnosis(with(opened + Arguments{"ssl.key.password=hunter2-key"}), "settings", "second", "-srcalias");
}

TEST_CASE("doctor explains a client certificate that has expired") {
  const Scratch files;
  files.certify("me");
  const std::string key = files.path("me.key");
  const std::string expired =
      output_of({{"openssl", "x509", "-in", files.path("me.pem"), "-signkey", key, "-days", "-1"}});
  check_diagnosis({doctor_with({"-b" + bootstrap(), "security.protocol=SSL", "ssl.key.location=" + key,
                                "ssl.certificate.location=" + files.write("old.pem", expired)})},
                  "settings", "has expired", "a certificate that has not expired");
}

TEST_CASE("doctor checks the registry") {
  const Scratch files;
  files.certify("registry");
  RegistryServer registry(files.path("registry"));
  const LocalServer closed;
  const Arguments known{"-rhttps://me:hunter2@" + registry.url().substr(8),
                        "schema.registry.ssl.key.location=" + files.path("registry.key"),
                        "schema.registry.ssl.certificate.location=" + files.path("registry.pem")};
  const Arguments trusted = known + Arguments{"schema.registry.ssl.ca.location=" + files.path("registry.pem")};
  const Outcome sound = run({doctor_with(trusted + Arguments{"-b" + bootstrap()})});
  CHECK(query(sound.out, "[j['ok']] + [c['result'] for c in j['checks'] if c['role'] == 'schema registry']") ==
        R"([true,"ok","ok","ok"])");
  CHECK_THAT(sound.out + sound.err, !mentions("hunter2"));

  check_diagnosis({doctor_with({"-rme:hunter2@" + closed.address()})}, "connection", closed.address(),
                  "registry is up");
  check_diagnosis({doctor_with(known)}, "TLS", "certificate", "schema.registry.ssl.truststore.location");
  registry.always(401, R"({"error_code":401,"message":"who is hunter2?"})");
  check_diagnosis({doctor_with(trusted)}, "login", "401", "password in the URL");
}

}  // namespace
}  // namespace weir::test
