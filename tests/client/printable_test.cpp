#include <string>

#include <weir/error.hpp>
#include <weir/text.hpp>

#include "client/src/logger.hpp"
#include "tests/support/catch.hpp"

namespace weir::test {
namespace {

const std::string hostile_text = "a\n2030 ERROR \x1b[2J\xc2\x9b\xff\u2028é\\";
const std::string tamed_text = R"(a\x0a2030 ERROR \x1b[2J\xc2\x9b\xff\xe2\x80\xa8é\)";

TEST_CASE("Text is made printable once, however often it is asked for") {
  CHECK(printable(hostile_text) == tamed_text);
  CHECK(printable(tamed_text) == tamed_text);
  CHECK(printable("a\tb\n\xe2\x82", "\t") == "a\tb\\x0a\\xe2\\x82");
}

TEST_CASE("An error is one printable line, and keeps its topic as it is") {
  const Error error = Error(ErrorCode::invalid_topic, hostile_text).with_context(hostile_text).with_topic(hostile_text);
  CHECK(error.cause() == tamed_text + ": " + tamed_text);
  CHECK(Exception(error).what() == error.cause() + " (INVALID_TOPIC_EXCEPTION, topic " + tamed_text + ")");
  CHECK(error.topic() == hostile_text);
  CHECK(Error(ErrorCode::invalid_topic, "no").with_topic(std::string(1 << 20, 'x')).message().size() < 300);
}

TEST_CASE("Nothing that is logged can forge a line or steer a terminal") {
  std::string heard;
  const auto sink = [&heard](const LogEvent& event) { heard.append(event.source).append("|").append(event.message); };
  client::Logger({.log_sink = sink}, hostile_text)
      .warn("{} {}", hostile_text, Error(ErrorCode::invalid_topic, hostile_text).cause());
  CHECK(heard == tamed_text + "|" + tamed_text + " " + tamed_text);
}

}  // namespace
}  // namespace weir::test
