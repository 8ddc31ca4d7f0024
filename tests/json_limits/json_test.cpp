#include <array>
#include <cstddef>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/streams/json.hpp>

#include "tests/limits/memory_cap.hpp"
#include "tests/support/catch.hpp"

namespace weir::test {
namespace {

struct Tiny {
  int id = 0;
};
WEIR_JSON_SERDE(Tiny, id);

struct Bulky {
  int id = 0;
  std::array<char, 4000> unlisted{};
};
WEIR_JSON_SERDE_WITH_DEFAULTS(Bulky, id);

/// Each level passes through nlohmann-json.
struct Layered {
  std::list<Layered> inner{};
};
WEIR_JSON_SERDE_WITH_DEFAULTS(Layered, inner);

std::string json_array_of(std::string_view element, std::size_t size) {
  std::string text = "[";
  text.append(element).append(",");
  const std::size_t count = size / (text.size() - 1);
  // Doubling it is quick even without optimisation.
  const std::size_t total = 1 + count * (text.size() - 1);
  while (text.size() < total) text.append(text, 1, total - text.size());
  text.back() = ']';
  return text;
}

template <class T, std::size_t Limit = detail::default_json_limit>
std::string capped_refusal(const std::string& text) {
  const MemoryCap cap;
  T value{};
  const auto read = streams::JsonSerde<T, Limit>::deserialize(text, value);
  REQUIRE_FALSE(read);
  CHECK(read.error().code() == ErrorCode::deserialization_failed);
  return read.error().cause();
}

TEST_CASE("JSON of 45 MB is refused before it is parsed", "[json]") {
  const std::string text = R"({"id":1,"unknown":)" + json_array_of("{}", 45'000'000) + "}";
  CHECK_THAT(capped_refusal<Tiny>(text), mentions("longer than 33554432 bytes"));
  CHECK_THAT(capped_refusal<nlohmann::json>(text), mentions("longer than 33554432 bytes"));
}

TEST_CASE("The largest unknown JSON member is skipped under the memory cap", "[json]") {
  const std::string text = R"({"unknown":)" + json_array_of("{}", detail::default_json_limit - 30) + R"(,"id":7})";
  const MemoryCap cap;
  Tiny value;
  streams::Serde<Tiny>::deserialize(text, value).value();
  CHECK(value.id == 7);
}

TEST_CASE("Short JSON cannot fill the memory with large values", "[json]") {
  const auto too_much = mentions("takes more than 134217728 bytes of memory");
  CHECK_THAT(capped_refusal<std::vector<Bulky>>(json_array_of("{}", 1'000'000)), too_much);
  CHECK_THAT(capped_refusal<std::vector<std::optional<Bulky>>>(json_array_of("null", 2'000'000)), too_much);
  CHECK_THAT(capped_refusal<std::list<Bulky>>(json_array_of("{}", 1'000'000)), too_much);
  CHECK_THAT(capped_refusal<nlohmann::json>(json_array_of("{}", 4'000'000)), too_much);

  std::string entries = "{";
  for (int i = 0; i < 300'000; ++i) entries += '"' + std::to_string(i) + "\":{},";
  entries.back() = '}';
  CHECK_THAT((capped_refusal<std::map<std::string, Bulky>>(entries)), too_much);
}

TEST_CASE("Structs and conversions that alternate share one limit on memory", "[json]") {
  std::string text = R"({"unknown":")" + std::string(40'000, 'x') + "\"}";
  for (int i = 0; i < 60; ++i) text = R"({"inner":[)" + text + "]}";
  CHECK_THAT((capped_refusal<Layered, 1'000'000>(text)), mentions("takes more than 4000000 bytes of memory"));
}

}  // namespace
}  // namespace weir::test
