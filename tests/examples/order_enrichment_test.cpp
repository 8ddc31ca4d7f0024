#include <fmt/core.h>

#include <weir/streams/testing.hpp>

#include "examples/order_enrichment/topology.hpp"
#include "tests/support/catch.hpp"

namespace order_enrichment {
namespace {

namespace ws = weir::streams;
using Text = std::optional<std::string>;
using weir::test::mentions;

struct Shop {
  void order(const std::string& id, const std::string& customer, int cents) {
    driver.input<Text, Text>("orders").pipe(
        id, fmt::format(R"({{"id":"{}","customer_id":"{}","cents":{}}})", id, customer, cents));
    driver.commit();
  }

  void set_customer(const std::string& id, const Text& json) {
    driver.input<Text, Text>("customers").pipe(id, json);
    driver.commit();
  }

  ws::TestDriver driver{
      make_topology({"orders", "customers", "enriched"}),
      {.config = {.application_id = "test", .processing_guarantee = ws::ProcessingGuarantee::exactly_once_v2},
       .partitions = 3,
       .commit_each_record = false}};
  ws::TestOutputTopic<std::string, std::string> enriched = driver.output<std::string, std::string>("enriched");
};

TEST_CASE_METHOD(Shop, "An order gets its customer as that is at the time, or null") {
  order("o1", "c1", 100);
  CHECK(enriched.read().value == R"({"order":{"id":"o1","customer_id":"c1","cents":100},"customer":null})");

  set_customer("c1", R"({"name":"Ada","country":"UK"})");
  CHECK(enriched.empty());
  driver.restart();
  order("o2", "c1", 250);
  const auto second = enriched.read();
  CHECK(second.key == "c1");
  CHECK(second.value ==
        R"({"order":{"id":"o2","customer_id":"c1","cents":250},"customer":{"name":"Ada","country":"UK"}})");

  set_customer("c1", std::nullopt);
  order("o3", "c1", 1);
  CHECK_THAT(enriched.read().value, mentions(R"("customer":null)"));
}

TEST_CASE_METHOD(Shop, "An order that a crash interrupts is written and summed once") {
  order("o1", "c1", 100);
  order("o2", "c2", 7);
  driver.input<Text, Text>("orders").pipe("o3", R"({"id":"o3","customer_id":"c1","cents":250})");
  driver.crash_and_restart();
  driver.commit();

  CHECK(enriched.read_values().size() == 3);
  const auto sums = driver.output<std::string, std::string>("test-spending-changelog").read_table();
  CHECK(sums.size() == 2);
  CHECK(sums.at("c1") == to_json({.orders = 2, .cents = 350}));
  CHECK(sums.at("c2") == R"({"orders":1,"cents":7})");
}

}  // namespace
}  // namespace order_enrichment
