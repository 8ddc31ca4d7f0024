#include <absl/strings/str_split.h>

#include "client/src/security/mechanisms.hpp"
#include "logins/src/base/text.hpp"
#include "tests/logins/oauth/issuer_rig.hpp"

namespace weir::test {
namespace {

using enum ErrorCode;
using Form = std::map<std::string, std::string>;

std::string basic(const std::string& credentials) { return "Basic " + absl::Base64Escape(credentials); }

std::string jwt_part(const std::string& jwt, std::size_t index) {
  const std::vector<std::string> parts = absl::StrSplit(jwt, '.');
  std::string part;
  REQUIRE(absl::WebSafeBase64Unescape(parts.at(index), &part));
  return part;
}

TEST_CASE_METHOD(IssuerRig, "Java's, librdkafka's and Strimzi's files make the same login", "[oidc]") {
  const std::string handler = "sasl.login.callback.handler.class=";
  const std::string text = GENERATE_COPY(
      endpoint_line + handler +
          "org.apache.kafka.common.security.oauthbearer.secured.OAuthBearerLoginCallbackHandler\n" +
          oauth_module("clientId='a:b' clientSecret='c+ d' scope='x y' extension_logicalCluster=lkc"),
      endpoint_line + oauth_module("extension_logicalCluster=lkc") + "sasl.oauthbearer.scope=x y\n" +
          "sasl.oauthbearer.client.credentials.client.id=a:b\nsasl.oauthbearer.client.credentials.client.secret=c+ d",
      endpoint_line + "sasl.oauthbearer.method=OIDC\nsasl.oauthbearer.client.id=a:b\nsasl.oauthbearer.scope=x y\n" +
          "sasl.oauthbearer.client.secret=c+ d\nsasl.oauthbearer.extensions=logicalCluster=lkc",
      handler + "io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler\n" +
          oauth_module("oauth.token.endpoint.uri='$URL' oauth.client.id='a:b' oauth.client.secret='c+ d' "
                       "oauth.scope='x y' oauth.sasl.extension.logicalCluster=lkc oauth.username.claim=sub"));
  CAPTURE(text);
  const SaslMechanismFactory factory = client::choose_mechanism(client(text), {}).value();
  CHECK(server.requests().empty());
  CHECK(factory("broker")->respond("", {}).value() == "n,,\1auth=Bearer t1\1logicalCluster=lkc\1\1");
  const Received request = server.requests().at(0);
  CHECK(request.method + request.path == "POST/token");
  CHECK(request.fields == Form{{"grant_type", "client_credentials"}, {"scope", "x y"}});
  CHECK(request.headers.at("authorization") == basic("a%3Ab:c%2B%20d"));
  CHECK(warnings.empty());
}

TEST_CASE_METHOD(IssuerRig, "Credentials can be sent without form-encoding", "[oidc]") {
  CHECK(request_of(with_secret + "sasl.oauthbearer.client.secret=a+b\nsasl.oauthbearer.header.urlencode=false")
            .headers.at("authorization") == basic("me:a+b"));
}

TEST_CASE_METHOD(IssuerRig, "An assertion is signed afresh, with the claims of the keys and the template", "[oidc]") {
  output_of({{"openssl", "genrsa", "-aes128", "-passout", "pass:hunter2", "-out", files.path("rsa"), "2048"}});
  files.write("template",
              "\uFEFF"
              R"({"header":{"kid":"k","alg":"none"},"payload":{"sub":"t","n":[1],"exp":1}})"
              "\r\n");
  const std::string text = with_secret +
                           "sasl.oauthbearer.assertion.private.key.file=$DIR/rsa\n"
                           "sasl.oauthbearer.assertion.private.key.passphrase=hunter2\n"
                           "sasl.oauthbearer.assertion.template.file=$DIR/template\n"
                           "sasl.oauthbearer.assertion.claim.aud=\"x\nsasl.oauthbearer.assertion.claim.sub=s\n";
  Received request = request_of(text + "sasl.oauthbearer.assertion.claim.jti.include=false");
  const std::string jwt = request.fields.extract("client_assertion").mapped();
  CHECK(!request.headers.contains("authorization"));
  CHECK(request.fields == Form{{"grant_type", "client_credentials"},
                               {"client_id", "me"},
                               {"client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"}});
  CHECK(jwt_part(jwt, 0) == R"({"alg":"RS256","kid":"k","typ":"JWT"})");
  CHECK(jwt_part(jwt, 1) ==
        R"({"aud":"\"x","exp":1893456300,"iat":1893456000,"iss":"me","n":[1],"nbf":1893455940,"sub":"t"})");
  CHECK(output_of({{"openssl", "dgst", "-sha256", "-sign", files.path("rsa"), "-passin", "pass:hunter2"},
                   jwt.substr(0, jwt.rfind('.'))}) == jwt_part(jwt, 2));

