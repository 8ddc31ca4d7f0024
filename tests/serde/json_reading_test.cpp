#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include <sys/mman.h>
#include <unistd.h>

#include <weir/streams/json.hpp>

#include "tests/serde/json_helpers.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::json {
namespace {

struct Counter {
  int count = 0;
};
WEIR_JSON_SERDE(Counter, count);

struct Named {
  std::string name = "nobody";
  bool operator==(const Named&) const = default;
};

struct Grown : Named {
  int count = 1;
  std::optional<int> limit = 5;
  std::vector<int> sizes{1, 2};
  bool operator==(const Grown&) const = default;
};
WEIR_JSON_SERDE_WITH_DEFAULTS(Grown, name, count, limit, sizes);

TEST_CASE("With defaults, a missing member gets its initializer and not the earlier record's value", "[json]") {
  const Grown earlier{{"earlier"}, 9, 9, {9}};
  CHECK(value_of("{}", earlier) == Grown{});
  CHECK(value_of(R"({"count":3})", earlier) == Grown{{}, 3});
  CHECK(value_of(R"({"limit":null,"sizes":[],"name":""})", earlier) == Grown{{""}, 1, std::nullopt, {}});
  CHECK(text_of(Grown{}) == R"({"name":"nobody","count":1,"limit":5,"sizes":[1,2]})");
  CHECK_THAT(refusal<Grown>(R"({"count":null})"), mentions("$.count must be an integer"));
}

struct Shared : virtual Named {
  int count = 0;
};
WEIR_JSON_SERDE(Shared, name, count);

TEST_CASE("A member of a virtual base is found wherever the base is", "[json]") {
  struct Larger : Shared {
    std::string more = "more";
  };
  const std::string text = R"({"name":"a","count":1})";
  CHECK(text_of(value_of<Shared>(text)) == text);
  Larger larger;
  streams::Serde<Shared>::deserialize(text, larger).value();
  CHECK(larger.name == "a");
  CHECK(larger.more == "more");
}

TEST_CASE("Of members with the same name, the last counts whole", "[json]") {
  CHECK(value_of<Counter>(R"({"count":1,"\u0063ount":2,"counts":3,"coun":4})").count == 2);
  CHECK(value_of<Grown>(R"({"sizes":[7],"sizes":[8]})").sizes == std::vector{8});
  CHECK(value_of<std::map<std::string, Grown>>(R"({"a":{"count":7},"a":{}})").at("a") == Grown{});
}

TEST_CASE("What is not JSON is refused with the position and what was expected", "[json]") {
  const auto [text, expected] = GENERATE(table<std::string, std::string>({
      {"", "a value (at byte 0)"},
      {"]", "a value (at byte 0)"},
      {R"({"count":})", "a value in $.count (at byte 9)"},
      {R"({"count":1)", "a comma or } (at byte 10)"},
      {R"({"count":1,})", "a name in quotes (at byte 11)"},
      {R"({"count" 1})", "a colon (at byte 9)"},
      {R"({"count":1} x)", "the end (at byte 12)"},
      {R"({"count":1},{"count":2})", "the end (at byte 11)"},
      {R"({"count":1}],[2)", "the end (at byte 11)"},
      {R"({"count":1}])", "the end (at byte 11)"},
      {R"({"count":1,"x":[1 2]})", "a comma or ] (at byte 18)"},
      {R"({"count":1,"x":[1}})", "a comma or ] (at byte 17)"},
      {R"({"count":1,"x":nul})", "a value (at byte 15)"},
      {R"({"count":1,"x":01})", "a number that a double can hold (at byte 15)"},
      {R"({"count":1,"x":"\ud800"})", "a string with valid escapes (at byte 15)"},
      {R"({"count":1,"x":"\udc00"})", "a string with valid escapes (at byte 15)"},
      {R"({"count":1,"\x":1})", "a string with valid escapes (at byte 11)"},
      {R"({"count":1,"x":"\")", "a closing quote (at byte 18)"},
      {"{\"é\":\"\n\"}", "a closing quote, or an escape for a control character (at byte 7)"},
      {"{\"é\":\"\xe9\"}", "UTF-8 (at byte 7)"},
  }));
  CAPTURE(text);
  CHECK(refusal<Counter>(text) == "it is not JSON: expected " + expected);
}

TEST_CASE("A value may stand alone, after a byte order mark and between spaces", "[json]") {
  CHECK(value_of<int>("\xEF\xBB\xBF 7\r\n") == 7);
  CHECK(value_of<std::uint8_t>("-0", 1) == 0);
  CHECK(value_of<bool>("true" + std::string(2000, ' ')));
  CHECK_FALSE(value_of<std::optional<int>>("null ", 1));
  CHECK(value_of<double>("0.12345678901234567890123456789") == 0.12345678901234567890123456789);
  CHECK(value_of<double>("18446744073709551616") == 0x1p64);
  CHECK(value_of<long double>(text_of(1.5L)) == 1.5L);
}

TEST_CASE("Reading JSON touches nothing beyond its end", "[json]") {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  auto* const pages =
      static_cast<char*>(::mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE(::mprotect(pages + page, page, PROT_NONE) == 0);
  const std::string whole = R"({"name":"é\n","count":12,"limit":null,"x":[true,1.5]})";
  for (std::size_t size = 0; size <= whole.size(); ++size) {
    char* const start = pages + page - size;
    std::copy_n(whole.data(), size, start);
    Grown value;
    CHECK(streams::Serde<Grown>::deserialize({start, size}, value).has_value() == (size == whole.size()));
  }
  ::munmap(pages, 2 * page);
}

TEST_CASE("JSON can be read while a thread ends", "[json]") {
  struct LastWords {
    int* count;
    ~LastWords() {
      Counter counter;
      if (streams::Serde<Counter>::deserialize(R"({"count":2})", counter)) *count += counter.count;
    }
  };
  int count = 0;
  std::thread([&] {
    thread_local const LastWords last{&count};
    count = value_of<int>("1");
  }).join();
  CHECK(count == 3);
}

TEST_CASE("A serde writes exactly the JSON that its limit lets it read", "[json]") {
  const auto agree = []<class T>(const T& value) {
    using Limited = streams::JsonSerde<T, 100>;
    T back{};
    const bool is_read = Limited::deserialize(text_of(value), back).has_value();
    std::string out = "before";
    if (is_read) {
      Limited::serialize(value, out);
    } else {
      CHECK_THROWS_WITH(Limited::serialize(value, out), mentions("the Limit of its JsonSerde"));
    }
    CHECK(out == "before" + (is_read ? text_of(value) : ""));
    return is_read;
  };
  CHECK(agree(std::string(98, 'x')));
  CHECK_FALSE(agree(std::string(99, 'x')));
  CHECK_FALSE(agree(std::string(100'000, 'x')));
  CHECK(agree(std::vector<std::string>(400 / sizeof(std::string))));
  CHECK_FALSE(agree(std::vector<std::string>(400 / sizeof(std::string) + 1)));
  CHECK(agree(nlohmann::json(std::vector<int>(6))));
  CHECK_FALSE(agree(nlohmann::json(std::vector<int>(7))));
  CHECK(agree(std::map<std::string, int>{{"a", 1}, {"b", 2}, {"c", 3}, {"d", 4}}));
  CHECK_FALSE(agree(std::map<std::string, int>{{"a", 1}, {"b", 2}, {"c", 3}, {"d", 4}, {"e", 5}}));
}

}  // namespace
}  // namespace weir::test::json
