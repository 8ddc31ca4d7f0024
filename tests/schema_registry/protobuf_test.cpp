#include <random>
#include <string>
#include <vector>

#include <shop/order.pb.h>

#include <weir/schema_registry/protobuf.hpp>

#include "schema_registry/src/protobuf/outline.hpp"
#include "tests/schema_registry_support/helpers.hpp"
#include "tests/support/hex.hpp"

namespace weir::test {
namespace {

using namespace schema_registry;

const std::string order_as_text = R"(// message Fake {
syntax = "proto3";
package shop;
option java_package = "message Fake { \" }";
/* message Fake { */
enum State { NEW = 0; }
message Refund { string order_id = 1 [(rule) = { min: 1 }]; }
service Till { rpc Pay(Order) returns (Refund) {} }
message Order {
  option (meta) = { message: { a: 1 } };
  reserved 9 to 11;
  oneof choice { bytes id = 1; }
  map<string, int64> counts = 4;
  message Line { string article = 1; }
}
)";

TEST_CASE("a Protobuf message is registered with its imports, but not the well-known ones") {
  const Client registry = fresh_registry();
  const ProtobufSerde<shop::Order> serde(registry);
  shop::Order order;
  order.mutable_total()->set_cents(5);
  const std::string bytes = written(serde, order);
  CHECK(bytes == id_prefix(2) + from_hex("0012020805"));
  CHECK(read_as<shop::Order>(serde, bytes)->total().cents() == 5);
  CHECK(registry.subjects().value() == std::vector<std::string>{"orders-value", "shop/money.proto"});
  CHECK(registry.schema(2)->value().schema.references ==
        std::vector<Reference>{{"shop/money.proto", "shop/money.proto", 1}});
  CHECK(written(ProtobufSerde<shop::Order>(registry.with({.auto_register_schemas = false})), order) == bytes);
  check_failure(read_as<shop::Order>(serde, bytes + "\x12"), ErrorCode::deserialization_failed,
                "not a valid shop.Order");
}

TEST_CASE("message indexes name the type, and another type is an error") {
  const Client registry = fresh_registry();
  CHECK(written(ProtobufSerde<shop::Order::Line>(registry), shop::Order::Line()) == id_prefix(2) + from_hex("040002"));
  const std::string refund = written(ProtobufSerde<shop::Refund>(registry), shop::Refund());
  CHECK(refund == id_prefix(2) + from_hex("0202"));

  const ProtobufSerde<shop::Order> serde(registry);
  CHECK(read_as<shop::Order>(serde, id_prefix(2) + from_hex("00")));
  check_failure(read_as<shop::Order>(serde, refund), ErrorCode::deserialization_failed,
                "a shop.Refund, not a shop.Order");
  check_failure(read_as<shop::Order>(serde, id_prefix(2) + from_hex("0208")), ErrorCode::deserialization_failed,
                "no message");
  check_failure(read_as<shop::Order>(serde, id_prefix(2)), ErrorCode::deserialization_failed, "indexes");
}

TEST_CASE("equal Protobuf maps have equal bytes") {
  const ProtobufSerde<shop::Order> serde(fresh_registry());
  shop::Order up;
  shop::Order down;
  for (int i = 0; i < 50; ++i) {
    (*up.mutable_counts())[std::to_string(i)] = i;
    (*down.mutable_counts())[std::to_string(49 - i)] = 49 - i;
  }
  CHECK(written(serde, up) == written(serde, down));
}

TEST_CASE("the latest version of a .proto file may be text, with its messages in another order") {
  const Client registry = fresh_registry({.use_latest_version = true});
  registry.register_schema("orders-value", {SchemaType::protobuf, order_as_text}).value();
  const ProtobufSerde<shop::Order> serde(registry);
  CHECK(written(serde, shop::Order()) == id_prefix(1) + from_hex("0202"));
  CHECK(read_as<shop::Order>(serde, id_prefix(1) + from_hex("0202")));
  check_failure(try_write(ProtobufSerde<shop::Money>(registry), shop::Money()), ErrorCode::service_refused,
                "no message shop.Money");

  const ProtobufSerde<shop::Order::Line> lines(registry);
  CHECK(written(lines, shop::Order::Line()) == id_prefix(1) + from_hex("040200"));
  for (const char* hex : {"040200", "040202"}) CHECK(read_as<shop::Order::Line>(lines, id_prefix(1) + from_hex(hex)));

  registry.register_schema("orders-value", {SchemaType::protobuf, "package shop; message Order { double id = 1; }"})
      .value();
  check_failure(try_write(ProtobufSerde<shop::Order>(registry), shop::Order()), ErrorCode::service_refused,
                "field 1 of Order");
}

TEST_CASE("a damaged .proto file or descriptor is outlined or refused") {
  std::vector<schema_registry::detail::ProtoFile> files;
  schema_registry::detail::list_proto_files(*shop::Order::descriptor()->file(), files);
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    const bool is_text = round % 2 == 0;
    std::string damaged = is_text ? order_as_text : files.back().descriptor;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    damaged.erase(random() % damaged.size(), random() % 20);
    const Result<ProtoOutline> outline = is_text ? outline_of_text(damaged) : outline_of_descriptor(damaged);
    if (!outline) refused += outline.error().code() == ErrorCode::service_refused ? 1 : -2000;
  }
  CHECK(refused > 0);

  std::string deep;
  for (int i = 0; i < 100'000; ++i) deep += "message A {";
  check_failure(outline_of(deep), ErrorCode::service_refused, "100 deep");
}

}  // namespace
}  // namespace weir::test
