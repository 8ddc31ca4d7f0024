#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weir/streams/json.hpp>

#include "tests/fuzz/target.hpp"

namespace weir::fuzz {
namespace {

enum class Colour { red, green };
NLOHMANN_JSON_SERIALIZE_ENUM(Colour, {{Colour::red, "red"}, {Colour::green, "green"}})

struct JsonNode {
  std::string text{};
  std::int8_t small = 1;
  std::uint64_t large = 0;
  float narrow = 0;
  std::optional<double> wide{};
  Colour colour = Colour::red;
  std::vector<bool> bits{};
  std::vector<JsonNode> list{};
  std::map<std::string, std::vector<JsonNode>> named{};
  std::map<int, std::vector<JsonNode>> converted{};
};
WEIR_JSON_SERDE_WITH_DEFAULTS(JsonNode, text, small, large, narrow, wide, colour, bits, list, named, converted);

template <class T>
std::string json_text_of(const T& value) {
  std::string text;
  streams::JsonSerde<T>::serialize(value, text);
  return text;
}

void read_json(std::string_view bytes) {
  // nlohmann-json takes a zero byte for the end.
  const bool is_json = bytes.find('\0') == std::string_view::npos && nlohmann::json::accept(bytes);

  nlohmann::json tree;
  const auto read = streams::JsonSerde<nlohmann::json>::deserialize(bytes, tree);
  invariant(read ? is_json : !is_json || read.error().cause().find("levels deep") != std::string::npos,
            "the serde and nlohmann-json agree on what is JSON");
  if (read) invariant(tree == nlohmann::json::parse(bytes), "a conversion gets the whole value");

  if (double number = 0; tree.is_number() && streams::JsonSerde<double>::deserialize(bytes, number)) {
    invariant(number == tree.get<double>(), "a number is read as nlohmann-json reads it");
    invariant(json_text_of(number) == nlohmann::json(number).dump(), "a number is written as nlohmann-json writes it");
  }
  if (std::string text; streams::JsonSerde<std::string>::deserialize(bytes, text)) {
    invariant(tree.get<std::string>() == text && json_text_of(text) == tree.dump(),
              "a string is what it is to nlohmann-json");
  }

  JsonNode node;
  if (!streams::Serde<JsonNode>::deserialize(bytes, node)) return;
  invariant(is_json, "only JSON is read into a struct");
  // Members that were missing are written, which can add a level.
  std::string written;
  try {
    written = json_text_of(node);
  } catch (const Exception& error) {
    return invariant(error.error().cause().find("levels deep") != std::string::npos, "what was read can be written");
  }
  invariant(streams::Serde<JsonNode>::deserialize(written, node) && json_text_of(node) == written,
            "a struct survives a round trip");
}

Inputs json_seeds() {
  const JsonNode leaf{.text = "é\"\n", .large = 1ULL << 63, .narrow = 0.1F, .wide = -2.5e30, .bits = {true, false}};
  return {json_text_of(JsonNode{.list = {leaf, {}}, .named = {{"a", {leaf}}}, .converted = {{7, {leaf}}}}),
          R"( {"other":[1,-2.5e3,null,true,{"c":"\u00e9\"["}], "wide":"NaN", "\u0074ext":""} )",
          R"("\ud83d\ude00\/")",
          "0.123456789012345678901234567890",
          "18446744073709551616",
          "1234.56"};
}

}  // namespace

constinit const Target json_target{"json", read_json, json_seeds};

}  // namespace weir::fuzz
