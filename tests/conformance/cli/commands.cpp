#include "tests/conformance/cli/commands.hpp"

#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test {

Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Arguments weir(const Arguments& arguments) {
  return Arguments{build_path("bin/weir")} + arguments + Arguments{"-b", bootstrap(), "-m", "60"};
}

Arguments weir(const std::string& command, const std::string& topic) { return weir(Arguments{command, "-t", topic}); }

void produce(const std::string& topic, const Arguments& options, const std::string& input) {
  CHECK(output_of({weir("produce", topic) + options, input}).empty());
}

std::string consume(const std::string& topic, const Arguments& options) {
  return output_of({weir("consume", topic) + Arguments{"-e"} + options});
}

void send_records(const std::vector<ProducerRecord>& records) {
  Producer producer = Producer::open({.client = client_config()}).value();
  for (const ProducerRecord& record : records) producer.send(record).value();
  producer.close().value();
}

std::string numbers(int first, int last) {
  std::string lines;
  for (int number = first; number <= last; ++number) lines += std::to_string(number) + "\n";
  return lines;
}

Arguments in_pipeline(const std::string& script, const Arguments& command) {
  return Arguments{"bash", "-o", "pipefail", "-c", script, "bash"} + command;
}

Arguments on_terminal(const Arguments& command) {
  const std::string script = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
  return Arguments{"python3", "-c", script} + command;
}

std::string query(const std::string& json, const std::string& expression) {
  const std::string script = "import json, sys; j = json.loads(sys.stdin.buffer.read().decode()); print(json.dumps(" +
                             expression + ", separators=(',', ':')), end='')";
  return output_of({{"python3", "-c", script}, json});
}

void check_failure(const Outcome& outcome, const std::string& cause) {
  CAPTURE(outcome.err);
  CHECK((outcome.exit_code == 1 || outcome.exit_code == 2));
  CHECK(outcome.err.starts_with("weir: "));
  CHECK(std::ranges::count(outcome.err, '\n') == 1);
  CHECK_THAT(outcome.err, mentions(cause));
}

}  // namespace weir::test
