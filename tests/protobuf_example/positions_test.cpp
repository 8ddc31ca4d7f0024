#include "examples/protobuf/positions.hpp"

#include <weir/streams/testing.hpp>

#include "tests/support/catch.hpp"

namespace trading {
namespace {

namespace ws = weir::streams;
using weir::test::mentions;

Fill fill(const std::string& symbol, std::int32_t quantity, std::int32_t price_in_cents) {
  Fill made;
  made.set_symbol(symbol);
  made.set_quantity(quantity);
  made.set_price_in_cents(price_in_cents);
  return made;
}

TEST_CASE("Fills add up to positions, across partitions and a restart") {
  ws::TestDriver driver(track_positions("fills", "positions"), {.partitions = 3});
  auto fills = driver.input<std::optional<std::string>, Fill>("fills");
  fills.pipe({}, fill("ACME", 10, 150));
  fills.pipe({}, fill("BOLT", 1, 7));
  driver.restart();
  fills.pipe({}, fill("ACME", -4, 200));

  const auto positions = driver.output<std::string, Position>("positions").read_table();
  CHECK(positions.size() == 2);
  CHECK(positions.at("ACME").quantity() == 6);
  CHECK(positions.at("ACME").cash_in_cents() == -700);
}

TEST_CASE("Messages have Protobuf's bytes, and one with nothing set is empty and not null") {
  ws::TestDriver driver(track_positions("fills", "positions"));
  auto fills = driver.input<std::string, std::string>("fills");
  fills.pipe("k", "\x0a\x01X\x10\x04\x18\x03");
  fills.pipe("k", "");
  using Pairs = std::vector<std::pair<std::string, std::string>>;
  CHECK(driver.output<std::string, std::string>("positions").read_pairs() ==
        Pairs{{"X", "\x08\x04\x10\x0b"}, {"", ""}});
  CHECK_THROWS_WITH(fills.pipe("k", "\x0a\x7f"), mentions("not a valid trading.Fill") && mentions("fills-0, offset 2"));
}

}  // namespace
}  // namespace trading
