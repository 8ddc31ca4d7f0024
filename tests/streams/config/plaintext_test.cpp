#include <stop_token>
#include <string>

#include "client/src/config/validate.hpp"
#include "tests/streams/config/reading.hpp"

namespace weir::test::configs {
namespace {

TEST_CASE("Certificates or a login need a protocol, if only plaintext", "[config]") {
  const auto line =
      GENERATE(as<std::string>(), "ssl.ca.location=ca.pem", "ssl.keystore.location=me.p12", "sasl.mechanisms=PLAIN",
               "sasl.password=hunter2", "sasl.kerberos.keytab=me.keytab",
               "sasl.jaas.config=a.PlainLoginModule required username=a password=hunter2;", "consumer.sasl.username=me",
               "admin.ssl.truststore.location=ca.pem", "spring.kafka.ssl.trust-store-location=ca.p12",
               "security.protcol=SSL", "restore.consumer.security.protocol=SSL", "producer.securty.protocol=SASL_SSL");
  CAPTURE(line);
  CHECK_THAT(refusal<ProducerConfig>(line), mentions("security.protocol") && !mentions("hunter2"));
  CHECK_THAT(refusal<streams::Config>(line), mentions("security.protocol") && mentions("PLAINTEXT"));
  CHECK(validate(application(line + "\nsecurity.protocol=PLAINTEXT")));
}

TEST_CASE("A typed config is not plaintext by accident either", "[config]") {
  ClientConfig client = some_cluster();
  client.sasl.token_callback = [](const std::stop_token&) { return OAuthToken{"t"}; };
  CHECK_THAT(problem(client::validate(client)), mentions("security.protocol"));
  client.security_protocol = SecurityProtocol::plaintext;
  CHECK(client::validate(client));

  streams::Config config{.client = some_cluster(), .application_id = "app"};
  config.producer.client.security_protocol = SecurityProtocol::ssl;
  CHECK_THAT(problem(validate(config)), mentions("set for the producer, but the admin client"));
}

TEST_CASE("A protocol for each of Streams' clients is enough, and an empty one is an error", "[config]") {
  const auto config =
      application("consumer.security.protocol=SSL\nproducer.security.protocol=SSL\nadmin.security.protocol=SSL");
  CHECK(validate(config));
  CHECK(admin_config(config).security_protocol == SecurityProtocol::ssl);
  CHECK_THAT(refusal<ClientConfig>("security.protocol="), mentions("empty"));
}

}  // namespace
}  // namespace weir::test::configs
