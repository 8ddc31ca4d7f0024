#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include <weir/schema_registry.hpp>

#include "tests/schema_registry_support/helpers.hpp"
#include "tests/schema_registry_support/registry_server.hpp"
#include "tests/schema_registry_support/samples.hpp"
#include "tests/support/allocation_counter.hpp"
#include "tests/support/hex.hpp"

// What all serdes share, shown with that of JSON.

namespace weir::test {
namespace {

using namespace schema_registry;
using namespace std::chrono_literals;
using CountSerde = JsonSchemaSerde<Count>;

Schema numbered_schema(int number) { return {SchemaType::json, R"({"title":"v)" + std::to_string(number) + R"("})"}; }

TEST_CASE("frames have Confluent's bytes") {
  const RegisteredSchema schema{.schema = {SchemaType::protobuf}, .id = 0x01020304};
  using Indexes = std::vector<std::int32_t>;
  const auto [indexes, hex] = GENERATE(table<Indexes, std::string>(
      {{Indexes{0}, "00"}, {Indexes{1}, "0202"}, {Indexes{0, 0}, "040000"}, {Indexes{64}, "028001"}}));
  std::string bytes;
  write_frame(schema, indexes, {}, bytes, order_value).value();
  CHECK(bytes == from_hex("0001020304" + hex));

  bytes += "payload";
  Frame frame = read_frame(bytes, order_value).value();
  CHECK(frame.id == SchemaId(0x01020304));
  CHECK(take_message_indexes(frame).value() == indexes);
  CHECK(frame.payload == "payload");
}

TEST_CASE("a broken frame is a bad record") {
  const CountSerde serde(fresh_registry());
  for (const auto& [hex, cause] : {std::pair("", "is empty"),
                                   {"7b7d", "byte 123"},
                                   {"000000", "ends inside"},
                                   {"010000000000", "ends inside"},
                                   {"00ffffffff7b", "id -1"}}) {
    check_failure(read_as<Count>(serde, from_hex(hex)), ErrorCode::deserialization_failed, cause);
  }
  for (const char* hex : {"", "01", "02", "0201", "feffffff0f", "02ffffffffff00"}) {
    const std::string bytes = id_prefix(1) + from_hex(hex);
    Frame frame = read_frame(bytes, order_value).value();
    check_failure(take_message_indexes(frame), ErrorCode::deserialization_failed, "message indexes");
  }
}

TEST_CASE("a GUID goes into the header, unless the bytes must stand alone") {
  const Client registry = fresh_registry({.value_schema_id_location = IdLocation::header});
  const CountSerde serde(registry);
  SerdeHeaders headers;
  const SerdeContext context{.topic = "orders", .headers = &headers};
  CHECK(written(serde, Count{7}, context) == R"({"n":7})");
  const Uuid guid = registry.latest("orders-value")->value().guid.value();
  const std::string frame = "\1" + std::string(guid.bytes.begin(), guid.bytes.end());
  CHECK(headers.last("__value_schema_id").value().value == frame);
  CHECK(read_as<Count>(serde, R"({"n":7})", context)->n == 7);
  CHECK(read_as<Count>(serde, frame + R"({"n":8})")->n == 8);
  CHECK(written(serde, Count{7}) == id_prefix(1) + R"({"n":7})");

  // A writer of prefixes must not leave the header of the record that it was made from.
  const std::string prefixed = written(CountSerde(registry.with({})), Count{9}, context);
  CHECK(headers.all().empty());
  CHECK(read_as<Count>(serde, prefixed, context)->n == 9);
}

TEST_CASE("headers are refused with a registry that has no GUIDs") {
  RegistryServer server;
  server.always(200, R"({"id":5})");
  const CountSerde serde(Client::open(server.config())->with({.value_schema_id_location = IdLocation::header}));
  SerdeHeaders headers;
  check_failure(try_write(serde, Count{}, {.topic = "t", .headers = &headers}), ErrorCode::service_refused, "no GUIDs");
}

TEST_CASE("each strategy has its subject") {
  const Client registry = fresh_registry();
  for (const auto strategy :
       {SubjectNameStrategy::topic_name, SubjectNameStrategy::record_name, SubjectNameStrategy::topic_record_name}) {
    const CountSerde serde(registry.with({.value_subject_name_strategy = strategy}), {.title = "Count"});
    written(serde, Count{}, order_value);
    written(serde, Count{}, order_key);
  }
  CHECK(registry.subjects().value() == std::vector<std::string>{"Count", "orders-Count", "orders-key", "orders-value"});
  const CountSerde untitled(registry.with({.value_subject_name_strategy = SubjectNameStrategy::record_name}));
  check_failure(try_write(untitled, Count{}), ErrorCode::service_refused, "title");
  check_failure(try_write(CountSerde(registry), Count{}, {}), ErrorCode::service_refused, "needs a topic");
}

TEST_CASE("a writer that may not register needs its schema in the registry") {
  const Client registry = fresh_registry({.auto_register_schemas = false});
  const CountSerde serde(registry);
  check_failure(try_write(serde, Count{}), ErrorCode::service_refused, "orders-value lacks");
  check_failure(try_write(CountSerde(registry.with({.use_latest_version = true})), Count{}), ErrorCode::service_refused,
                "no version");
  check_failure(try_write(CountSerde(registry.with({.use_schema_id = 1})), Count{}), ErrorCode::service_refused,
                "lacks");

  registry.register_schema("other", {.text = R"("long")"}).value();
  check_failure(try_write(CountSerde(registry.with({.use_schema_id = 1})), Count{}), ErrorCode::service_refused,
                "AVRO");
  check_failure(read_as<Count>(serde, id_prefix(1) + "{}"), ErrorCode::deserialization_failed, "AVRO, not JSON");

  registry.register_schema("orders-value", serde.schema()).value();
  CHECK(written(serde, Count{}).starts_with(id_prefix(2)));
  CHECK(written(CountSerde(registry.with({.use_schema_id = 2})), Count{}, order_key).starts_with(id_prefix(2)));
}

TEST_CASE("values follow the latest version, and keys never do") {
  RegistryServer server;
  const Client registry = Client::open(server.config())->with({.use_latest_version = true, .latest_cache_ttl = 0s});
  const CountSerde serde(registry);
  for (const int version : {1, 2}) {
    registry.register_schema("orders-key", numbered_schema(version)).value();
    registry.register_schema("orders-value", numbered_schema(version)).value();
    CHECK(written(serde, Count{}, order_value).starts_with(id_prefix(version)));
    CHECK(written(serde, Count{}, order_key).starts_with(id_prefix(1)));
    CHECK(written(CountSerde(registry), Count{}, order_key).starts_with(id_prefix(1)));
  }
  server.always(503, "");
  CHECK(written(serde, Count{}, order_value).starts_with(id_prefix(2)));
}

TEST_CASE("a serde works again after an outage, and needs no registry for what it knows") {
  RegistryServer server;
  const CountSerde serde(Client::open(server.config()).value());
  const std::string record = id_prefix(1) + R"({"n":1})";
  server.always(503, "");
  check_failure(try_write(serde, Count{1}), ErrorCode::service_unavailable, "503");
  check_failure(read_as<Count>(serde, record), ErrorCode::service_unavailable, "503");
  for (int i = 0; i < 2; ++i) {
    if (i == 0) server.follow({});
    CHECK(written(serde, Count{1}) == record);
    CHECK(read_as<Count>(serde, record)->n == 1);
    server.always(503, "");
  }
}

TEST_CASE("a schema with rules is refused") {
  RegistryServer server;
  const auto serde_with = [&](const std::string& rule) {
    server.always(200, R"({"id":1,"schemaType":"JSON","schema":"{}","ruleSet":{"domainRules":[)" + rule + "]}}");
    return CountSerde(Client::open(server.config()).value());
  };
  const std::string record = id_prefix(1) + R"({"n":1})";
  const CountSerde encrypting = serde_with(R"({"name":"pii","type":"ENCRYPT","mode":"WRITEREAD"})");
  check_failure(try_write(encrypting, Count{}), ErrorCode::service_refused, "ENCRYPT rule \"pii\"");
  check_failure(read_as<Count>(encrypting, record), ErrorCode::service_refused, "ENCRYPT rule \"pii\"");
  CHECK(read_as<Count>(serde_with(R"({"name":"positive","type":"CEL","mode":"WRITE"})"), record));
  CHECK(try_write(serde_with(R"({"name":"pii","type":"ENCRYPT","mode":"WRITEREAD","disabled":true})"), Count{}));
}

TEST_CASE("a known schema costs a record no allocation") {
  const CountSerde serde(
      fresh_registry({.value_schema_id_location = GENERATE(IdLocation::prefix, IdLocation::header)}));
  SerdeHeaders headers;
  const SerdeContext context{.topic = "a-topic-whose-name-is-too-long-for-a-small-string", .headers = &headers};
  std::string bytes;
  Count count;
  const auto round_trip = [&] {
    headers.reset();
    bytes.clear();
    serde.serialize(Count{7}, bytes, context);
    serde.deserialize(bytes, count, context).value();
  };
  round_trip();
  const std::uint64_t before = allocation_count();
  round_trip();
  const std::uint64_t after = allocation_count();
  CHECK(after == before);
  CHECK(count.n == 7);
}

TEST_CASE("threads share a serde while it learns topics and schemas") {
  const Client registry = fresh_registry();
  // More than a serde keeps without a lock.
  constexpr int schemas = 1100;
  RegistryServer server;
  server.always(200, R"({"id":1,"schemaType":"JSON","schema":"{}"})");
  const CountSerde reader(Client::open(server.config()).value());
  const CountSerde writer(registry);
  std::atomic<int> right = 0;
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int id = 1; id <= schemas; ++id) {
          const std::string topic = "topic" + std::to_string(id % 100);
          const std::string payload = written(writer, Count{id}, {.topic = topic}).substr(5);
          right += read_as<Count>(reader, id_prefix(id) + payload)->n == id ? 1 : 0;
        }
      });
    }
  }
  CHECK(right == 4 * schemas);
  CHECK(registry.subjects()->size() == 100);
}

}  // namespace
}  // namespace weir::test
