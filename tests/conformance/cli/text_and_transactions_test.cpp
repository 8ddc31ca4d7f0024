#include <csignal>
#include <fstream>
#include <string>

#include "tests/conformance/cli/commands.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test {
namespace {

using namespace std::string_literals;

TEST_CASE("produce reads lines of UTF-8 however they were saved") {
  const std::string topic = create_topic(1);
  for (const char* input : {"\uFEFFa:é\r\n\r\nb:2\r\n", "a:é\rb:2", "a:é\n\uFEFFb:2\r"}) {
    produce(topic, {"-K:"}, input);
  }
  CHECK(consume(topic, {"-f", "%k=%s;"}) == "a=é;b=2;a=é;b=2;a=é;b=2;");
}

TEST_CASE("produce keeps spaces at the ends of lines, and says so once") {
  const std::string topic = create_topic(1);
  CHECK(run({weir("produce", topic), "a\nb \n  \n"}).err ==
        "weir: standard input: line 2 ends in a space; such spaces stay in the records\n");
  CHECK(consume(topic) == "a\nb \n  \n");
}

TEST_CASE("produce names the line that is not UTF-8, and shows none of it") {
  const std::string topic = create_topic(1);
  const Outcome latin = run({weir("produce", topic), "a\r\n\r\nhunter2\xe9\r\nb\r\n"});
  check_failure(latin, "standard input: line 3 is not UTF-8 text; save it as UTF-8");
  CHECK_THAT(latin.err, !mentions("hunter2"));
  check_failure(run({weir("produce", topic), "c\0\n\0"s}), "line 1 is not UTF-8");
  CHECK(consume(topic) == "a\n");
}

TEST_CASE("an error of the command cannot steer a terminal") {
  const Outcome outcome = run({weir("consume", "t") + Arguments{"-o", "\x1b[2J\r"}});
  check_failure(outcome, R"('\x1b[2J\x0d')");
}

TEST_CASE("produce with a transactional id commits all of its input or none") {
  const std::string topic = create_topic(1);
  const Arguments transactional{"-X", "transactional.id=" + unique_name("cli")};
  const Arguments uncommitted{"-X", "isolation.level=read_uncommitted"};
  check_failure(run({weir("produce", topic) + transactional, "a\n\xff\n"}), "no record was committed");
  produce(topic, transactional, "b\nc\n");
  // The markers are written after the commit has been acknowledged, so this waits for its records.
  CHECK(output_of({weir("consume", topic) + Arguments{"-c", "2"}}) == "b\nc\n");
  CHECK(consume(topic, uncommitted) == "a\nb\nc\n");

  Process open({.arguments = weir("produce", topic) + transactional, .input = "d\n", .interactive = true});
  CHECK(output_of({weir("consume", topic) + uncommitted + Arguments{"-c", "4"}}) == "a\nb\nc\nd\n");
  produce(topic, {}, "e\n");
  CHECK(consume(topic) == "b\nc\n");
  open.signal(SIGTERM);
  check_failure(open.wait(), "no record was committed");
  CHECK(output_of({weir("consume", topic) + Arguments{"-c", "3"}}) == "b\nc\ne\n");
}

TEST_CASE("produce takes no transactional id from a file, and needs none of its serializers") {
  const TemporaryDirectory folder;
  const std::string path = folder.path() / "app.properties";
  std::ofstream(path) << "value.serializer=com.acme.Avro\ntransactional.id=ledger\n";
  const std::string topic = create_topic(1);
  check_failure(run({weir("produce", topic) + Arguments{"-F", path}, "a\n"}), "app.properties:2");
  produce(topic, {"-F", path, "-X", "transactional.id="}, "b\n");
  CHECK(consume(topic) == "b\n");
}

}  // namespace
}  // namespace weir::test
