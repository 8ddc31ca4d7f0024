#include <chrono>
#include <fstream>
#include <string>
#include <vector>

#include <fmt/core.h>

#include <weir/admin.hpp>
#include <weir/consumer.hpp>
#include <weir/producer.hpp>

#include "logins/src/base/text.hpp"
#include "logins/src/http/http.hpp"
#include "logins/src/oauth/token_source.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/judges.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

const std::string awkward_secret = "a+b c%2F:d&e=f";

Properties javas_file(const std::string& client) {
  return Properties::load(LoginBroker::oidc().file("oidc-" + client + ".properties")).value();
}

/// A file with nothing of Java's but the listener's address.
Properties own_file(const std::string& login) {
  Properties properties =
      Properties::parse("security.protocol=sasl_plaintext\nsasl.mechanisms=OAUTHBEARER\n" + login, "own").value();
  properties.set("bootstrap.servers", ClientConfig::from_properties(javas_file("secret"))->bootstrap_servers.at(0));
  return properties;
}

Properties librdkafkas_file(const std::vector<std::string>& settings) {
  std::string login = "sasl.oauthbearer.method=oidc\nsasl.oauthbearer.token.endpoint.url=" + keycloak_token_url();
  for (const std::string& setting : settings) login += "\nsasl.oauthbearer." + setting;
  return own_file(login);
}

Properties strimzis_file(const std::string& options) {
  return own_file(fmt::format(
      "sasl.login.callback.handler.class=io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler\n"
      "sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required \\\n"
      "  oauth.token.endpoint.uri=\"{}\" \\\n  {} ;",
      keycloak_token_url(), options));
}

/// Empty if the login works.
std::string login_failure(const Properties& properties) {
  const auto topics = Admin::open(ClientConfig::from_properties(properties).value()).value().list_topics(60s);
  return topics ? "" : topics.error().message();
}

TEST_CASE("Java's files log in, with a secret, each kind of assertion and the JWT bearer grant") {
  const std::string client = GENERATE("secret", "ssl-secret", "rs256", "es256", "grant");
  CAPTURE(client);
  // Keycloak takes an assertion only once.
  for (int round = 0; round < 2; ++round) CHECK(login_failure(javas_file(client)) == "");
}

TEST_CASE("librdkafka's files log in") {
  CHECK(login_failure(
            librdkafkas_file({"client.id=secret", "client.secret=" + awkward_secret, "scope=profile email"})) == "");
  CHECK(login_failure(librdkafkas_file(
            {"grant.type=urn:ietf:params:oauth:grant-type:jwt-bearer", "client.id=grant", "client.secret=grant-secret",
             "assertion.private.key.file=" + keycloak_file("grant.key"), "assertion.claim.iss=https://issuer.invalid",
             "assertion.claim.sub=alice", "assertion.claim.aud=" + keycloak_issuer()})) == "");
}

TEST_CASE("An id and a key are enough for a client assertion") {
  CHECK(login_failure(
            librdkafkas_file({"client.id=rs256", "assertion.private.key.file=" + keycloak_file("rs256.key")})) == "");
}

TEST_CASE("Strimzi's files log in, and so does a token that is given or in a file") {
  CHECK(login_failure(
            strimzis_file(fmt::format(R"(oauth.client.id="secret" oauth.client.secret="{}")", awkward_secret))) == "");

  const OidcConfig oidc = ClientConfig::from_properties(javas_file("secret"))->sasl.oidc;
  const std::string token = logins::oidc_token_source(oidc, {}).value()({})->value;
  const TemporaryDirectory directory;
  const std::string path = directory.path() / "token";
  std::ofstream(path) << token << '\n';
  CHECK(login_failure(strimzis_file("oauth.access.token=\"" + token + '"')) == "");
  CHECK(login_failure(strimzis_file("oauth.access.token.location=\"" + path + '"')) == "");
  CHECK(login_failure(own_file("sasl.oauthbearer.token.endpoint.url=file://" + path)) == "");
}

TEST_CASE("Strimzi's files log in with a user's password, and with a refresh token") {
  const std::string client = fmt::format(R"(oauth.client.id=secret oauth.client.secret="{}" )", awkward_secret);
  const std::string user = client + "oauth.password.grant.username=alice oauth.password.grant.password=";
  CHECK(login_failure(strimzis_file(user + "alice-secret")) == "");
  CHECK_THAT(login_failure(strimzis_file(user + "hunter2")), mentions("invalid_grant") && !mentions("hunter2"));

  const std::string form = http::form({{"grant_type", "password"},
                                       {"client_id", "secret"},
                                       {"client_secret", awkward_secret},
                                       {"username", "alice"},
                                       {"password", "alice-secret"}});
  const auto answer = http::send({.method = "POST", .url = keycloak_token_url(), .body = form}, {});
  const std::string refresh_token = logins::parse_json_fields(answer->body).value().at("refresh_token");
  CHECK(login_failure(strimzis_file(client + "oauth.refresh.token=" + refresh_token)) == "");
  CHECK_THAT(login_failure(strimzis_file(client + "oauth.refresh.token=hunter2")), mentions("get a new"));
}

TEST_CASE("A refusal by Keycloak or by the broker ends the call, and says why") {
  const auto refused = mentions("SASL_AUTHENTICATION_FAILED");
  CHECK_THAT(login_failure(librdkafkas_file({"client.id=secret", "client.secret=hunter2"})),
             refused && mentions("401") && mentions("id and secret") && !mentions("hunter2"));
  CHECK_THAT(login_failure(librdkafkas_file({"client.id=secret", "client.secret=" + awkward_secret, "scope=none"})),
             refused && mentions("invalid_scope"));
  CHECK_THAT(
      login_failure(librdkafkas_file({"client.id=rs256", "assertion.private.key.file=" + keycloak_file("grant.key")})),
      refused && mentions("the assertion's key") && !mentions("eyJ"));
  CHECK_THAT(login_failure(javas_file("stranger")),
             refused && mentions("invalid_token") && mentions("the issuer gave") && !mentions("eyJ"));
}

TEST_CASE("Clients live through the expiry of their tokens") {
  constexpr auto token_lifetime = 10s;
  const std::string topic = create_topic(1, {}, LoginBroker::oidc().client_config());
  const ClientConfig client = ClientConfig::from_properties(javas_file("brief")).value();
  Producer producer = Producer::open({.client = client}).value();
  Consumer consumer =
      Consumer::open({.client = client, .group_id = unique_name("oidc"), .auto_offset_reset = OffsetReset::earliest})
          .value();
  consumer.subscribe({topic}).value();

  std::vector<std::string> sent;
  std::vector<std::string> received;
  using Clock = std::chrono::steady_clock;
  const auto end = Clock::now() + token_lifetime * 5 / 2;
  while (Clock::now() < end || (received.size() < sent.size() && Clock::now() < end + 60s)) {
    if (Clock::now() < end) {
      producer.send({.topic = topic, .value = sent.emplace_back(std::to_string(sent.size()))}).value();
      producer.flush().value();
    }
    for (const RecordView& record : consumer.poll(100ms).value()) received.emplace_back(record.value.value());
  }
  CHECK((received == sent));
  CHECK(consumer.close());
  CHECK(producer.close());
}

}  // namespace
}  // namespace weir::test
