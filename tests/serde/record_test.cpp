#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <weir/serde.hpp>

#include "tests/serde/labelled_serde.hpp"
#include "tests/support/catch.hpp"

namespace weir {
namespace {

using test::LabelledSerde;
using test::mentions;

Record as_fetched(const ProducerRecord& sent) {
  Record record{.topic = std::string(sent.topic), .partition = 2, .offset = 17};
  record.key = sent.key;
  record.value = sent.value;
  for (const HeaderView& header : sent.headers) {
    record.headers.push_back({std::string(header.key), std::optional<std::string>(header.value)});
  }
  return record;
}

TEST_CASE("a serde replaces its own headers, and leaves the others in their order") {
  const std::vector<HeaderView> given{{"a", "1"}, {"mine", "old"}, {"a", std::nullopt}, {"mine", "older"}, {"z", "9"}};
  SerdeHeaders headers(given);
  CHECK(headers.last("mine")->value == "older");
  headers.set("mine", "new");
  headers.remove("z");
  headers.remove("absent");
  CHECK(headers.last("mine")->value == "new");
  CHECK_FALSE(headers.last("z"));
  const auto all = headers.all();
  CHECK(std::vector(all.begin(), all.end()) ==
        std::vector<HeaderView>{{"a", "1"}, {"a", std::nullopt}, {"mine", "new"}});

  headers.reset();
  CHECK(headers.all().empty());
  CHECK_FALSE(headers.last("mine"));
}

TEST_CASE("a reader gets back what a writer has written, with either kind of serde") {
  RecordWriter<std::int64_t, std::optional<std::string>> writer({}, LabelledSerde());
  RecordReader<std::int64_t, std::optional<std::string>> reader({}, LabelledSerde());
  const std::optional<std::string> sent = GENERATE(std::optional<std::string>("hello"), "", std::nullopt);
  const std::vector<HeaderView> trace{{"trace", "t"}};
  const Record record = as_fetched(writer.write("greetings", 7, sent, trace).value());
  CHECK(record.headers.size() == (sent ? 2 : 1));

  std::int64_t key = 0;
  std::optional<std::string> value = "left over";
  reader.read(record, key, value).value();
  CHECK(key == 7);
  CHECK(value == sent);
}

TEST_CASE("the errors of a reader and a writer name the record and the part") {
  struct Throwing {
    static void serialize(const std::string& /*text*/, std::string& /*out*/) { throw std::runtime_error("no ink"); }
    static Result<void> deserialize(std::string_view /*bytes*/, std::string& /*text*/) {
      throw Exception({ErrorCode::service_unavailable, "no light"});
    }
  };
  const auto written = RecordWriter<std::string, std::string>(Throwing()).write("letters", "k", "v");
  REQUIRE_FALSE(written);
  CHECK(written.error().code() == ErrorCode::serialization_failed);
  CHECK_THAT(written.error().message(), mentions("key: no ink") && mentions("letters"));

  std::string key;
  std::string value;
  const auto read = RecordReader<std::string, std::string>({}, Throwing())
                        .read(as_fetched({.topic = "letters", .key = "k", .value = "v"}), key, value);
  REQUIRE_FALSE(read);
  CHECK(read.error().code() == ErrorCode::service_unavailable);
  CHECK_THAT(read.error().message(), mentions("value: no light") && mentions("letters-2, offset 17"));
}

}  // namespace
}  // namespace weir
