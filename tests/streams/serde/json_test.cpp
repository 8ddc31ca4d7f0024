#include <random>
#include <set>

#include <weir/streams.hpp>
#include <weir/streams/json.hpp>
#include <weir/streams/testing.hpp>

#include "tests/serde/json_helpers.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::json {
namespace {

namespace ws = streams;
using namespace std::string_literals;

enum class Side { buy, sell };
NLOHMANN_JSON_SERIALIZE_ENUM(Side, {{Side::buy, "buy"}, {Side::sell, "sell"}})

struct Fill {
  double price = 0;
  std::int16_t size = 0;
  bool operator==(const Fill&) const = default;
};
WEIR_JSON_SERDE(Fill, size, price);

struct Ticket {
  std::string symbol{};
  Side side = Side::buy;
  std::vector<Fill> fills{};
  std::optional<std::uint64_t> parent{};
  std::map<std::string, bool> flags{};
  bool operator==(const Ticket&) const = default;
};
WEIR_JSON_SERDE(Ticket, symbol, side, fills, parent, flags);

struct Tree {
  std::vector<Tree> children{};
};
WEIR_JSON_SERDE(Tree, children);

const Ticket ticket{"é\"\n", Side::sell, {{1.5, 3}, {2, -4}}, 18'446'744'073'709'551'615U, {{"a", true}}};
const std::string ticket_text = R"({"symbol":"é\"\n","side":"sell","fills":[{"size":3,"price":1.5},)"
                                R"({"size":-4,"price":2.0}],"parent":18446744073709551615,"flags":{"a":true}})";

TEST_CASE("JSON has a struct's members in the order in which they are listed", "[json]") {
  CHECK(text_of(ticket) == ticket_text);
  CHECK(value_of<Ticket>(ticket_text) == ticket);
  CHECK(text_of(Ticket{}) == R"({"symbol":"","side":"buy","fills":[],"parent":null,"flags":{}})");
  CHECK(value_of<std::vector<bool>>(text_of(std::vector{true, false})) == std::vector{true, false});
}

TEST_CASE("Reading JSON skips unknown members, and leaves nothing of the value that it overwrites", "[json]") {
  CHECK(value_of(R"( {"flags":{},"new":[1],"fills":[],"side":"buy","symbol":""} )", ticket) == Ticket{});
}

TEST_CASE("Every floating-point number survives JSON", "[json]") {
  using Limits = std::numeric_limits<double>;
  const std::vector odd{Limits::infinity(), -Limits::infinity()};
  CHECK(text_of(odd) == R"(["Infinity","-Infinity"])");
  CHECK(value_of<std::vector<double>>(text_of(odd)) == odd);
  CHECK(std::isnan(value_of<double>(text_of(Limits::quiet_NaN()))));
  CHECK(value_of<float>(text_of(std::numeric_limits<float>::max())) == std::numeric_limits<float>::max());

  std::mt19937_64 random(1);
  for (int i = 0; i < 500; ++i) {
    const auto number = std::bit_cast<double>(random());
    if (!std::isnan(number)) REQUIRE(value_of<double>(text_of(number)) == number);
  }
}

TEST_CASE("JSON that does not fit the struct is refused with the place and the reason", "[json]") {
  const auto with_fill = [](const std::string& fill) {
    return refusal<Ticket>(R"({"symbol":"","side":"buy","flags":{},"fills":[{"size":1,"price":1},)" + fill + "]}");
  };
  CHECK(with_fill(R"({"size":1})") == "the JSON value $.fills[1].price is missing (at byte 67)");
  CHECK(with_fill("null") == "the JSON value $.fills[1] must be an object, but has the type null (at byte 67)");
  CHECK_THAT(with_fill(R"({"size":1,"price":"1"})"), mentions("$.fills[1].price must be a number"));
  CHECK_THAT(with_fill(R"({"size":true,"price":1})"), mentions("$.fills[1].size must be an integer"));
  for (const std::string size : {"32768", "-32769", "1.5"}) {
    CHECK_THAT(with_fill(R"({"price":1,"size":)" + size + "}"),
               mentions("$.fills[1].size is not an integer from -32768 to 32767"));
  }
  CHECK_THAT(refusal<std::uint64_t>("-1"), mentions("not an integer from 0"));
  CHECK_THAT(refusal<std::int64_t>("9223372036854775808"), mentions("not an integer"));
  CHECK_THAT(refusal<float>("1e39"), mentions("too large"));
  CHECK_THAT(refusal<Ticket>(R"({"symbol":7})"), mentions("$.symbol must be a string"));
  CHECK_THAT(refusal<std::vector<bool>>("[1]"), mentions("$[0] must be true or false"));
  CHECK_THAT(refusal<std::vector<std::set<int>>>("[7]"), mentions("$[0] cannot be converted: type must be array"));
}

TEST_CASE("Bytes that are not JSON are refused with a short message", "[json]") {
  const std::string text = GENERATE(""s, "{"s, "{}x"s, "{}\0x"s, "\"\xff\""s, "1e999"s, "\"" + std::string(9999, 'x'));
  const std::string cause = refusal<nlohmann::json>(text);
  CHECK_THAT(cause, mentions("it is not JSON"));
  CHECK(cause.size() < 300);
}

TEST_CASE("Damaged JSON is read or refused, and never thrown", "[json]") {
  std::mt19937 random(2);
  int refused = 0;
  for (int i = 0; i < 2000; ++i) {
    std::string text = ticket_text;
    text[random() % text.size()] = static_cast<char>(random());
    Ticket value;
    refused += ws::Serde<Ticket>::deserialize(text, value) ? 0 : 1;
  }
  CHECK(refused > 1000);
}

TEST_CASE("JSON may be nested 128 levels deep", "[json]") {
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  CHECK(text_of(value_of<nlohmann::json>(nested(128))) == nested(128));
  CHECK_THAT(refusal<nlohmann::json>(nested(129)), mentions("more than 128 levels"));
  CHECK_THAT(refusal<Tree>(nested(1'000'000)), mentions("more than 128 levels"));
  CHECK(value_of<std::string>(R"("\")" + nested(200) + '"') == '"' + nested(200));
}

TEST_CASE("What could not be read back is not written as JSON", "[json]") {
  CHECK_THROWS_WITH(text_of(Ticket{.symbol = "\xff"}), mentions("cannot write JSON") && mentions("UTF-8"));
  Tree tree;
  for (int i = 0; i < 64; ++i) tree = Tree{{tree}};
  CHECK_THROWS_WITH(text_of(tree), mentions("more than 128 levels"));
}

TEST_CASE("A struct with one line of JSON is a topology's value", "[json]") {
  ws::Builder builder;
  builder.stream<ws::Ignored, Ticket>("in").flat_map_values([](const Ticket& each) { return each.fills; }).to("out");
  ws::TestDriver driver(builder.build());
  driver.input<std::string, Ticket>("in").pipe("k", ticket);
  CHECK(driver.output<std::string, Fill>("out").read_values() == ticket.fills);
  auto raw = driver.input<std::string, std::string>("in");
  CHECK_THROWS_WITH(raw.pipe("k", "{}"), mentions("$.symbol is missing") && mentions("in-0, offset 1"));
}

}  // namespace
}  // namespace weir::test::json
