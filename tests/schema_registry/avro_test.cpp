#include <string>

#include <weir/schema_registry.hpp>
#include <weir/streams/serde.hpp>

#include "tests/schema_registry_support/avro_samples.hpp"
#include "tests/schema_registry_support/helpers.hpp"
#include "tests/support/allocation_counter.hpp"
#include "tests/support/hex.hpp"

namespace weir::test {
namespace {

using namespace schema_registry;

static_assert(streams::SerdeOf<AvroSerde<Customer>, Customer>);

const Customer ada{.id = 1, .address = {"Oslo"}};

Schema customer_with(const std::string& fields) {
  return {.text = R"({"type":"record","name":"Customer","namespace":"shop","fields":[)" + fields + "]}"};
}

const std::string address_field = R"({"name":"address","type":)" + address_schema.text + "}";

TEST_CASE("a struct is written in Avro, and read without an allocation") {
  const AvroSerde<Customer> serde(fresh_registry());
  std::string bytes = written(serde, ada);
  CHECK(bytes == id_prefix(1) + from_hex("02084f736c6f00"));
  Customer customer = read_as<Customer>(serde, bytes).value();
  const std::uint64_t before = allocation_count();
  bytes.clear();
  serde.serialize(ada, bytes, order_value);
  serde.deserialize(bytes, customer, order_value).value();
  const std::uint64_t after = allocation_count();
  CHECK(after == before);
  CHECK(customer == ada);
  check_failure(read_as<Customer>(serde, bytes.substr(0, 8)), ErrorCode::deserialization_failed, "city");
}

TEST_CASE("Avro's primitives have Confluent's bytes") {
  const Client registry = fresh_registry();
  CHECK(written(AvroSerde<std::string>(registry), std::string("a")) == id_prefix(1) + "\2a");
  CHECK(registry.schema(1)->value().schema.text == R"("string")");
  const AvroSerde<avro::Bytes> raw(registry);
  const avro::Bytes bytes(GENERATE(0, 1, 64, 10'000), 'x');
  CHECK(written(raw, bytes) == id_prefix(2) + std::string(bytes.size(), 'x'));
  CHECK(read_as<avro::Bytes>(raw, written(raw, bytes)).value() == bytes);
}

TEST_CASE("a key that is only looked up gets its producers' id, and adds no version to their subject") {
  const Client registry = fresh_registry();
  const AvroSerde<std::string> serde(registry);
  const auto theirs = registry.register_schema("in-key", {.text = R"({"type":"string","avro.java.string":"String"})"});
  std::string bytes;
  serde.serialize("a", bytes, {.topic = "in", .part = RecordPart::key, .is_lookup = true});
  CHECK(bytes == id_prefix(theirs.value().id) + "\2a");
  CHECK(registry.versions("in-key").value().size() == 1);
}

TEST_CASE("each writer's schema is resolved against the struct's") {
  const Client registry = fresh_registry();
  const AvroSerde<Customer> serde(registry);
  registry.register_schema("s", customer_with(address_field + R"(,{"name":"id","type":"int"})")).value();
  registry.register_schema("s", customer_with(address_field)).value();
  registry.register_schema("s", customer_with(R"({"name":"id","type":"Unknown"})")).value();
  CHECK(read_as<Customer>(serde, id_prefix(1) + from_hex("084f736c6f02")).value() == ada);
  check_failure(read_as<Customer>(serde, id_prefix(2) + from_hex("00")), ErrorCode::deserialization_failed, "id");
  check_failure(read_as<Customer>(serde, id_prefix(3) + from_hex("00")), ErrorCode::service_refused, "Unknown");
}

TEST_CASE("a struct is written in the latest version's layout") {
  const Client registry = fresh_registry({.use_latest_version = true});
  const std::string fields = R"({"name":"tier","type":"int","default":3},{"name":"email","type":["null","string"]},)";
  registry.register_schema("orders-value", customer_with(fields + address_field + R"(,{"name":"id","type":"long"})"))
      .value();
  CHECK(written(AvroSerde<Customer>(registry), ada) == id_prefix(1) + from_hex("0600084f736c6f02"));

  registry.register_schema("orders-value", customer_with(fields + address_field + R"(,{"name":"id","type":"string"})"))
      .value();
  check_failure(try_write(AvroSerde<Customer>(registry), ada), ErrorCode::service_refused, "id");
}

TEST_CASE("a referred Avro type is registered by name, and written as the registry defines it") {
  const Client registry = fresh_registry();
  Schema address = address_schema;
  address.text.insert(address.text.find('[') + 1, R"({"name":"zip","type":"int","default":5},)");
  registry.register_schema("address", address).value();
  const AvroSerde<Customer> serde(registry, {.references = {{"shop.Address", "address", 1}}});
  const std::string bytes = written(serde, ada);
  CHECK(bytes == id_prefix(2) + from_hex("020a084f736c6f00"));
  CHECK_THAT(registry.schema(2)->value().schema.text, mentions("Address") && !mentions("city"));
  CHECK(read_as<Customer>(AvroSerde<Customer>(registry), bytes).value() == ada);
}

TEST_CASE("a generic value keeps the schema that it was written with, unless the serde has one") {
  const Client registry = fresh_registry({.value_subject_name_strategy = SubjectNameStrategy::record_name});
  const AvroSerde<avro::Value> generic(registry);
  const std::string customer = written(AvroSerde<Customer>(registry), ada);
  const std::string address = written(AvroSerde<Address>(registry), ada.address);
  for (const std::string& bytes : {customer, address, customer}) {
    CHECK(written(generic, read_as<avro::Value>(generic, bytes).value()) == bytes);
  }
  CHECK(registry.subjects().value() == std::vector<std::string>{"shop.Address", "shop.Customer"});

  const avro::Schema narrow = avro::Schema::parse(customer_with(R"({"name":"id","type":"double"})").text).value();
  const AvroSerde<avro::Value> projecting(registry, {.schema = narrow});
  avro::Value value = read_as<avro::Value>(projecting, customer).value();
  CHECK(value.fields().size() == 1);
  value["id"] = "one";
  check_failure(try_write(projecting, value), ErrorCode::serialization_failed, "id");
  CHECK_THROWS_WITH(AvroSerde<Customer>(registry, {.schema = narrow}), mentions("only for avro::Value"));
}

}  // namespace
}  // namespace weir::test
