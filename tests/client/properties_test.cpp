#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <string>

#include <weir/properties.hpp>

#include "client/src/endpoint.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"

namespace weir {
namespace {

using namespace std::string_literals;
using test::mentions;
using Values = std::map<std::string, std::string>;

Values values_of(std::string_view text) {
  const Properties properties = Properties::parse(text).value();
  Values values;
  for (const auto& entry : properties.entries()) values[entry.key] = entry.value;
  return values;
}

std::string utf16(std::u16string_view text, bool little_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    const auto high = static_cast<char>(unit >> 8);
    const auto low = static_cast<char>(unit);
    bytes += little_endian ? std::string{low, high} : std::string{high, low};
  }
  return bytes;
}

TEST_CASE("Setting a property again replaces it and makes it the newest", "[config]") {
  Properties properties{{"a", "1"}, {"b", "2"}};
  properties.set("a", "3", "-X");
  REQUIRE(properties.entries().size() == 2);
  CHECK(properties.entries().back().value == "3");
  CHECK(properties.find("a")->origin == "-X");
  CHECK(properties.find("c") == nullptr);
  properties.set_all({{"b", "4"}, {"c", "5"}});
  CHECK(properties.entries().size() == 3);
  CHECK(properties.find("b")->value == "4");
}

TEST_CASE("Properties follow Java's syntax", "[config]") {
  CHECK(values_of("a=1\nb:2\nc 3\n  d \t= \f4\ne\nf = = x\ng=5 \nh=x#y") ==
        Values{{"a", "1"}, {"b", "2"}, {"c", "3"}, {"d", "4"}, {"e", ""}, {"f", "= x"}, {"g", "5 "}, {"h", "x#y"}});
  CHECK(values_of("# a=1\n  ! b=2 \\\nc=3\n\n \n") == Values{{"c", "3"}});
  CHECK(values_of("a=1,\\\n    2,\\\r\n  #3\nb=x\\\\\nc=y\\\n\nd=z\\") ==
        Values{{"a", "1,2,#3"}, {"b", "x\\"}, {"c", "y"}, {"d", "z"}});
  CHECK(values_of(R"(a\ b\=c\:d=\t\n\r\f\q\\u)") == Values{{"a b=c:d", "\t\n\r\fq\\u"}});
  CHECK(values_of(R"(a=\u0041\u00e9\u20AC\uD83D\uDE00!)") == Values{{"a", "Aé€😀!"}});
  CHECK(values_of("a=1\ra=2\r\nb=3\r") == Values{{"a", "2"}, {"b", "3"}});
  CHECK(values_of("").empty());
}

TEST_CASE("Properties are UTF-8, and anything else is refused with its line", "[config]") {
  for (const std::string mark : {"", "\xEF\xBB\xBF"}) {
    for (const std::string end : {"\n", "\r\n", "\r"}) {
      const std::string start = mark + "a=é" + end + end;
      CHECK(values_of(start + "b=2" + end) == Values{{"a", "é"}, {"b", "2"}});
      for (const std::string& line : {"# caf\xE9"s, "b=hunter2\xE9"s, "b=\0"s, "b=\xED\xA0\x80"s, "b=\xC3"s}) {
        CHECK(Properties::parse(start + line, "app.properties").error().cause() ==
              "app.properties:3: this line is not UTF-8 text; save it as UTF-8");
      }
    }
  }
  for (const bool little_endian : {true, false}) {
    for (const char16_t* text : {u"\uFEFFa=1\r\nb=2", u"a=1\r\nb=2"}) {
      CHECK_THAT(Properties::parse(utf16(text, little_endian)).error().cause(),
                 mentions("line 1") && mentions("save it as UTF-8"));
    }
  }
  CHECK_THAT(Properties::parse(R"(a=\uD83D!)").error().cause(), mentions("backslash"));
}

TEST_CASE("Entries and syntax errors carry the line on which they start", "[config]") {
  const auto properties = Properties::parse("# x\r\n\r\na=1\\\r\n2\nb=3\n\na=4", "app.properties").value();
  CHECK(properties.find("b")->origin == "app.properties:5");
  CHECK(properties.find("a")->origin == "app.properties:7");

  const Error error = Properties::parse("a=1\nssl.key.password=hunter\\users", "app.properties").error();
  CHECK(error.code() == ErrorCode::invalid_config);
  CHECK_THAT(error.cause(), mentions("app.properties:2") && !mentions("hunter"));
}

TEST_CASE("Any bytes parse or fail as a bad config", "[config]") {
  const std::string alphabet = "a=: \\\\uD80\n\r#\0\xFF\xFE\xC3"s;
  std::mt19937 random(1);
  for (int round = 0; round < 5'000; ++round) {
    std::string text(random() % 24, ' ');
    for (char& c : text) c = alphabet[random() % alphabet.size()];
    const auto parsed = Properties::parse(text);
    REQUIRE((parsed || parsed.error().code() == ErrorCode::invalid_config));
  }
}

TEST_CASE("A properties file loads, or says why not", "[config]") {
  const auto folder = std::filesystem::temp_directory_path() / test::unique_name("properties");
  const auto path = folder / "app.properties";
  std::filesystem::create_directory(folder);
  CHECK_THAT(Properties::load(path).error().cause(), mentions(path.string()) && mentions("No such file"));
  CHECK_THAT(Properties::load(folder).error().cause(), mentions("directory"));
  std::ofstream(path) << "\nacks=all";
  CHECK(Properties::load(path)->find("acks")->origin == path.string() + ":2");
  std::ofstream(path) << std::string(2 << 20, '#');
  CHECK_THAT(Properties::load(path).error().cause(), mentions("too large"));
  std::filesystem::remove_all(folder);
}

TEST_CASE("Bootstrap servers are read as people write them", "[config]") {
  const auto plain = [](std::string_view text) { return to_string(client::parse_endpoint(text).value()); };
  CHECK(plain(" kafka-1.example:19092 ") == "kafka-1.example:19092");
  CHECK(plain("kafka") == "kafka:9092");
  CHECK(plain("PLAINTEXT://kafka:1/") == "kafka:1");
  CHECK(plain("INTERNAL://[::1]:65535") == "[::1]:65535");
  CHECK(client::parse_endpoint("[fe80::1%eth0]").value() == client::Endpoint{"fe80::1%eth0", 9092});

  const auto problem = [](std::string_view text) { return client::parse_endpoint(text).error().cause(); };
  for (const char* text : {"a:", "a:0", "a:65536", "a:-1", "a:9092x", "[::1]9092"}) {
    CHECK_THAT(problem(text), mentions(text) && mentions("port"));
  }
  for (const char* text : {"", ":9092", "[]:1", "a b:1", "'a:1"}) CHECK_THAT(problem(text), mentions("host"));
  CHECK_THAT(problem("::1:9092"), mentions("brackets"));
  CHECK_THAT(problem("[::1"), mentions("bracket"));
  CHECK_THAT(problem("a:1,b:2"), mentions("list"));
  CHECK_THAT(problem("me:hunter2@a:1"), mentions("login") && !mentions("hunter2"));
}

}  // namespace
}  // namespace weir
