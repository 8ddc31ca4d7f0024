#include <algorithm>
#include <csignal>
#include <string>
#include <vector>

#include <weir/admin.hpp>

#include "tests/conformance/cli/commands.hpp"
#include "tests/conformance/client/local_server.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/process.hpp"

namespace weir::test {
namespace {

using namespace std::string_literals;
Arguments kcat(const std::string& mode, const std::string& topic) {
  return {"kcat", mode, "-q", "-b", bootstrap(), "-t", topic, "-m", "60"};
}

std::string consume_with_kcat(const std::string& topic, const Arguments& options) {
  return output_of({kcat("-C", topic) + Arguments{"-e", "-X", "fetch.wait.max.ms=10"} + options});
}

TEST_CASE("produce splits its input as kcat does") {
  const auto [options, input] = GENERATE(table<Arguments, std::string>({
      {{"-D", "\\n"}, "a\n\nb:c\r\n\0\xff\nno newline"s},
      {{"-K:", "-H", "h=1", "-H", "null", "-H", "h=", "-H", "[q=a,b]"}, "a:1\n:2\nb:\nno key\n:\nx:y:z\n"},
      {{"-K", "\\t", "-Z", "-z", "zstd"}, "a\t1\n\t2\nb\t\n\t\n"},
      {{"-K", "=>", "-D", "\\x1e;"}, "a=>1\n2\x1e;b=\x1e>;\x1e;"},
  }));
  CAPTURE(options);
  const std::string topic = create_topic(2);
  produce(topic, options + Arguments{"-p", "0"}, input);
  output_of({kcat("-P", topic) + options + Arguments{"-p", "1"}, input});
  const Arguments format{"-f", "%o %K:%k %S:%s %h\\n"};
  const std::string expected = consume_with_kcat(topic, format + Arguments{"-p", "1"});
  CHECK_FALSE(expected.empty());
  CHECK(consume_with_kcat(topic, format + Arguments{"-p", "0"}) == expected);
}

TEST_CASE("consume prints what kcat prints") {
  const std::string topic = create_topic(1);
  produce(topic, {"-K:", "-D", "\\n", "-H", "a=1", "-H", "null"},
          "k:\xff\xfe\0\1\2\3\4\5\n:12345678\nno key at all\n"s);
  produce(topic, {"-K:", "-Z"}, "tombstone:\n");
  for (const Arguments& options : std::vector<Arguments>{
           {},
           {"-f", R"(%t [%p] %o %T %K:%k\t%S:%s %h 100%%\x21\\\r\n)"},
           {"-K", "\\t", "-D", ";;"},
           {"-K", ":", "-Z", "-o", "2"},
           {"-o", "beginning", "-c", "2"},
           {"-o", "end"},
           {"-o", "2"},
           {"-o", "4"},
           {"-o", "1000"},
           {"-o", "-1", "-K", "="},
           {"-o", "-1000"},
           {"-s", "value=>q"},
           {"-s", "value=Q", "-s", "key=s", "-K", " "},
           {"-s", "value=b B h i"},
           {"-s", "value=H I cs"},
       }) {
    CAPTURE(options);
    CHECK(consume(topic, options) == consume_with_kcat(topic, options));
  }
  // Here kcat differs: it prints NULL for an empty key too, and ignores '<'.
  CHECK(consume(topic, {"-K", ":", "-Z", "-o", "1", "-c", "1"}) == ":12345678\n");
  CHECK(consume(topic, {"-c", "1", "-s", "<h >h"}) == "-257 1\n");

  const Outcome misfit = run({weir("consume", topic) + Arguments{"-s", "value=q$"}});
  check_failure(misfit, "cannot unpack the value: 13 bytes are too many");
  CHECK_THAT(misfit.err, mentions("offset 2"));
  CHECK(std::ranges::count(misfit.out, '\n') == 2);
  check_failure(run({weir("consume", topic) + Arguments{"-s", "key=i", "-K:"}}), "too few");
}

TEST_CASE("a large input comes back whole, from every partition") {
  const std::string topic = create_topic(4);
  CHECK(consume(topic).empty());
  const std::string input = numbers(1, 100'000);
  produce(topic, {"-z", "lz4", "-D", "0\\n", "-p", "2"}, input);
  CHECK((consume(topic, {"-D", "0\\n"}) == input));
  produce(topic, {"-p", "0"}, "zero\n");
  CHECK(consume(topic, {"-p", "0"}) == "zero\n");
  const std::string last_of_each = consume(topic, {"-o", "-1", "-f", "%p"});
  CHECK((last_of_each == "02" || last_of_each == "20"));
}

TEST_CASE("a group commits what was printed and no more") {
  const std::string topic = create_topic(1);
  const std::string group = unique_name("cli");
  produce(topic, {}, numbers(1, 10));
  CHECK(consume(topic, {"-G", group, "-o", "beginning", "-c", "3"}) == numbers(1, 3));
  CHECK(consume(topic, {"-X", "group.id=" + group}) == numbers(1, 10));
  CHECK(consume(topic, {"-X", "group.id=" + group, "-o", "stored", "-c", "2"}) == numbers(4, 5));
  CHECK(consume(topic, {"-G", group}) == numbers(6, 10));
  CHECK(consume(topic, {"-G", group}).empty());
}

TEST_CASE("a signal stops both commands cleanly") {
  const int signal = GENERATE(SIGINT, SIGTERM);
  const std::string topic = create_topic(1);
  const Arguments in_group{"-G", unique_name("cli"), "-X", "auto.offset.reset=earliest"};
  const Process consumer({weir("consume", topic) + in_group});
  const Process producer({.arguments = weir("produce", topic), .input = "whole\nunfinished", .interactive = true});
  consumer.wait_for_output("whole\n");
  for (const Process* process : {&producer, &consumer}) {
    process->signal(signal);
    // A signal that comes twice at once, as it does from timeout(1), is one request.
    process->signal(SIGTERM);
    const Outcome outcome = process->wait();
    CHECK(outcome.exit_code == 0);
    CHECK(outcome.err.empty());
  }
  CHECK(consume(topic) == "whole\n");
  CHECK(consume(topic, in_group).empty());
}

TEST_CASE("consume ends quietly when its reader goes away, and loudly when the disk is full") {
  const std::string topic = create_topic(1);
  const int count = GENERATE(1, 100'000);
  produce(topic, {}, numbers(1, count));
  const Outcome outcome = run({in_pipeline(R"("$@" | head -n 1)", weir("consume", topic))});
  CHECK(outcome.exit_code == 0);
  CHECK(outcome.out == "1\n");
  CHECK(outcome.err.empty());
  check_failure(run({in_pipeline(R"("$@" > /dev/full)", weir("consume", topic))}), "cannot write to standard output");
}

TEST_CASE("a signal stops consume while its output is full") {
  const std::string topic = create_topic(1);
  produce(topic, {}, std::string(500'000, 'x'));
  // The reader takes one byte of a record that is larger than a pipe, says so, and then only holds the pipe open.
  const Process consumer({in_pipeline(R"(exec "$@" > >(head -c 1; exec sleep 600))", weir("consume", topic))});
  consumer.wait_for_output("x");
  consumer.signal(SIGTERM);
  CHECK(consumer.wait().exit_code == 0);
}

TEST_CASE("a closed standard stream is a failure") {
  const std::string topic = create_topic(1);
  produce(topic, {}, "a\n");
  check_failure(run({in_pipeline(R"("$@" -e >&-)", weir("consume", topic))}), "standard output: Bad file descriptor");
  check_failure(run({in_pipeline(R"("$@" <&-)", weir("produce", topic))}), "standard input: Bad file descriptor");
}

TEST_CASE("a misspelt configuration key draws a warning") {
  const std::string command = GENERATE("consume", "produce");
  const Outcome outcome = run({weir(command, "not a name") + Arguments{"-X", "client.idd=x"}});
  CHECK_THAT(outcome.err, mentions("client.idd"));
}

TEST_CASE("an unreachable broker is named") {
  const LocalServer port;
  const std::string command = GENERATE("consume", "produce");
  check_failure(run({{build_path("bin/weir"), command, "-b", port.address(), "-t", "t", "-m", "1"}, "a\n"}),
                port.address());
}

TEST_CASE("an unknown topic or partition is named, and consume creates nothing") {
  const std::string missing = unique_name("missing");
  check_failure(run({weir("consume", missing)}), missing);
  check_failure(run({weir("consume", missing) + Arguments{"-G", unique_name("cli")}}), "UNKNOWN_TOPIC_OR_PARTITION");
  CHECK_FALSE(Admin::open(client_config())->describe_topic(missing));
  check_failure(run({weir("produce", "not a name"), "a\n"}), "not a name");

  const std::string topic = create_topic(2);
  for (const char* command : {"consume", "produce"}) {
    check_failure(run({weir(command, topic) + Arguments{"-p", "2"}, "a\n"}), "no such partition: the last is 1");
  }
  check_failure(run({weir("consume", topic) + Arguments{"-o", "5", "-X", "auto.offset.reset=none"}}),
                "OFFSET_OUT_OF_RANGE");
}

TEST_CASE("produce fails if a record is not delivered, and still delivers those before it") {
  const std::string topic = create_topic(1, {{"max.message.bytes", "1000"}});
  const auto size = GENERATE(as<std::size_t>(), 100'000, 3'000'000);
  const Outcome outcome = run({weir("produce", topic), "first\n" + std::string(size, 'x') + "\n"});
  check_failure(outcome, "1 of the 2 records");
  CHECK_THAT(outcome.err, mentions("TOO_LARGE"));
  CHECK(consume(topic) == "first\n");
}

TEST_CASE("bad usage is one line that names the cause") {
  const auto [command, options, cause] = GENERATE(table<std::string, Arguments, std::string>({
      {"consume", {"--frobnicate"}, "--frobnicate"},
      {"consume", {"-X", "novalue"}, "key=value"},
      {"consume", {"-X", "max.poll.records=many"}, "max.poll.records"},
      {"consume", {"-o", "middle"}, "'middle'"},
      {"consume", {"-o", "99999999999999999999"}, "-o"},
      {"consume", {"-o", "stored"}, "need a group"},
      {"consume", {"-f", "%z"}, "'%z'"},
      {"consume", {"-f", "50%"}, "'%'"},
      {"consume", {"-D", "\\xg"}, "hexadecimal"},
      {"consume", {"-s", "value=thrift"}, "'thrift'"},
      {"consume", {"-c", "-1"}, "-c"},
      {"consume", {"-G", "g", "-p", "0"}, "excludes"},
      {"consume", {"-o", "s@yesterday"}, "'yesterday' is not a time"},
      {"consume", {"-o", "e@2025-01-31T09:30:00"}, "with its zone"},
      {"consume", {"-s", "key=windowed:string:0"}, "MILLISECONDS"},
      {"consume", {"-J", "-K", ":"}, "excludes"},
      {"produce", {"--tombstones", "-K", ":"}, "excludes"},
      {"produce", {"-K", ":", "file"}, "need -l"},
      {"produce", {"-p", "-2"}, "-p"},
      {"produce", {"-z", "brotli"}, "brotli"},
      {"produce", {"-D", ""}, "empty"},
  }));
  check_failure(run({weir(command, "unused") + options}), cause);
}

TEST_CASE("every command's help has an example of it") {
  const Arguments program{build_path("bin/weir")};
  for (const Arguments& command : std::vector<Arguments>{{"consume"},
                                                         {"produce"},
                                                         {"cluster"},
                                                         {"doctor"},
                                                         {"topics", "list"},
                                                         {"topics", "describe"},
                                                         {"topics", "create"},
                                                         {"topics", "alter"},
                                                         {"topics", "delete"},
                                                         {"groups", "list"},
                                                         {"groups", "describe"},
                                                         {"groups", "reset"},
                                                         {"streams", "describe"},
                                                         {"streams", "accept"},
                                                         {"streams", "reset"}}) {
    std::string example = "  weir";
    for (const std::string& word : command) example += " " + word;
    CHECK_THAT(output_of({program + command + Arguments{"--help"}}), mentions("Examples:") && mentions(example));
  }
}

TEST_CASE("help is no failure, but a missing command, topic or broker is") {
  const std::string program = build_path("bin/weir");
  CHECK_THAT(output_of({{program, "consume", "--help"}}), mentions("--bootstrap-server"));
  CHECK(output_of({{program, "--version"}}).starts_with("weir "));
  check_failure(run({{program}}), "subcommand");
  check_failure(run({{program, "topics"}}), "subcommand");
  check_failure(run({{program, "topics", "list"}}), "bootstrap.servers");
  check_failure(run({{program, "doctor"}}), "1 problem");
  check_failure(run({{program, "consume"}}), "-t");
  check_failure(run({{program, "produce", "-t", "unused"}}), "bootstrap.servers");
}

}  // namespace
}  // namespace weir::test
