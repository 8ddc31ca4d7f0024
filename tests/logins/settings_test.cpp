#include "client/src/security/mechanisms.hpp"
#include "client/src/security/tls_context.hpp"
#include "tests/logins/oauth/issuer_rig.hpp"

namespace weir::test {
namespace {

Result<ClientConfig> read_login(const std::string& text) {
  return ClientConfig::from_properties(Properties::parse("security.protocol=SASL_SSL\n" + text, "a").value());
}

std::string complaint_about(const std::string& text) { return failure_of(read_login(text), ErrorCode::invalid_config); }

TEST_CASE_METHOD(IssuerRig, "A secret in place of a path is not shown", "[settings]") {
  const auto problems = [&](const std::string& path) {
    const auto code = ErrorCode::invalid_config;
    return std::vector{failure_of(source(oauth_module("oauth.access.token.location='" + path + "'")), code),
                       failure_of(client::TlsContext::load({.keystore_location = path}), code),
                       failure_of(client::TlsContext::load({.truststore_location = path}), code),
                       complaint_about("ssl.key.location=a.key\nssl.keystore.location=" + path)};
  };
  for (const char* secret : {"hunter2", "MIIE/hunter2+A", "/Mhunter2/Ab", "a.hunter2.c", "tmp/hunter2"}) {
    for (const std::string& problem : problems(secret)) CHECK_THAT(problem, mentions("not shown"));
  }
  for (const std::string& path : {files.path("none"), std::string("Absent.JKS"), std::string("/no/such-dir/token")}) {
    for (const std::string& problem : problems(path)) CHECK_THAT(problem, mentions(path));
  }
  CHECK_THAT(complaint_about("sasl.kerberos.keytab=BQIhunter2\\nAA"), mentions("backslash"));
}

TEST_CASE("ssl.protocol may be SSL", "[settings]") {
  CHECK(read_login("ssl.protocol=SSL"));
  CHECK(read_login(oauth_module("ssl.protocol=SSL")));
  CHECK_THAT(complaint_about("ssl.protocol=SSLv3"), mentions("TLSv1.2, TLS or SSL"));
}

TEST_CASE("An extension's value may have commas", "[settings]") {
  const std::string key = "sasl.oauthbearer.extensions=";
  using Extensions = std::map<std::string, std::string>;
  for (const char* text : {R"(a=1\,2,b=3)", R"(a=1\\,2,b=3)", "a=1,2, b=3,"}) {
    CHECK(read_login(key + text).value().sasl.oidc.extensions == Extensions{{"a", "1,2"}, {"b", "3"}});
  }
  CHECK(read_login(key + R"(a=1\\,b=3)").value().sasl.oidc.extensions == Extensions{{"a", "1,b=3"}});
  CHECK_THAT(complaint_about(key + R"(a=1\,b=3)"), mentions("backslash"));
}

TEST_CASE("JAAS is read as people paste it, and its errors name the slip", "[settings]") {
  const std::string login = "a.OAuthBearerLoginModule required clientId='me';";
  for (const std::string& text : {login + " # it's optional", "KafkaClient { " + login + " };",
                                  "KafkaClient{" + login + "} # ok", "KafkaClient {" + login + "};"}) {
    CHECK(read_login("sasl.jaas.config=" + text).value().sasl.oidc.client_id == "me");
  }
  CHECK(read_login(oauth_module("oauth.valid.issuer.uri=a oauth.jwks.endpoint.uri=b oauth.check.audience=true")));
  for (const auto& [text, advice] : std::vector<std::pair<std::string, std::string>>{
           {oauth_module("clientID=a"), "did you mean clientId?"},
           {oauth_module("clientSecret='hunter2' audience=a"), "did you mean oauth.audience?"},
           {oauth_module("clientId=a zebra=a"), "\"zebra\""},
           {oauth_module("clientSecret=a hunter2=a"), "option number 2"},
           {oauth_module("clientSecret='a'hunter2='a'"), "option number 2"},
           {"sasl.jaas.config=a.Krb5LoginModule required useKeyTab=true keytab=a;", "did you mean keyTab?"},
           {"sasl.jaas.config=" + login + " hunter2", "goes on after a semicolon"},
           {"sasl.jaas.config=KafkaClient {", "closing brace"}}) {
    CHECK_THAT(complaint_about(text), mentions(advice) && !mentions("PlainLoginModule"));
  }
  CHECK_THAT(complaint_about("sasl.jaas.config=a.B required;"), mentions("PlainLoginModule"));
}

TEST_CASE("sasl.oauthbearer.config matters only to unsigned tokens", "[settings]") {
  CHECK(read_login(with_secret + "sasl.oauthbearer.config=a=b"));
  CHECK(read_login(with_secret + "sasl.oauthbearer.config=principal=a\nenable.sasl.oauthbearer.unsecure.jwt=false"));
  CHECK_THAT(complaint_about("sasl.oauthbearer.config=hunter2"), mentions("principal=NAME"));
}

TEST_CASE_METHOD(IssuerRig, "A token that the broker refuses is described, and not shown", "[settings]") {
  const auto refusal_of = [&](const std::string& token) {
    clock.advance(std::chrono::hours(1));
    server.always({200, fmt::format(R"({{"access_token":"{}","expires_in":100}})", token)});
    const auto mechanism = client::choose_mechanism(client(with_secret), {}).value()("broker");
    mechanism->respond("", {}).value();
    mechanism->respond(R"({"status":"invalid_token"})", {}).value();
    return failure_of(mechanism->respond("", {}), ErrorCode::sasl_authentication_failed);
  };
  const std::string claims = R"({"iss":"https://id\n","aud":["a","b"],"exp":1893459660,"sub":"hunter2"})";
  CHECK_THAT(refusal_of("e30." + absl::WebSafeBase64Escape(claims) + ".hunter2"),
             mentions("the issuer gave") && mentions(R"(iss "https://id\n", aud ["a","b"], exp 1893459660 (in 60 s))"));
  CHECK_THAT(refusal_of("hunter2"), mentions("no JWT"));
}

TEST_CASE("A refused password that is a placeholder is called one", "[settings]") {
  const SaslConfig sasl{.mechanism = GENERATE("PLAIN", "SCRAM-SHA-256"), .username = "me", .password = "${hunter2}"};
  const auto mechanism = client::choose_mechanism({.sasl = sasl}, {}).value()("broker");
  CHECK(mechanism->respond("", {}));
  CHECK_THAT(dynamic_cast<client::ExplainingMechanism&>(*mechanism).explain_refusal("no"),
             mentions("no; the password looks like a placeholder") && !mentions("hunter2"));
}

TEST_CASE_METHOD(IssuerRig, "A failure to get a token names its own cause", "[settings]") {
  using enum ErrorCode;
  server.always({400, R"({"errorCode":"invalid_client","errorSummary":"No such app"})"});
  CHECK_THAT(failure_of(source(with_secret).value()({}), sasl_authentication_failed),
             mentions("invalid_client, No such app"));
  CHECK_THAT(failure_of(source(with_secret + "sasl.oauthbearer.client.secret=${hunter2}").value()({}),
                        sasl_authentication_failed),
             mentions("placeholder"));
  files.write("quoted", "\"hunter2\"\n");
  CHECK_THAT(failure_of(source(oauth_module("oauth.access.token.location='$DIR/quoted'")), invalid_config),
             mentions("quotes"));

  files.certify("ca");
  output_of({{"openssl", "pkcs12", "-export", "-nokeys", "-in", files.path("ca.pem"), "-out", files.path("ca.p12"),
              "-passout", "pass:right"}});
  const std::string trust = oauth_module("oauth.ssl.truststore.location='$DIR/ca.p12' oauth.ssl.truststore.password=a");
  const std::string secure = "sasl.oauthbearer.token.endpoint.url=https" + server.url().substr(4) + "\n";
  CHECK_THAT(failure_of(source(with_secret + secure + trust), invalid_config),
             mentions("oauth.ssl.truststore.password") && !mentions("ssl.ca.location"));
}

}  // namespace
}  // namespace weir::test
