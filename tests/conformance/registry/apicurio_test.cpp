#include <string>

#include <shop/order.pb.h>

#include <weir/schema_registry.hpp>
#include <weir/schema_registry/protobuf.hpp>

#include "tests/schema_registry_support/helpers.hpp"
#include "tests/schema_registry_support/samples.hpp"
#include "tests/support/hex.hpp"
#include "tests/support/judges.hpp"

namespace weir::test {
namespace {

using namespace schema_registry;
using namespace std::chrono_literals;

Client apicurio() { return Client::open({.urls = {registry_url()}}).value(); }

Schema record_of(const std::string& fields) {
  return {.text = R"({"type":"record","name":"Row","fields":[)" + fields + "]}"};
}

TEST_CASE("Apicurio keeps versions, judges changes and deletes") {
  const Client registry = apicurio();
  const std::string subject = "rows/of a+shop";
  const Schema first = record_of(R"({"name":"a","type":"int"})");
  const Schema second = record_of(R"({"name":"a","type":"long"})");
  const Schema breaking = record_of(R"({"name":"b","type":"int"})");
  CHECK(registry.test_compatibility(subject, first)->is_compatible);
  CHECK(registry.compatibility(subject).value() == Compatibility::none);
  const std::int32_t id = registry.register_schema(subject, first)->id;
  registry.set_compatibility(subject, Compatibility::backward).value();
  CHECK(registry.compatibility(subject).value() == Compatibility::backward);
  CHECK(registry.test_compatibility(subject, second)->is_compatible);
  CHECK_FALSE(registry.test_compatibility(subject, breaking)->is_compatible);
  check_failure(registry.register_schema(subject, breaking), ErrorCode::service_refused,
                "incompatible with an earlier");
  check_failure(registry.register_schema("invalid", {.text = "{"}), ErrorCode::service_refused, "invalid");
  registry.register_schema(subject, second).value();

  CHECK(std::ranges::count(registry.subjects().value(), subject) == 1);
  CHECK(registry.versions(subject).value() == std::vector<std::int32_t>{1, 2});
  CHECK(registry.schema(id)->value().schema == first);
  CHECK(registry.version(subject, 1)->value().id == id);
  CHECK(registry.latest(subject)->value().schema == second);
  CHECK(registry.look_up(subject, second)->value().version == 2);
  CHECK_FALSE(registry.look_up(subject, breaking).value());
  CHECK_FALSE(registry.version(subject, 9).value());

  registry.delete_version(subject, 2).value();
  CHECK(registry.versions(subject).value() == std::vector<std::int32_t>{1});
  registry.delete_subject(subject).value();
  CHECK_FALSE(registry.latest(subject).value());
}

TEST_CASE("with Apicurio, garbage is a bad record and a wrong path is not") {
  const JsonSchemaSerde<Count> serde(apicurio());
  check_failure(read_as<Count>(serde, id_prefix(1'000'000) + "{}"), ErrorCode::deserialization_failed, "1000000");
  check_failure(read_as<Count>(serde, std::string(20, '\1')), ErrorCode::deserialization_failed, "GUID");

  const JsonSchemaSerde<Count> lost(Client::open({.urls = {registry_url() + "/wrong"}, .max_retries = 0}).value());
  CHECK_THAT(failure_of(read_as<Count>(lost, id_prefix(1) + "{}")), mentions("SERVICE_"));
}

TEST_CASE("an outage of Apicurio is no bad record") {
  const Config config{
      .urls = {registry_url()}, .http_connect_timeout = 100ms, .http_read_timeout = 100ms, .max_retries = 0};
  const std::string bytes = written(JsonSchemaSerde<Count>(apicurio()), Count{7}, {.topic = "outage"});
  const RegistryOutage outage(GENERATE(RegistryOutage::Kind::refusing, RegistryOutage::Kind::silent));
  check_failure(read_as<Count>(JsonSchemaSerde<Count>(Client::open(config).value()), bytes),
                ErrorCode::service_unavailable, "127.0.0.1");
}

TEST_CASE("a message is written with a .proto file that was given to Apicurio as text") {
  const Client registry = apicurio().with({.use_latest_version = true});
  const std::string text = R"(syntax = "proto3"; package shop; message Other {}
                              message Money { int64 cents = 1; string currency = 2; string note = 3; })";
  const std::int32_t id = registry.register_schema("money-value", {SchemaType::protobuf, text})->id;
  const ProtobufSerde<shop::Money> serde(registry);
  shop::Money money;
  money.set_cents(5);
  const std::string bytes = written(serde, money, {.topic = "money"});
  CHECK(bytes == id_prefix(id) + from_hex("02020805"));
  CHECK(read_as<shop::Money>(serde, bytes)->cents() == 5);
}

}  // namespace
}  // namespace weir::test
