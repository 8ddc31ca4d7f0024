#include <algorithm>
#include <fstream>
#include <random>
#include <string>

#include <fmt/core.h>

#include "tests/conformance/cli/commands.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test {
namespace {

using namespace std::string_literals;

std::string big_endian(std::int64_t number) {
  std::string bytes;
  for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(number >> shift);
  return bytes;
}

std::string as_array(std::string json_lines) {
  std::ranges::replace(json_lines, '\n', ',');
  json_lines.back() = ']';
  return "[" + json_lines;
}

TEST_CASE("-J has kcat's fields, and tells null from empty") {
  const std::string topic = create_topic(1);
  const std::vector<HeaderView> text{{"a", "1"}, {"a", std::nullopt}};
  const std::vector<HeaderView> binary{{"b", "\xff"}};
  send_records({{.topic = topic, .key = "caf\xc3\xa9", .value = "", .headers = text, .timestamp = 5},
                {.topic = topic, .value = "\xff", .headers = binary, .timestamp = 6}});
  const std::string start = R"({"topic":")" + topic + R"(","partition":0,)";
  CHECK(consume(topic, {"-J"}) ==
        start + R"("offset":0,"tstype":"create","ts":5,"headers":["a","1","a",null],"key":"café","payload":""})" +
            "\n" + start +
            R"("offset":1,"tstype":"create","ts":6,"headers":["Yg==","/w=="],"headers_encoding":"base64",)" +
            R"("key":null,"payload":"/w==","payload_encoding":"base64"})" + "\n");
}

TEST_CASE("-J is valid JSON without control characters, from which any bytes come back") {
  // Pieces that are nearly UTF-8 find more than random bytes would.
  const std::vector<std::string> pieces{"\0"s,
                                        "\x1b",
                                        "\x7f",
                                        "\"",
                                        "\\",
                                        "\n",
                                        "a",
                                        "\xc2\x9b",
                                        "\xc2",
                                        "\x9b",
                                        "\xc0\x80",
                                        "\xe2\x82\xac",
                                        "\xed\xa0\x80",
                                        "\xe0\x9f\xbf",
                                        "\xf0\x9f\x98\x80",
                                        "\xf4\x90\x80\x80",
                                        "\xff"};
  std::mt19937 random(1);
  const std::string topic = create_topic(1);
  std::vector<std::string> values(500);
  std::vector<ProducerRecord> records;
  std::string expected;
  for (std::string& value : values) {
    for (auto count = random() % 4; count > 0; --count) value += pieces[random() % pieces.size()];
    records.push_back({.topic = topic, .value = value});
    for (const char byte : value) expected += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    expected += ' ';
  }
  send_records(records);

  const std::string lines = consume(topic, {"-J"});
  for (const char* control : {"\x1b", "\x7f", "\xc2\x9b"}) CHECK(lines.find(control) == std::string::npos);
  CHECK(query(as_array(lines),
              "''.join((__import__('base64').b64decode(r['payload']) if 'payload_encoding' in r "
              "else r['payload'].encode()).hex() + ' ' for r in j)") == '"' + expected + '"');
}

TEST_CASE("record bytes reach a terminal escaped, and a pipe as they are") {
  const std::string topic = create_topic(1);
  const std::vector<HeaderView> headers{{"h\a", "\x1b]0;title"}};
  send_records({{.topic = topic, .key = "\xc2", .value = "\x9b\x1b[2J\r\xc2\x9b\x7f\té\n", .headers = headers}});
  CHECK(output_of({on_terminal(weir("consume", topic) + Arguments{"-e", "-f", "\\x1b[1m%k%s%h"})}) ==
        "\x1b[1m"
        R"(\xc2\x9b\x1b[2J\x0d\xc2\x9b\x7f)"
        "\té\r\n"
        R"(h\x07=\x1b]0;title)");
  CHECK(consume(topic, {"-D", ""}) == "\x9b\x1b[2J\r\xc2\x9b\x7f\té\n");
}

TEST_CASE("-s decodes Java's numbers and windowed keys") {
  struct Sample {
    std::string type, bytes, text, json;
  };
  const std::vector<Sample> samples{
      {"short", "\xff\xfe", "-2", "-2"},
      {"int", "\x7f\xff\xff\xff", "2147483647", "2147483647"},
      {"long", "\x80\0\0\0\0\0\0\1"s, "-9223372036854775807", "-9223372036854775807"},
      {"float", "\x3d\xcc\xcc\xcd", "0.1", "0.1"},
      {"double", "\xc0\0\0\0\0\0\0\0"s, "-2.0", "-2.0"},
      {"double", "\x7f\xf8\0\0\0\0\0\0"s, "NaN", R"("NaN")"},
      {"hex", "\x12\x34", "1234", R"("1234")"},
      {"windowed", "a" + big_endian(60), "[a@60]", R"("a","key_window":{"start":60,"end":null})"},
      {"windowed:long:30", big_endian(7) + big_endian(60), "[7@60/90]", R"(7,"key_window":{"start":60,"end":90})"},
      {"session", "a" + big_endian(9) + big_endian(4), "[a@4/9]", R"("a","key_window":{"start":4,"end":9})"},
  };
  const std::string topic = create_topic(1);
  std::vector<ProducerRecord> records;
  records.reserve(samples.size());
  for (const Sample& sample : samples) records.push_back({.topic = topic, .key = sample.bytes});
  send_records(records);

  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Arguments one{"-o", std::to_string(i), "-c", "1", "-s", "key=" + samples[i].type};
    CHECK(consume(topic, one + Arguments{"-f", "%k"}) == samples[i].text);
    CHECK_THAT(consume(topic, one + Arguments{"-J"}), mentions(R"("key":)" + samples[i].json + R"(,"payload":null)"));
  }
  check_failure(run({weir("consume", topic) + Arguments{"-J", "-s", "key=long"}}), "the key: it has 2 bytes");
  check_failure(run({weir("consume", topic) + Arguments{"-K:", "-s", "key=session"}}), "too few for a window");
}

