#include "tests/avro/helpers.hpp"
#include "tests/avro/samples.hpp"

namespace weir::avro {
namespace {

Schema order_schema() {
  return record_of("shop.Order", R"({"name":"id","type":"long"},
      {"name":"side","type":["null",{"type":"enum","name":"Side","symbols":["BUY","SELL"]}],"default":null},
      {"name":"at","type":{"type":"long","logicalType":"timestamp-micros"},"default":5},
      {"name":"tags","type":{"type":"array","items":"float"}},
      {"name":"address","default":null,"type":["null",{"type":"record","name":"Address","fields":[
          {"name":"city","type":"string"}]}]},
      {"name":"counts","type":{"type":"map","values":"int"},"default":{}})");
}

TEST_CASE("a value is built by field names, and checked when it is written") {
  Value order(order_schema());
  CHECK(order["at"] == 5);
  CHECK_THAT(cause_of(to_json(order)), mentions("$.id is null or not set, where long is needed"));
  order["id"] = 7;
  order["side"] = "SELL";
  order["at"] = TimestampMillis(TimeMillis(2));
  order["tags"].items().push_back(0.1);
  order["address"]["city"] = "Oslo";
  order["counts"]["a"] = std::int64_t{1};
  CHECK(to_json(order).value() == R"({"id":7,"side":{"shop.Side":"SELL"},"at":2000,"tags":[0.1],)"
                                  R"("address":{"shop.Address":{"city":"Oslo"}},"counts":{"a":1}})");

  Value copy = order;
  copy["side"] = "HOLD";
  CHECK(copy != order);
  CHECK_THAT(cause_of(to_json(copy)), mentions("$.side is string, where union [null, shop.Side] is needed"));
  copy["side"] = nullptr;
  copy["counts"]["a"] = std::int64_t{1} << 40;
  CHECK_THAT(cause_of(to_json(copy)), mentions("$.counts.* does not fit an int"));
  copy = copy["address"];
  CHECK(copy.schema().full_name() == "shop.Address");
}

TEST_CASE("a value converts to what it can be, and throws otherwise") {
  const Value order = from_json(order_schema(), R"({"id":300,"side":"BUY","at":3000,"tags":[1]})").value();
  CHECK(order["id"].as<int>() == 300);
  CHECK(order["id"].as<double>() == 300);
  CHECK(order["side"].as<std::string_view>() == "BUY");
  CHECK(order["at"].as<TimestampMillis>().time_since_epoch().count() == 3);
  CHECK(order["tags"].as<std::vector<double>>() == std::vector{1.0});
  CHECK(order["address"].as<std::optional<std::string>>() == std::nullopt);
  CHECK(order.find("nothing") == nullptr);
  CHECK_THROWS_WITH(order["nothing"], mentions("shop.Order has no field nothing"));
  CHECK_THROWS_WITH(order["id"].as<std::int8_t>(), mentions("does not fit"));
  CHECK_THROWS_WITH(order["id"].items(), mentions("is long, not an array"));
  CHECK_THROWS_WITH(order["address"]["city"], mentions("is null, not a record"));
}

TEST_CASE("JSON comes back as it was written") {
  const auto [type, json] = GENERATE(table<std::string, std::string>({
      {R"({"type":"array","items":"double"})", R"([-0.0,"NaN","-Infinity",1.0E-5,1.7976931348623157E308,0.1])"},
      {R"({"type":"array","items":"float"})", "[0.1,3.4028235E38,1.0E-45]"},
      {R"("long")", "-9223372036854775808"},
      {R"("bytes")", R"("\u0000\u009Bÿa")"},
      {R"("string")", R"("\u001B\"é\n\u007F")"},
      {R"(["int","long"])", R"({"long":1})"},
      {R"(["string",{"type":"map","values":"string"}])", R"({"map":{"string":"a"}})"},
  }));
  CHECK(binary_to_json(parsed(type), bytes_of(parsed(type), json)).value() == json);
}

TEST_CASE("plain JSON is read where it is unambiguous") {
  const Schema schema =
      parsed(R"(["null","int","long","string",)" + record_text("a.A", R"({"name":"x","type":"int"})") + "," +
             record_text("a.B", R"({"name":"y","type":"int"})") + "]");
  const auto tagged = [&](const char* json) {
    const auto bytes = json_to_binary(schema, json);
    return bytes ? binary_to_json(schema, *bytes).value() : bytes.error().cause();
  };
  CHECK(tagged(R"("a")") == R"({"string":"a"})");
  CHECK(tagged("3000000000") == R"({"long":3000000000})");
  CHECK(tagged(R"({"y":1})") == R"({"a.B":{"y":1}})");
  CHECK(tagged(R"({"A":{"x":1}})") == R"({"a.A":{"x":1}})");
  CHECK_THAT(tagged("1"), mentions("could be int or long"));
  CHECK_THAT(tagged(R"({"a.A":{"x":"secret"}})"), mentions("$.x must be int") && !mentions("secret"));
  CHECK_THAT(tagged(R"({"a.A":{"x":1,"secret":2}})"), mentions("no field of a.A: number 2") && !mentions("secret"));
  CHECK_THAT(tagged("true"), mentions("fits no branch"));
  CHECK(binary_to_json(schema, bytes_of(schema, R"({"y":1})"), JsonUnions::plain).value() == R"({"y":1})");
}

}  // namespace
}  // namespace weir::avro
