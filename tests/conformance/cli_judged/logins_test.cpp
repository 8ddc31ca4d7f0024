#include <string>

#include "tests/conformance/cli/scratch.hpp"
#include "tests/conformance/client/local_server.hpp"
#include "tests/support/judges.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test {
namespace {

const LoginBroker& login_broker() { return LoginBroker::oidc_and_kerberos(); }

Command doctor_of(const std::string& client, const Arguments& settings = {}) {
  return {.arguments = doctor_with(Arguments{"-F" + login_broker().file(client + ".properties")} + settings),
          .environment = login_broker().environment()};
}

TEST_CASE("the command logs in with Java's files for OIDC and Kerberos") {
  const std::string client = GENERATE("oidc-ssl-secret", "oidc-es256", "oidc-grant", "kerberos-ssl-alice");
  const Arguments options{"-F", login_broker().file(client + ".properties"),        "-m60", "-Xlog.level=debug",
                          "-t", create_topic(1, {}, login_broker().client_config())};
  const auto environment = login_broker().environment();
  output_of({Arguments{build_path("bin/weir"), "produce"} + options, "a\n", environment});
  const Outcome read = run({Arguments{build_path("bin/weir"), "consume", "-e"} + options, "", environment});
  CHECK(read.out == "a\n");
  const Outcome checked = run(doctor_of(client));
  CHECK(checked.exit_code == 0);
  // Every JWT starts with the last.
  CHECK_THAT(read.err + checked.out + checked.err, !mentions("d&e=f") && !mentions("grant-secret") && !mentions("eyJ"));
}

TEST_CASE("doctor explains the refusals of Keycloak and of a broker that checks its tokens") {
  check_diagnosis(doctor_of("oidc-secret", {"sasl.oauthbearer.client.credentials.client.secret=hunter2"}), "login",
                  "the issuer refused", "client id and secret");
  check_diagnosis(
      doctor_of("oidc-rs256", {"sasl.oauthbearer.assertion.private.key.file=" + keycloak_file("grant.key")}), "login",
      "the issuer refused", "public key of the assertion");
  check_diagnosis(doctor_of("oidc-stranger"), "login", "invalid_token", "sasl.oauthbearer.expected.audience");
}

TEST_CASE("doctor explains a broker's refusal of an AWS signature") {
  const Scratch files;
  const LocalServer closed;
  const Command doctor =
      doctor_of("sasl-ssl-oauthbearer",
                {"sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required;",
                 "sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler"});
  const Arguments keys{"AWS_REGION=eu-west-1", "AWS_ACCESS_KEY_ID=AK", "AWS_SECRET_ACCESS_KEY=hunter2"};
  check_diagnosis({files.without_aws("http://" + closed.address()) + keys + doctor.arguments}, "login", "OAUTHBEARER",
                  "kafka-cluster:Connect");
}

TEST_CASE("doctor explains the failures of Kerberos") {
  const Scratch files;
  const std::string module = "sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required ";
  const std::string stranger =
      "useKeyTab=true keyTab=\"" + kdc_file("alice.keytab") + R"(" principal="bob@WEIR.TEST";)";
  check_diagnosis(doctor_of("kerberos-alice", {module + stranger}), "settings", "no key for", "klist -k");
  check_diagnosis(
      doctor_of("kerberos-alice", {module + "useTicketCache=true ticketCache=\"" + files.path("none") + "\";"}),
      "settings", "ticket", "Run kinit");
  check_diagnosis(doctor_of("kerberos-alice", {"sasl.kerberos.service.name=other"}), "login", "service principal",
                  "other/localhost");

  const LocalServer closed;
  const std::string defaults =
      "[libdefaults]\ndns_lookup_kdc = false\ndns_lookup_realm = false\nudp_preference_limit = 1\n";
  Command doctor = doctor_of("kerberos-alice");
  doctor.environment["KRB5_CONFIG"] = files.write("krb5.conf", defaults);
  check_diagnosis(doctor, "login", "realm is unknown", "[realms]");
  files.write("krb5.conf", defaults + "[realms]\nWEIR.TEST = {\nkdc = " + closed.address() + "\n}\n");
  check_diagnosis(doctor, "login", "unreachable", "the KDC is up");
}

TEST_CASE("doctor explains a client certificate that the broker refuses") {
  const Scratch files;
  files.certify("stranger");
  check_diagnosis(doctor_of("mtls", {"ssl.keystore.location=", "ssl.key.location=" + files.path("stranger.key"),
                                     "ssl.certificate.location=" + files.path("stranger.pem")}),
                  "TLS", "client certificate", "Have the client's certificate renewed");
}

}  // namespace
}  // namespace weir::test