  const auto next_id = [&] {
    return logins::parse_json_fields(jwt_part(request_of(text).fields.at("client_assertion"), 1)).value().at("jti");
  };
  CHECK(next_id() != next_id());
}

TEST_CASE_METHOD(IssuerRig, "The JWT bearer grant goes by Java's class or librdkafka's key", "[oidc]") {
  files.certify("ec");
  const auto grant = GENERATE(
      as<std::string>(), "sasl.oauthbearer.grant.type=urn:ietf:params:oauth:grant-type:jwt-bearer",
      "sasl.oauthbearer.jwt.retriever.class=org.apache.kafka.common.security.oauthbearer.JwtBearerJwtRetriever");
  const Received request = request_of(endpoint_line + grant +
                                      "\nsasl.oauthbearer.assertion.private.key.file=$DIR/ec.key\n"
                                      "sasl.oauthbearer.assertion.algorithm=ES256");
  CHECK(request.fields.size() == 2);
  CHECK(request.fields.at("grant_type") == "urn:ietf:params:oauth:grant-type:jwt-bearer");
  CHECK(jwt_part(request.fields.at("assertion"), 2).size() == 64);
  CHECK_THAT(jwt_part(request.fields.at("assertion"), 1), mentions(server.url() + "/token"));
}

TEST_CASE_METHOD(IssuerRig, "An assertion's file is read for each request, and may be halfway renewed", "[oidc]") {
  files.write("jwt", "\uFEFFa.b.c \r\n");
  const TokenCallback token = source(endpoint_line + "sasl.oauthbearer.assertion.file=$DIR/jwt").value();
  CHECK(token({}));
  clock.advance(std::chrono::hours(1));
  files.write("jwt", "");
  CHECK_THAT(failure_of(token({}), service_unavailable), mentions("it is empty"));
  CHECK(source(endpoint_line + "sasl.oauthbearer.assertion.file=$DIR/jwt"));
  clock.advance(std::chrono::hours(1));
  files.write("jwt", "d.e.f");
  CHECK(token({}));
  CHECK(server.requests().at(0).fields.at("client_assertion") == "a.b.c");
  CHECK(server.requests().at(1).fields.at("client_assertion") == "d.e.f");
}

TEST_CASE_METHOD(IssuerRig, "A refresh token is replaced by the issuer, until its file changes", "[oidc]") {
  files.write("refresh", "first\n");
  server.always({200, R"({"access_token":"t","expires_in":"1000","refresh_token":"rotated"})"});
  const TokenCallback token =
      source(oauth_module(
                 "oauth.token.endpoint.uri='$URL' oauth.client.id=me oauth.refresh.token.location='$DIR/refresh'"))
          .value();
  const auto next_sent = [&] {
    clock.advance(std::chrono::hours(1));
    token({}).value();
    return server.requests().back().fields;
  };
  CHECK(next_sent() == Form{{"grant_type", "refresh_token"}, {"refresh_token", "first"}, {"client_id", "me"}});
  CHECK(next_sent().at("refresh_token") == "rotated");
  files.write("refresh", "second");
  CHECK(next_sent().at("refresh_token") == "second");
}

TEST_CASE_METHOD(IssuerRig, "Strimzi's password grant and audience are sent", "[oidc]") {
  CHECK(request_of(with_secret + oauth_module("oauth.password.grant.username=u oauth.password.grant.password='p&' "
                                              "oauth.audience=kafka"))
            .fields == Form{{"grant_type", "password"}, {"username", "u"}, {"password", "p&"}, {"audience", "kafka"}});
}

TEST_CASE_METHOD(IssuerRig, "A token may come from a file, which somebody else renews", "[oidc]") {
  const std::string key = "sasl.oauthbearer.token.endpoint.url=";
  const std::string text =
      GENERATE_COPY(key + "file:$DIR/a%20b", key + "file://$DIR/a b", key + "file://localhost$DIR/a b",
                    oauth_module("oauth.access.token.location='$DIR/a b'"));
  files.write("a b", jwt_until(10) + "\r\n");
  const TokenCallback token = source(text).value();
  CHECK(token({})->value == jwt_until(10));
  clock.advance(std::chrono::seconds(10));
  CHECK_THAT(failure_of(token({}), service_unavailable), mentions("a b\" has expired"));
  files.write("a b", "opaque");
  CHECK(token({})->value == "opaque");
}

TEST_CASE_METHOD(IssuerRig, "A fixed token serves until it expires", "[oidc]") {
  const TokenCallback token = source(oauth_module("oauth.access.token=" + jwt_until(10))).value();
  CHECK(token({})->value == jwt_until(10));
  clock.advance(std::chrono::seconds(10));
  CHECK_THAT(failure_of(token({}), sasl_authentication_failed), mentions("oauth.access.token has expired"));
}

TEST_CASE_METHOD(IssuerRig, "The issuer's authority is named in each dialect, apart from the brokers'", "[oidc]") {
  files.certify("issuer");
  ScriptedServer secure({files.path("issuer.pem"), files.path("issuer.key")});
  secure.always({200, R"({"access_token":"t"})"});
  const std::string text = with_secret + "sasl.oauthbearer.token.endpoint.url=" + secure.url() + "\n";
  for (const std::string& trust :
       {std::string("https.ca.location=$DIR/issuer.pem"), oauth_module("ssl.truststore.location='$DIR/issuer.pem'"),
        oauth_module("oauth.ssl.truststore.location='$DIR/issuer.pem' oauth.ssl.truststore.type=PEM")}) {
    CHECK(source(text + trust).value()({}));
  }
  CHECK_THAT(failure_of(source(text + "ssl.ca.location=$DIR/issuer.pem").value()({}), tls_failed),
             mentions(secure.url()) && mentions("https.ca.location"));
  CHECK_THAT(failure_of(source(text + "https.ca.location=$DIR/none"), invalid_config), mentions("TLS to the issuer"));
}

TEST_CASE_METHOD(IssuerRig, "A login that cannot work is refused when the client is opened", "[oidc]") {
  files.certify("ec");
  files.write("deep", std::string(100'000, '['));
  files.write("words", "Bearer hunter2");
  files.write("large", std::string(logins::max_text_bytes + 1, 'x'));
  files.write("utf16", std::string("a\0b\0", 4));
  const std::string assertion = endpoint_line + "sasl.oauthbearer.assertion.";
  const std::string signs = assertion + "algorithm=ES256\n" + assertion + "private.key.file=$DIR/ec.key\n";
  for (const auto& [text, advice] : std::vector<std::pair<std::string, std::string>>{
           {"sasl.oauthbearer.token.endpoint.url=hunter2", "must be a URL"},
           {"sasl.oauthbearer.token.endpoint.url=file:$DIR/none", "No such file"},
           {endpoint_line, "no client id"},
           {endpoint_line + oauth_module("clientId=me"), "no client secret"},
           {with_secret + "sasl.oauthbearer.grant.type=urn:ietf:params:oauth:grant-type:jwt-bearer", "no assertion"},
           {with_secret + oauth_module("oauth.password.grant.username=u"), "no password"},
           {with_secret + "sasl.oauthbearer.extensions=a_b=hunter2", "a name of letters"},
           {assertion + "file=$DIR/words", "a token and nothing else"},
           {assertion + "file=$DIR/large", "over 1 MiB"},
           {assertion + "file=$DIR/utf16", "UTF-8"},
           {assertion + "file=$DIR/", "Is a directory"},
           {assertion + "file=eyJhunter2", "may be a secret"},
           {assertion + "private.key.file=$DIR/ec.key", "does not fit sasl.oauthbearer.assertion.algorithm"},
           {assertion + "private.key.pem=hunter2", "holds no private key"},
           {signs + "sasl.oauthbearer.assertion.template.file=$DIR/deep", "must be JSON"},
       }) {
    CAPTURE(text);
    CHECK_THAT(failure_of(client::choose_mechanism(client(text), {}), invalid_config), mentions(advice));
  }
  CHECK(server.requests().empty());
}

}  // namespace
}  // namespace weir::test
