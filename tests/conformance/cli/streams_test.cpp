#include <csignal>
#include <string>

#include "tests/conformance/cli/commands.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test {
namespace {

struct WordCount {
  Command instance(const std::string& name, const std::string& threads) const {
    Command command{{build_path("bin/word_count"), "-b", bootstrap(), "--input", input, "--output", output}};
    for (const std::string& setting : Arguments{
             "application.id=" + id, "client.id=" + name, "application.server=" + name + ":80",
             "state.dir=" + (states.path() / name).string(), "num.stream.threads=" + threads, "num.standby.replicas=1",
             "commit.interval.ms=100", "heartbeat.interval.ms=200", "session.timeout.ms=6000"}) {
      command.arguments.push_back("-X" + setting);
    }
    return command;
  }

  /// The first description `j` of which a Python expression is true.
  std::string await(const std::string& condition) const {
    const std::string filter =
        "import json, sys; print(json.dumps(next(j for j in map(json.loads, sys.stdin) if " + condition + ")))";
    const Arguments watch = weir({"streams", "describe", id, "--json", "--watch", "--interval", "0.1"});
    return output_of({in_pipeline(R"("${@:2}" | python3 -c "$1")", Arguments{filter} + watch)});
  }

  std::string count_at(const std::string& offset) const {
    return output_of({weir("consume", output) + Arguments{"-o", offset, "-c", "1", "-K", "=", "-s", "value=long"}});
  }

  std::string id = unique_name("cli");
  std::string input = create_topic(2);
  std::string output = create_topic(1);
  TemporaryDirectory states;
};

TEST_CASE("streams describe shows who runs what, and after streams reset the application starts afresh") {
  const WordCount app;
  check_failure(run({weir({"streams", "describe", app.id})}), "GROUP_ID_NOT_FOUND");
  produce(app.input, {"-p", "0"}, "kafka\n");
  const Process first(app.instance("first", "2"));
  const Process second(app.instance("second", "1"));
  CHECK(app.count_at("0") == "kafka=1\n");

  const std::string running = app.await(
      "[sum(i[c] for i in j['instances']) for c in ('threads', 'active', 'standby')] == [3, 4, 2] and "
      "[p['lag'] for p in j['partitions'] if p['end']] == [0, 0]");
  CHECK(query(running, "sorted([i['endpoint'], i['threads']] for i in j['instances'])") ==
        R"([["first:80",2],["second:80",1]])");
  CHECK(query(running, "sorted({p['thread'] for p in j['partitions']})") ==
        query(running, "sorted(t['thread'] for t in j['threads'] if t['active_tasks'])"));
  CHECK(query(running, "sorted(t['thread'] for t in j['threads'])") ==
        R"(["first-StreamThread-1","first-StreamThread-2","second-StreamThread-1"])");
  CHECK(query(running, "[sorted(x for t in j['threads'] for x in t[c]) for c in ('active_tasks', 'standby_tasks')]") ==
        R"([["0_0","0_1","1_0","1_1"],["1_0","1_1"]])");

  for (const Process* process : {&first, &second}) process->signal(SIGTERM);
  for (const Process* process : {&first, &second}) CHECK(process->wait().exit_code == 0);
  produce(app.input, {"-p", "0"}, "!\n?\n");
  CHECK(query(app.await("j['state'] == 'Empty'"), "[j['lag'], j['instances']]") == "[2,[]]");

  output_of({weir({"streams", "reset", app.id, "--execute"})});
  const Process again(app.instance("first", "1"));
  // The first count's transaction marker has offset 1.
  CHECK(app.count_at("2") == "kafka=1\n");
}

TEST_CASE("streams describe refuses a group of plain consumers") {
  const std::string topic = create_topic(1);
  const std::string group = unique_name("cli");
  produce(topic, {}, "a\n");
  const Process member({weir("consume", topic) + Arguments{"-G", group, "-o", "beginning"}});
  member.wait_for_output("a\n");
  check_failure(run({weir({"streams", "describe", group})}), "not Weir Streams instances");
}

}  // namespace
}  // namespace weir::test
