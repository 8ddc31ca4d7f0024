#include <optional>
#include <string>

#include <shop.hpp>

#include <weir/schema_registry.hpp>
#include <weir/streams.hpp>
#include <weir/streams/testing.hpp>

#include "examples/avro_join/topology.hpp"
#include "tests/support/catch.hpp"

namespace avro_join {
namespace {

namespace sr = weir::schema_registry;
namespace ws = weir::streams;

/// As a producer wrote it before there were tiers.
struct OldCustomer {
  std::string country;
  std::string name;
};
WEIR_AVRO_RECORD(OldCustomer, "shop.Customer", country, name);

struct Shop {
  shop::Invoice order(const std::string& customer_id, int cents) {
    const shop::Order placed{.id = "o1", .customer_id = customer_id, .total = {cents}};
    driver.input<std::string, shop::Order>("orders", {}, sr::AvroSerde<shop::Order>(registry)).pipe("any", placed);
    auto invoices = driver.output<std::string, shop::Invoice>("invoices", {}, sr::AvroSerde<shop::Invoice>(registry));
    const auto invoice = invoices.read();
    CHECK(invoices.empty());
    CHECK(invoice.key == customer_id);
    CHECK((invoice.value.order == placed));
    return invoice.value;
  }

  template <class Customer>
  void put(const std::string& id, const Customer& customer) {
    driver.input<std::string, Customer>("customers", {}, sr::AvroSerde<Customer>(registry)).pipe(id, customer);
  }

  sr::Client registry = sr::Client::open({.urls = {"mock://avro-join"}}).value();
  ws::TestDriver driver{make_topology({"orders", "customers", "invoices"}, registry), {.partitions = 3}};
};

TEST_CASE_METHOD(Shop, "An invoice has the order's customer, and a discount for gold") {
  const shop::Customer ada{.name = "Ada", .country = "UK", .tier = shop::Tier::gold};
  put("c1", ada);
  driver.restart();
  const shop::Invoice known = order("c1", 20'000);
  CHECK((known.customer == ada));
  CHECK((known.due.unscaled == 18'000));

  const shop::Invoice unknown = order("c2", 20'000);
  CHECK(!unknown.customer);
  CHECK((unknown.due.unscaled == 20'000));
}

TEST_CASE_METHOD(Shop, "A customer in an older schema has the standard tier") {
  put("c1", OldCustomer{.country = "NL", .name = "Edsger"});
  const shop::Invoice invoice = order("c1", 1'999);
  CHECK((invoice.customer == shop::Customer{.name = "Edsger", .country = "NL", .tier = shop::Tier::standard}));
  CHECK((invoice.due.unscaled == 1'999));
}

TEST_CASE_METHOD(Shop, "An Avro struct that gets no serde is refused with its topology") {
  ws::Builder builder;
  builder.stream<std::string, shop::Order>("orders", {.value_serde = sr::AvroSerde<shop::Order>(registry)})
      .map_values([](const shop::Order& placed) { return shop::Invoice{.order = placed}; })
      .to("invoices", {}, "forgetful");
  CHECK_THROWS_WITH(ws::TestDriver(builder.build()), weir::test::mentions("'forgetful' has no serde"));
}

}  // namespace
}  // namespace avro_join
