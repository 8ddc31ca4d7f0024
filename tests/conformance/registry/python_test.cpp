#include <shop/order.pb.h>

#include <weir/schema_registry/protobuf.hpp>

#include "tests/conformance/registry/echo.hpp"
#include "tests/schema_registry_support/avro_samples.hpp"
#include "tests/schema_registry_support/samples.hpp"

namespace weir::test {
namespace {

using namespace schema_registry;

TEST_CASE("Protobuf records agree with Python's both ways") {
  Echo echo(GENERATE(IdLocation::prefix, IdLocation::header));
  const ProtobufSerde<shop::Order> orders(echo.registry());
  const ProtobufSerde<shop::Order::Line> lines(echo.registry());
  const ProtobufSerde<shop::Refund::Reason> reasons(echo.registry());
  shop::Order order;
  order.set_id("o-1");
  order.mutable_total()->set_currency("EUR");
  order.mutable_placed()->set_seconds(60);
  (*order.mutable_counts())["saw"] = 2;
  shop::Order::Line line;
  line.set_article("saw");
  shop::Refund::Reason reason;
  reason.set_text("blunt");
  echo.send("proto-orders", orders, order, {SchemaType::protobuf, "shop.Order"});
  echo.send("proto-lines", lines, line, {SchemaType::protobuf, "shop.Order.Line"});
  echo.send("proto-reasons", reasons, reason, {SchemaType::protobuf, "shop.Refund.Reason"});
  echo.run();

  CHECK(echo.seen(0).dump() ==
        R"({"counts":{"saw":2},"id":"o-1","placed":"1970-01-01T00:01:00Z","total":{"currency":"EUR"}})");
  CHECK(echo.seen(1).dump() == R"({"article":"saw"})");
  CHECK(echo.seen(2).dump() == R"({"text":"blunt"})");
  for (std::size_t job = 0; job < 3; ++job) CHECK(echo.agrees(job));
  CHECK(echo.receive<shop::Order>(0, orders).total().currency() == "EUR");
  CHECK(echo.receive<shop::Order::Line>(1, lines).article() == "saw");
  CHECK(echo.receive<shop::Refund::Reason>(2, reasons).text() == "blunt");
}

TEST_CASE("JSON records agree with Python's both ways") {
  Echo echo(GENERATE(IdLocation::prefix, IdLocation::header));
  const std::string draft = R"({"$schema":"http://json-schema.org/draft-07/schema#",)";
  echo.registry().register_schema("small", {SchemaType::json, draft + R"("type":"integer","maximum":9})"}).value();
  const JsonSchemaSerde<Article> articles(echo.registry(), {.title = "Article"});
  const JsonSchemaSerde<Count> counts(
      echo.registry(), {.text = draft + R"("title":"Count","type":"object","properties":{"n":{"$ref":"small.json"}}})",
                        .references = {{"small.json", "small", 1}}});
  const Article article{.id = 1, .note = "grüß", .prices = {{"EUR", 2.5}}, .category = {"tools", {{"saws"}}}};
  echo.send("json-articles", articles, article, articles.schema());
  echo.send("json-counts", counts, Count{9}, counts.schema());
  echo.run();

  CHECK(echo.seen(0) == nlohmann::json(article));
  CHECK(echo.seen(1).dump() == R"({"n":9})");
  CHECK(echo.receive<Article>(0, articles) == article);
  CHECK(echo.receive<Count>(1, counts).n == 9);
}

TEST_CASE("Avro records agree with Python's both ways") {
  Echo echo(GENERATE(IdLocation::prefix, IdLocation::header));
  const Client& registry = echo.registry();
  registry.register_schema("address", address_schema).value();
  const AvroSerde<Customer> customers(registry);
  const AvroSerde<Customer> referring(registry, {.references = {{"shop.Address", "address", 1}}});
  const AvroSerde<avro::Bytes> blobs(registry);
  const AvroSerde<std::string> names(registry);
  const Customer customer{.id = -1, .address = {"Oslo"}, .email = "a@b"};
  written(referring, customer, {.topic = "avro-referring"});
  echo.send("avro-customers", customers, customer, {.text = avro::schema_of<Customer>().to_json()});
  echo.send("avro-referring", referring, customer, registry.latest("avro-referring-value")->value().schema);
  echo.send("avro-blobs", blobs, avro::Bytes(6, 'a'), {.text = R"({"type":"bytes"})"});
  echo.send("avro-names", names, std::string("ab"), {.text = R"({"type":"string"})"});
  echo.run();

  for (std::size_t job = 0; job < 4; ++job) CHECK(echo.agrees(job));
  for (std::size_t job = 0; job < 2; ++job) {
    CHECK(echo.seen(job) == "{'id': -1, 'address': {'city': 'Oslo'}, 'email': 'a@b'}");
    CHECK(echo.receive<Customer>(job, customers) == customer);
  }
  CHECK(echo.seen(2) == "b'aaaaaa'");
  CHECK(echo.seen(3) == "'ab'");
  CHECK(echo.receive<avro::Bytes>(2, blobs) == avro::Bytes(6, 'a'));
  CHECK(echo.receive<std::string>(3, names) == "ab");
}

TEST_CASE("random Avro schemas and their later versions agree with Python's both ways") {
  constexpr std::size_t seeds = 100;
  constexpr std::size_t records_per_seed = 5;
  const IdLocation location = GENERATE(IdLocation::prefix, IdLocation::header);
  const Echo echo(location);
  const char* const framing = location == IdLocation::header ? "header" : "prefix";
  std::vector<nlohmann::json> records = echo.python("evolve.py", {"write", framing, std::to_string(seeds)}, {});
  REQUIRE(records.size() == seeds * records_per_seed);

  const AvroSerde<avro::Value> as_written(echo.registry());
  for (nlohmann::json& record : records) {
    INFO("seed " << record.at("seed"));
    const std::string topic = "evolved-" + record.at("seed").dump();
    const nlohmann::json theirs = record.at("first");
    const nlohmann::json same = echo.write(topic, as_written, echo.read<avro::Value>(theirs, as_written));
    CHECK(echo.without_id(same) == echo.without_id(theirs));

    const avro::Schema schema = avro::Schema::parse(record.at("later_schema").get<std::string>()).value();
    const AvroSerde<avro::Value> later(echo.registry(), {.schema = schema});
    record["first"] = same;
    record["later"] = echo.write(topic, later, echo.read<avro::Value>(theirs, later));
  }
  const std::vector<nlohmann::json> verdicts = echo.python("evolve.py", {"check"}, records);
  CHECK(verdicts == std::vector<nlohmann::json>(records.size(), "agrees"));
}

}  // namespace
}  // namespace weir::test
