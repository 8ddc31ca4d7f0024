#include <string>
#include <vector>

#include "client/src/config/client_table.hpp"
#include "consumer/src/consumer_config.hpp"
#include "producer/src/base/producer_config.hpp"
#include "tests/streams/config/reading.hpp"

namespace weir::test::configs {
namespace {

using namespace std::chrono_literals;

std::vector<ClientConfig> clients_of(const streams::Config& config) {
  return {main_consumer(config).client, restore_consumer_config(config, "thread").client,
          global_consumer_config(config, "thread").client, producer_config(config, "thread").client,
          admin_config(config)};
}

TEST_CASE("What code changes in the shared client reaches every client, whatever else they override", "[config]") {
  const auto line = GENERATE(as<std::string>(), "producer.request.timeout.ms=9000", "producer.linger.ms=1",
                             "consumer.receive.buffer.bytes=1", "admin.retry.backoff.ms=1", "delivery.timeout.ms=5000");
  auto config = application("security.protocol=SASL_SSL\nsasl.password=old\nauto.offset.reset=none\n" + line);
  config.client.bootstrap_servers = {"b"};
  config.client.security_protocol = SecurityProtocol::sasl_plaintext;
  config.client.sasl.password = "new";
  config.auto_offset_reset = OffsetReset::latest;
  for (const ClientConfig& client : clients_of(config)) {
    CHECK(client.bootstrap_servers == Lines{"b"});
    CHECK(client.security_protocol == SecurityProtocol::sasl_plaintext);
    CHECK(client.sasl.password == "new");
  }
  CHECK(offset_reset_of(config) == OffsetReset::latest);
}

TEST_CASE("A designated initializer of an inner client keeps Streams' defaults for the rest", "[config]") {
  const streams::Config config{.consumer = {.session_timeout = 6s}, .producer = {.compression_type = Compression::lz4}};
  const ProducerConfig producer = producer_config(config, "thread");
  CHECK(producer.compression_type == Compression::lz4);
  CHECK(producer.linger == 100ms);
  CHECK(producer.transaction_timeout == 10s);
  CHECK(main_consumer(config).max_poll_records == 1'000);
}

TEST_CASE("An override counts even if it equals a default", "[config]") {
  streams::Config config{.client = {.request_timeout = 5s}, .commit_interval = 30s};
  config.client.ssl.certificate_verification = false;
  config.consumer.max_poll_records = 500;
  config.producer = {.client = {.ssl = {.certificate_verification = true}, .request_timeout = 30s},
                     .linger = 5ms,
                     .transaction_timeout = 10s};
  const ProducerConfig producer = producer_config(config, "thread");
  CHECK(producer.client.request_timeout == 30s);
  CHECK(producer.client.ssl.certificate_verification);
  CHECK(producer.linger == 5ms);
  CHECK(producer.transaction_timeout == 10s);
  CHECK(main_consumer(config).max_poll_records == 500);

  auto read_in =
      application("producer.request.timeout.ms=30000\ncommit.interval.ms=30000\ntransaction.timeout.ms=10000");
  read_in.client.request_timeout = 5s;
  CHECK(producer_config(read_in, "thread").client.request_timeout == 30s);
  CHECK(transaction_timeout_of(read_in) == 10s);
}

TEST_CASE("A client with servers of its own still has the shared login", "[config]") {
  auto config = application("security.protocol=SASL_SSL\nsasl.username=me");
  config.producer.client.bootstrap_servers = {"other:1"};
  const ClientConfig client = producer_config(config, "thread").client;
  CHECK(client.bootstrap_servers == Lines{"other:1"});
  CHECK(client.security_protocol == SecurityProtocol::sasl_ssl);
  CHECK(client.sasl.username == "me");
}

/// Sets each key that takes any number, flag or text behind `prefix`, and returns those that do not arrive.
Lines keys_lost(const std::string& prefix, const auto& merged_config, const auto& table_for) {
  const std::string start =
      "security.protocol=SSL\nprocessing.guarantee=at_least_once\nenable.idempotence=false\nssl.key.pem=k\n"
      "ssl.certificate.pem=c\n";
  Lines lost;
  auto usual = merged_config(application(start));
  const client::Table before = table_for(usual);
  for (std::size_t row = 0; row < before.keys.size(); ++row) {
    const client::Key& key = before.keys[row];
    const std::string shown = key.setting.show();
    const bool is_flag = key.setting.allowed == "true or false";
    const std::string value = !is_flag ? "4321" : shown == "false" ? "true" : "false";
    auto probe = usual;
    const client::Setting setting = table_for(probe).keys[row].setting;
    if (!setting.parse(value) || setting.show() != value) continue;
    const auto config = streams::Config::from_properties(file(start + prefix + std::string(key.name) + "=" + value));
    if (!config) continue;
    auto result = merged_config(*config);
    if (table_for(result).keys[row].setting.show() != value) lost.emplace_back(key.name);
  }
  return lost;
}

TEST_CASE("Every key reaches its inner client, except those that Streams sets itself or that set nothing", "[config]") {
  CHECK(keys_lost("admin.", streams::admin_config, [](ClientConfig& own) { return client::table_of(own); }) ==
        Lines{"client.id", "enable.sasl.oauthbearer.unsecure.jwt"});
  CHECK(keys_lost("main.consumer.", main_consumer, [](ConsumerConfig& own) { return consumer::table_of(own); }) ==
        Lines{"group.id", "group.instance.id", "enable.auto.commit", "auto.commit.interval.ms",
              "allow.auto.create.topics"});
  CHECK(keys_lost(
            "producer.", [](const streams::Config& config) { return producer_config(config, "thread"); },
            [](ProducerConfig& own) { return producer::table_of(own); }) == Lines());
}

}  // namespace
}  // namespace weir::test::configs