TEST_CASE("consume starts and stops by time") {
  const std::string topic = create_topic(1, {{"retention.ms", "-1"}});
  send_records({{.topic = topic, .value = "a", .timestamp = 1'000},
                {.topic = topic, .value = "b", .timestamp = 2'000},
                {.topic = topic, .value = "c", .timestamp = 3'000},
                {.topic = topic, .value = "d"}});
  CHECK(consume(topic, {"-o", "s@2000"}) == "b\nc\nd\n");
  CHECK(consume(topic, {"-o", "s@1970-01-01T01:00:02.001+01:00"}) == "c\nd\n");
  CHECK(consume(topic, {"-o", "s@-1h"}) == "d\n");
  CHECK(consume(topic, {"-o", "s@2999-01-01T00:00:00Z"}).empty());
  CHECK(consume(topic, {"-o", "s@3000", "-o", "e@2000"}).empty());
  CHECK(output_of({weir("consume", topic) + Arguments{"-o", "s@1001", "-o", "e@3000"}}) == "b\n");

  const Arguments group{"-G", unique_name("cli"), "-X", "auto.offset.reset=earliest"};
  CHECK(consume(topic, group + Arguments{"-o", "e@3000"}) == "a\nb\n");
  CHECK(consume(topic, group) == "c\nd\n");
}

TEST_CASE("consume reads several topics, and commits in each what it has printed") {
  const std::string first = create_topic(1);
  const std::string second = create_topic(1);
  produce(first, {}, "a\nb\n");
  produce(second, {}, "c\nd\n");
  const auto sorted = [](std::string text) {
    std::ranges::sort(text);
    return text;
  };
  CHECK(sorted(consume(first + "," + second, {"-t", first, "-D", ""})) == "abcd");
  const Arguments group{"-t", second, "-D", "", "-G", unique_name("cli"), "-X", "auto.offset.reset=earliest"};
  const std::string some = consume(first, group + Arguments{"-c", "1"});
  CHECK(sorted(some + consume(first, group)) == "abcd");
}

TEST_CASE("-e ends where the partitions ended when it began") {
  const std::string topic = create_topic(1);
  const std::string before = numbers(1, 100'000);
  produce(topic, {}, before);
  // The pipe fills up, and so holds the consumer back until more has been written.
  const std::string script = R"("$@" | { read -r first; echo "$first"; echo later | "$1" produce -b )" + bootstrap() +
                             R"( -m 60 -t "$4"; cat; })";
  const Arguments command = weir("consume", topic) + Arguments{"-e", "-X", "max.partition.fetch.bytes=1", "-X",
                                                               "fetch.buffer.max.bytes=1048576"};
  CHECK((output_of({in_pipeline(script, command)}) == before));
  CHECK(consume(topic, {"-o", "-1"}) == "later\n");
}

TEST_CASE("produce sends files whole or by line, and tombstones") {
  const TemporaryDirectory folder;
  const auto file = [&](const std::string& name, const std::string& content) {
    std::ofstream(folder.path() / name) << content;
    return (folder.path() / name).string();
  };
  const std::string first = file("first", "a:1\nb:2");
  const std::string second = file("second", "c\n");
  const std::string topic = create_topic(1);

  check_failure(run({weir("produce", topic) + Arguments{first, first + ".absent"}}), "first.absent: No such file");
  check_failure(run({weir("produce", topic) + Arguments{first, folder.path().string()}}), "Is a directory");
  produce(topic, {"-H", "h", first, file("empty", ""), "-k", "k"}, "");
  produce(topic, {"-l", "-K:", "-k", "k", first, "-", second}, "d:3");
  produce(topic, {"--tombstones"}, "a\nb\n");
  CHECK(consume(topic, {"-Z", "-f", "%k=%s;"}) == "k=a:1\nb:2;k=;a=1;b=2;d=3;k=c;a=NULL;b=NULL;");

  const std::string large = file("large", std::string(3'000'000, 'x'));
  check_failure(run({weir("produce", topic) + Arguments{large}}), "large is larger than max.request.size");
  CHECK_THAT(run({weir("produce", topic) + Arguments{"-l", "-D", "\\n", file("windows", "\xef\xbb\xbfkey\r\n")}}).err,
             mentions("byte order mark") && mentions("carriage return"));

  const Arguments command = weir("produce", topic) + Arguments{"-l", first};
  CHECK(run({command}).err.empty());
  CHECK_THAT(output_of({on_terminal(command)}), mentions("2 of 2 records delivered"));
}

}  // namespace
}  // namespace weir::test
