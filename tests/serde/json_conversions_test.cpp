#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include <weir/streams/json.hpp>

#include "tests/serde/json_helpers.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::json {
namespace {

enum class Action { buy, sell, hold, unlisted };
NLOHMANN_JSON_SERIALIZE_ENUM(
    Action, {{Action::buy, "BUY"}, {Action::sell, "SELL"}, {Action::buy, "B"}, {Action::hold, nullptr}})

enum class Numbered : std::uint8_t { zero, one };

/// Its conversions are written by hand, for any type of JSON.
enum class Switch { off, on };
template <class Json>
void to_json(Json& json, const Switch& value) {
  json = value == Switch::on ? "on" : "off";
}
template <class Json>
void from_json(const Json& json, Switch& value) {
  value = json == "on" || json.template get<std::string>() == "ON" ? Switch::on : Switch::off;
}

struct Instruction {
  Action side = Action::sell;
};
WEIR_JSON_SERDE(Instruction, side);

struct Point {
  int y = 0;
  int x = 0;
  bool operator==(const Point&) const = default;
};
WEIR_JSON_SERDE(Point, y, x);

struct Shape {
  std::string name{};
  std::vector<Point> corners{};
  bool operator==(const Shape&) const = default;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shape, name, corners)

struct Drawing {
  std::optional<Shape> shape{};
  Point origin{};
  bool operator==(const Drawing&) const = default;
};
WEIR_JSON_SERDE(Drawing, shape, origin);

/// It has both.
struct Twofold {
  int number = 0;
};
WEIR_JSON_SERDE(Twofold, number);
void to_json(nlohmann::json& json, const Twofold& value) { json = value.number; }
void from_json(const nlohmann::json& json, Twofold& value) { json.get_to(value.number); }

/// JSON in a string.
struct Wrapped {
  Point point{};
};
void to_json(nlohmann::json& json, const Wrapped& value) { json = text_of(value.point); }
void from_json(const nlohmann::json& json, Wrapped& value) { value.point = value_of<Point>(json.get<std::string>()); }

const std::string card = "4111111111111111";

/// Its conversions quote what they refuse.
template <int Way>
struct Talkative {};
template <int Way>
void to_json(nlohmann::json& /*json*/, const Talkative<Way>& /*value*/) {
  throw std::runtime_error(card);
}
template <int Way>
void from_json(const nlohmann::json& json, Talkative<Way>& /*value*/) {
  const auto text = json.get<std::string>();
  if (Way == 0) throw std::invalid_argument("bad card " + text);
  if (Way == 1) throw Exception({ErrorCode::deserialization_failed, text});
  if (Way == 2) std::ignore = nlohmann::json::parse('"' + text);
  std::ignore = nlohmann::json::object().at(text);
}

TEST_CASE("An unknown spelling of an enum is refused", "[json]") {
  CHECK(refusal<Instruction>(R"({"side":"sell"})") ==
        R"(the JSON value $.side must be one of "BUY", "SELL", "B", null (at byte 8))");
  for (const char* text : {"0", "true", R"("")", R"(["BUY"])", "{}", R"("null")"}) {
    CHECK_THAT(refusal<Action>(text), mentions("must be one of"));
  }
  CHECK_THAT(refusal<std::vector<std::optional<Action>>>(R"([null,"buy"])"), mentions("$[1] must be one of"));
  CHECK_THAT(refusal<std::set<Action>>(R"(["BUY","buy"])"), mentions("must be one of"));
  CHECK_THAT((refusal<std::map<Action, int>>(R"([["buy",1]])")), mentions("must be one of"));
  CHECK_THAT((refusal<std::unordered_map<std::string, Action>>(R"({"a":"buy"})")), mentions("must be one of"));
  CHECK_THAT((refusal<std::tuple<int, std::array<Action, 1>>>(R"([1,["buy"]])")), mentions("must be one of"));
  CHECK_THAT(refusal<std::set<std::vector<Action>>>(R"([["buy"]])"), mentions("must be one of"));
}

TEST_CASE("Every spelling of an enum is read, and the first is written", "[json]") {
  const std::vector actions{Action::buy, Action::sell, Action::buy, Action::hold};
  CHECK(value_of<std::vector<Action>>(R"(["BUY","\u0053ELL","B",null ])") == actions);
  CHECK(text_of(actions) == R"(["BUY","SELL","BUY",null])");
  CHECK_THROWS_WITH(text_of(Instruction{Action::unlisted}), mentions("$.side must be one of"));
}

TEST_CASE("An enum without spellings is a number, or what its own conversions make of it", "[json]") {
  CHECK(text_of(Numbered::one) == "1");
  CHECK(value_of<Numbered>("1") == Numbered::one);
  for (const char* text : {"257", "-1", "1.5"}) CHECK_THAT(refusal<Numbered>(text), mentions("fits its enum"));
  CHECK_THAT(refusal<Numbered>(R"("one")"), mentions("type must be number"));
  CHECK(value_of<Switch>(R"("ON")") == Switch::on);
  CHECK(text_of(Switch::on) == R"("on")");
}

TEST_CASE("A number has to fit in a container that nlohmann-json converts", "[json]") {
  CHECK(value_of<std::set<std::int8_t>>("[-128,127]") == std::set<std::int8_t>{-128, 127});
  for (const char* text : {"[128]", "[-129]", "[1.5]"}) {
    CHECK_THAT(refusal<std::set<std::int8_t>>(text), mentions("not an integer from -128 to 127"));
  }
}

TEST_CASE("A container that nlohmann-json converts changes no value, in reading or in writing", "[json]") {
  CHECK_THAT(refusal<std::set<int>>("[true]"), mentions("integer"));
  CHECK_THAT(refusal<std::set<float>>("[1e300]"), mentions("a number that fits"));
  CHECK_THAT((refusal<std::array<double, 2>>("[1,2,3]")), mentions("too many elements"));
  CHECK_THAT((refusal<std::tuple<int, int>>("[1,2,3]")), mentions("too many elements"));

  CHECK(text_of(std::map<Action, double>{{Action::sell, 1.5}}) == R"([["SELL",1.5]])");
  CHECK_THROWS_WITH(text_of(std::set{Action::unlisted}), mentions("must be one of"));
  CHECK_THROWS_WITH(text_of(std::map<Action, int>{{Action::unlisted, 1}}), mentions("must be one of"));
  CHECK_THROWS_WITH(text_of(std::tuple{1, std::vector{Action::unlisted}}), mentions("must be one of"));
  CHECK_THROWS_WITH(text_of(std::array{1.0, std::numeric_limits<double>::infinity()}), mentions("an infinity"));
}

TEST_CASE("Structs and types with conversions can hold each other", "[json]") {
  const Drawing drawing{Shape{"line", {{1, 2}}}, {3, 4}};
  const std::string text = R"({"shape":{"corners":[{"x":2,"y":1}],"name":"line"},"origin":{"y":3,"x":4}})";
  CHECK(text_of(drawing) == text);
  CHECK(value_of<Drawing>(text) == drawing);
  CHECK(nlohmann::ordered_json(drawing).dump() == text);
  CHECK(nlohmann::json::parse(text).get<Drawing>() == drawing);
  CHECK(refusal<Drawing>(R"({"shape":{"name":"","corners":[{"y":1}]}})") ==
        "the JSON value $.shape cannot be converted: the JSON value $.x is missing (at byte 9)");
  CHECK_THAT(refusal<Drawing>(R"({"shape":{"corners":[]}})"), mentions("the member name is missing"));
}

TEST_CASE("nlohmann-json uses a struct's own conversions, and the serde its listed members", "[json]") {
  CHECK(text_of(Twofold{7}) == R"({"number":7})");
  CHECK(text_of(std::array{Twofold{7}}) == "[7]");
  CHECK(value_of<std::array<Twofold, 1>>("[7]")[0].number == 7);
}

TEST_CASE("A conversion may use the serde itself", "[json]") {
  const auto read = value_of<std::vector<Wrapped>>(text_of(std::vector<Wrapped>{{{1, 2}}, {{3, 4}}}));
  REQUIRE(read.size() == 2);
  CHECK(read[0].point == Point{1, 2});
  CHECK(read[1].point == Point{3, 4});
}

TEST_CASE("No error of the JSON serde quotes the record", "[json]") {
  const std::string quoted = '"' + card + '"';
  for (const std::string& cause : {
           refusal<Point>(R"({"card":")" + card),
           refusal<Point>(R"({"card":)" + card + "x}"),
           refusal<Point>(R"({"card":")" + card + R"(\q"})"),
           refusal<Point>(R"({"card":")" + card + "\xff\"}"),
           refusal<Point>("{" + quoted + ":tru}"),
           refusal<Point>(R"({"x":)" + card + "}"),
           refusal<Point>(R"({"x":)" + quoted + "}"),
           refusal<float>(card + "e30"),
           refusal<double>(card + "e999"),
           refusal<Action>(quoted),
           refusal<Numbered>(card),
           refusal<std::map<std::string, int>>("{" + quoted + ":null}"),
           refusal<std::unordered_map<std::string, Point>>("{" + quoted + ":{}}"),
           refusal<Talkative<0>>(quoted),
           refusal<Talkative<1>>(quoted),
           refusal<Talkative<2>>(quoted),
           refusal<Talkative<3>>(quoted),
       }) {
    CHECK_THAT(cause, !mentions("4111") && mentions("(at byte "));
  }
  CHECK_THROWS_WITH(text_of(Talkative<0>()), !mentions("4111") && mentions("cannot write JSON"));
  CHECK_THROWS_WITH(text_of(std::map<std::string, std::string>{{card, card + "\xff"}}),
                    "cannot write JSON: the JSON value $.* has a string that is not UTF-8 (SERIALIZATION_FAILED)");
}

}  // namespace
}  // namespace weir::test::json
