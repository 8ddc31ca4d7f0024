#include <string>
#include <vector>

#include <weir/schema_registry.hpp>

#include "tests/schema_registry_support/helpers.hpp"

namespace weir::test {
namespace {

using namespace schema_registry;
using namespace std::chrono_literals;

Result<Config> config_of(const std::string& text) { return Config::from_properties(Properties::parse(text).value()); }

TEST_CASE("a registry's config is read from a file for Java") {
  const Config config = config_of(R"(
      bootstrap.servers=127.0.0.1:1
      ssl.truststore.location=brokers.pem
      schema.registry.url=https://127.0.0.1:1, https://127.0.0.1:2/path
      schema.registry.basic.auth.credentials.source=USER_INFO
      schema.registry.basic.auth.user.info=key:a:b
      schema.registry.ssl.keystore.location=registry.p12
      request.header.X-Team=payments
      http.read.timeout.ms=1234
      max.retries=7
      use.latest.version=true
      latest.cache.ttl.sec=60
      value.subject.name.strategy=io.confluent.kafka.serializers.subject.TopicRecordNameStrategy
      key.schema.id.serializer=io.confluent.kafka.serializers.schema.id.HeaderSchemaIdSerializer)")
                            .value();
  CHECK(config.urls == std::vector<std::string>{"https://127.0.0.1:1", "https://127.0.0.1:2/path"});
  CHECK(config.basic_auth_user_info == "key:a:b");
  CHECK(config.ssl.truststore_location.empty());
  CHECK(config.ssl.keystore_location == "registry.p12");
  CHECK(config.request_headers.at("X-Team") == "payments");
  CHECK(config.http_read_timeout == 1234ms);
  CHECK(config.max_retries == 7);
  CHECK(config.serdes.use_latest_version);
  CHECK(config.serdes.latest_cache_ttl == 60s);
  CHECK(config.serdes.key_subject_name_strategy == SubjectNameStrategy::topic_name);
  CHECK(config.serdes.value_subject_name_strategy == SubjectNameStrategy::topic_record_name);
  CHECK(config.serdes.key_schema_id_location == IdLocation::header);
  CHECK(config.serdes.value_schema_id_location == IdLocation::prefix);
}

TEST_CASE("a registry's config is read from Python's keys") {
  const Config config =
      config_of("url=https://127.0.0.1:1\nssl.ca.location=ca.pem\ntimeout=5\nsubject.name.strategy.type=RECORD")
          .value();
  CHECK(config.urls.size() == 1);
  CHECK(config.ssl.truststore_location == "ca.pem");
  CHECK(config.http_read_timeout == 5s);
  CHECK(config.serdes.key_subject_name_strategy == SubjectNameStrategy::record_name);
  CHECK(config.serdes.value_subject_name_strategy == SubjectNameStrategy::record_name);
}

TEST_CASE("the registry inherits the brokers' login") {
  const Config basic = config_of(R"(
      security.protocol=SASL_SSL
      sasl.mechanism=PLAIN
      sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="u" password="p";
      basic.auth.credentials.source=SASL_INHERIT)")
                           .value();
  CHECK(basic.basic_auth_user_info == "u:p");

  const Config bearer = config_of(R"(
      security.protocol=SASL_SSL
      sasl.mechanism=OAUTHBEARER
      sasl.oauthbearer.method=oidc
      sasl.oauthbearer.token.endpoint.url=http://127.0.0.1:1/token
      sasl.oauthbearer.client.id=app
      sasl.oauthbearer.client.secret=s
      sasl.oauthbearer.scope=kafka
      bearer.auth.scope=registry
      bearer.auth.credentials.source=SASL_OAUTHBEARER_INHERIT)")
                            .value();
  CHECK(bearer.bearer_auth_oidc.value().client_id == "app");
  CHECK(bearer.bearer_auth_oidc.value().scope == "registry");
}

TEST_CASE("a key of the registry that cannot be honoured is refused by name, without its secret") {
  const auto [text, named] = GENERATE(table<std::string, std::string>({
      {"rule.executors=hunter2", "rule.executors"},
      {"rule.executors._default_.param.secret=hunter2", "rule.executors._default_.param.secret"},
      {"use.latest.with.metadata=a=hunter2", "use.latest.with.metadata"},
      {"value.subject.name.strategy=com.acme.Own", "TopicNameStrategy"},
      {"bearer.auth.credentials.source=CUSTOM", "bearer.auth.credentials.source"},
      {"bearer.auth.credentials.source=STATIC_TOKEN", "bearer.auth.token"},
      {"bearer.auth.credentials.source=OAUTHBEARER", "bearer.auth.issuer.endpoint.url"},
      {"basic.auth.credentials.source=USER_INFO", "basic.auth.user.info"},
      {"basic.auth.credentials.source=SASL_INHERIT", "sasl.username"},
      {"basic.auth.user.info=hunter2", "USER:PASSWORD"},
      {"basic.auth.user.info=u:hunter2\nbearer.auth.token=hunter2", "only one login"},
      {"bearer.auth.token=hunter2\\r\\nX: y", "one line"},
      {"schema.registry.url=127.0.0.1:1", "http://"},
      {"schema.registry.url=https://u:1/hunter2@127.0.0.1", "percent-encoded"},
      {"schema.registry.url=mock://a,http://127.0.0.1", "one mock://"},
      {"schema.registry.ssl.crl.location=x", "schema.registry.ssl.crl.location"},
      {"proxy.host=127.0.0.1", "https_proxy"},
      {"auto.register.schemas=true\nuse.latest.version=true", "auto.register.schemas"},
  }));
  const Result<Config> config = config_of(text);
  check_failure(config, ErrorCode::invalid_config, named);
  CHECK_THAT(failure_of(config), !mentions("hunter2"));
}

TEST_CASE("a slip in a key of the registry draws a warning") {
  std::vector<std::string> lines;
  const Properties properties{{"schema.registry.url", "mock://a"},
                              {"schema.registry.ssl.ca.location", "ca.pem"},
                              {"basic.auth.userinfo", "u:p"},
                              {"acks", "all"}};
  REQUIRE(Config::from_properties(properties, [&](const LogEvent& event) { lines.emplace_back(event.message); }));
  CHECK(lines == std::vector<std::string>{"ignoring the unknown key \"basic.auth.userinfo\""});
}

TEST_CASE("a registry's client is not opened with a bad config") {
  check_failure(Client::open({}), ErrorCode::invalid_config, "schema.registry.url");
  check_failure(Client::open({.urls = {"mock://a"}, .max_retries = -1}), ErrorCode::invalid_config, "max.retries");
  check_failure(Client::open({.urls = {"https://127.0.0.1:1"}, .ssl = {.truststore_location = "no-such.pem"}}),
                ErrorCode::invalid_config, "no-such.pem");
}

}  // namespace
}  // namespace weir::test
