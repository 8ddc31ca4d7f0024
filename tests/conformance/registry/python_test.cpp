#include <shop/order.pb.h>

#include <weir/schema_registry/protobuf.hpp>

#include "tests/conformance/registry/echo.hpp"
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

}  // namespace
}  // namespace weir::test
