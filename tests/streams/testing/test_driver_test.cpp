#include <set>

#include <weir/streams.hpp>
#include <weir/streams/testing.hpp>

#include "tests/support/catch.hpp"

namespace weir::test {
namespace {

namespace ws = streams;
using namespace std::chrono_literals;
using Text = std::optional<std::string>;
using Strings = std::vector<std::string>;
using Numbers = std::vector<std::int64_t>;
using Counts = std::map<std::string, std::int64_t>;
using TextRecord = ws::Record<Text, Text>;

/// Counts the values of "in" into "out".
ws::Topology counting() {
  ws::Builder builder;
  builder.stream<Text, std::string>("in")
      .group_by([](const Text&, const std::string& word) { return word; })
      .count({.name = "counts"})
      .to_stream()
      .to("out");
  return builder.build();
}

struct Counting : ws::TestDriver {
  explicit Counting(ws::TestDriverOptions options = {}) : TestDriver(counting(), std::move(options)) {}

  void pipe_words(const Strings& words) {
    for (const auto& word : words) input<Text, std::string>("in").pipe({}, word);
  }

  ws::TestOutputTopic<std::string, std::int64_t> out = output<std::string, std::int64_t>("out");
};

/// Outputs and repartition records then move on without a commit.
ws::Config at_least_once() { return {.processing_guarantee = ws::ProcessingGuarantee::at_least_once}; }

struct Hooks {
  std::function<void(ws::ProcessorContext&, const std::function<void(const TextRecord&)>& forward)> init{};
  std::function<void(ws::ProcessorContext&, const TextRecord&)> process{};
  std::function<void()> close{};
};

class Hooked final : public ws::Processor<Text, Text> {
 public:
  explicit Hooked(Hooks hooks) : hooks_(std::move(hooks)) {}

  void init() override {
    if (hooks_.init) hooks_.init(context(), [this](const TextRecord& record) { forward(record); });
  }
  void process(const TextRecord& record) override {
    if (hooks_.process) hooks_.process(context(), record);
    forward(record);
  }
  void close() override {
    if (hooks_.close) hooks_.close();
  }

 private:
  Hooks hooks_;
};

/// Copies `topics` to "out". The caller adds the `stores`.
ws::Topology copying(const Hooks& hooks = {}, Strings topics = {"in"}, Strings stores = {}) {
  ws::Topology topology;
  const auto source = topology.add_source<Text, Text>("source", std::move(topics));
  const auto supplier = [hooks] { return std::make_unique<Hooked>(hooks); };
  topology.add_sink("sink", "out", {topology.add_processor("hooked", supplier, {source}, std::move(stores))});
  return topology;
}

TEST_CASE("The driver carries keys, values, nulls, timestamps, headers and partitions", "[driver]") {
  ws::TestDriver driver(copying(), {.partitions = 3, .wall_clock_time = 500});
  auto in = driver.input<Text, Text>("in");
  auto out = driver.output<Text, Text>("out");
  const std::vector<Header> headers{{"h", "1"}, {"h", std::nullopt}, {"", std::string(300, 'x')}};
  in.pipe({.key = "foobar", .value = "", .timestamp = 7, .headers = headers, .partition = 2});
  in.pipe(std::nullopt, std::nullopt);

  // Java's murmur2 of "foobar" is -790332482.
  CHECK(out.read() == ws::TestRecord<Text, Text>{"foobar", "", 7, headers, (-790332482 & 0x7fffffff) % 3});
  CHECK(out.read() == ws::TestRecord<Text, Text>{std::nullopt, std::nullopt, 500, {}, 0});
  CHECK(out.empty());
  CHECK(driver.written().size() == 2);
}

TEST_CASE("An output topic is read as values, pairs or a table, and each record once", "[driver]") {
  ws::TestDriver driver(copying());
  const auto pipe_all = [&] {
    for (const auto& [key, value] : std::vector<std::pair<std::string, Text>>{{"a", "1"}, {"b", "2"}, {"a", {}}}) {
      driver.input<std::string, Text>("in").pipe(key, value);
    }
    return driver.output<std::string, Text>("out");
  };
  CHECK(pipe_all().read_values() == std::vector<Text>{"1", "2", {}});
  CHECK(pipe_all().read_pairs() == std::vector<std::pair<std::string, Text>>{{"a", "1"}, {"b", "2"}, {"a", {}}});
  CHECK(pipe_all().read_table() == std::map<std::string, std::string>{{"b", "2"}});
}

TEST_CASE("Each partition has its own tasks and stores, and internal topics can be read", "[driver]") {
  Counting driver({.topics = {{"in", 4}}});
  driver.pipe_words({"a", "b", "c", "d", "e", "a", "e", "a"});
  CHECK(driver.out.read_table() == Counts{{"a", 3}, {"b", 1}, {"c", 1}, {"d", 1}, {"e", 2}});
  CHECK(driver.output<std::string, std::string>("test-counts-repartition").read_values().size() == 8);

  std::set<std::int32_t> used;
  for (const auto& record : driver.output<std::string, std::int64_t>("test-counts-changelog").read_records()) {
    used.insert(*record.partition);
    for (std::int32_t partition = 0; partition < 4; ++partition) {
      const auto count = driver.store<std::string, std::int64_t>("counts", partition).get(record.key);
      CHECK(count.has_value() == (partition == record.partition));
    }
  }
  CHECK(used.size() > 1);
}

TEST_CASE("Without a commit for each record, the cache holds updates back until one is asked for", "[driver]") {
  Counting eager;
  eager.pipe_words({"a", "a", "a"});
  CHECK(eager.out.read_values() == Numbers{1, 2, 3});

  Counting lazy({.config = at_least_once(), .commit_each_record = false});
  lazy.pipe_words({"a", "a", "a"});
  lazy.advance_wall_clock(1h);
  CHECK(lazy.out.empty());
  CHECK(lazy.store<std::string, std::int64_t>("counts").get("a") == 3);
  lazy.commit();
  CHECK(lazy.out.read_values() == Numbers{3});
}

TEST_CASE("A processor's request for a commit is met", "[driver]") {
  const auto ask = [](ws::ProcessorContext& context, const TextRecord& record) {
    if (record.value == "commit") context.request_commit();
  };
  ws::TestDriver driver(copying({.process = ask}), {.config = at_least_once(), .commit_each_record = false});
  for (const char* value : {"before", "commit", "after"}) driver.input<Text, Text>("in").pipe("k", value);
  driver.crash_and_restart();
  CHECK(driver.output<Text, std::string>("out").read_values() == Strings{"before", "commit", "after", "after"});
}

TEST_CASE("A restart restores from the changelogs and processes nothing twice", "[driver]") {
  Counting driver({.config = at_least_once(), .partitions = 2, .commit_each_record = GENERATE(false, true)});
  driver.pipe_words({"a", "b", "a"});
  driver.restart();
  CHECK(driver.out.read_table() == Counts{{"a", 2}, {"b", 1}});
  driver.restart();
  driver.pipe_words({"a"});
  driver.commit();
  CHECK(driver.out.read_values() == Numbers{3});
}

TEST_CASE("A restart makes new processors, keeps stream time and empties a store without a changelog", "[driver]") {
  Strings events;
  auto topology =
      copying({.init = [&](auto& context, auto&) { events.push_back(std::to_string(context.stream_time())); },
               .close = [&] { events.emplace_back("close"); }},
              {"in"}, {"logged", "unlogged"});
  topology.add_store<std::string, bool>({.name = "logged"});
  topology.add_store<std::string, bool>({.name = "unlogged", .logging = false});
  {
    ws::TestDriver driver(topology);
    driver.input<Text, Text>("in").pipe("k", "v", 42);
    for (const char* name : {"logged", "unlogged"}) driver.store<std::string, bool>(name).put("k", true);
    driver.restart();
    CHECK(driver.store<std::string, bool>("logged").get("k") == true);
    CHECK_FALSE(driver.store<std::string, bool>("unlogged").get("k"));
  }
  CHECK(events == Strings{"-1", "close", "42", "close"});
}

TEST_CASE("A crash repeats the work since the last commit, which shows only without exactly-once", "[driver]") {
  const bool exactly_once = GENERATE(false, true);
  ws::TestDriverOptions options{.commit_each_record = false};
  options.config.statestore_cache_max_bytes = 0;
  if (!exactly_once) options.config.processing_guarantee = ws::ProcessingGuarantee::at_least_once;
  Counting driver(options);
  driver.pipe_words({"a"});
  driver.commit();
  driver.pipe_words({"a"});
  CHECK(driver.out.read_values() == (exactly_once ? Numbers{1} : Numbers{1, 2}));
  driver.crash_and_restart();
  driver.commit();
  CHECK(driver.out.read_values() == (exactly_once ? Numbers{2} : Numbers{3, 4}));
}

TEST_CASE("The wall clock moves only by hand, and fires each task's punctuators", "[driver]") {
  const auto tick = [](ws::ProcessorContext& context, const auto& forward) {
    context.schedule(10ms, ws::PunctuationType::wall_clock_time, [&context, forward](Timestamp now) {
      forward({std::nullopt, to_string(context.task_id()) + "@" + std::to_string(now), now});
    });
  };
  ws::TestDriver driver(copying({.init = tick}), {.partitions = 2, .wall_clock_time = 100});
  auto out = driver.output<Text, std::string>("out");
  driver.advance_wall_clock(9ms);
  CHECK(out.empty());
  driver.advance_wall_clock(26ms);
  CHECK(driver.wall_clock_time() == 135);
  CHECK(out.read_values() == Strings{"0_0@135", "0_1@135"});
}

TEST_CASE("With max.task.idle.ms, records wait for the other input or for the clock", "[driver]") {
  ws::TestDriver driver(copying({}, {"a", "b"}), {.config = {.max_task_idle = 50ms}});
  auto out = driver.output<Text, std::string>("out");
  driver.input<Text, Text>("a").pipe("k", "second", 2);
  CHECK(out.empty());
  driver.input<Text, Text>("b").pipe("k", "first", 1);
  CHECK(out.read_values() == Strings{"first"});
  driver.advance_wall_clock(50ms);
  CHECK(out.read_values() == Strings{"second"});
}

TEST_CASE("Window and session stores can be read, and survive a restart", "[driver]") {
  const auto note = [](ws::ProcessorContext& context, const TextRecord& record) {
    context.window_store<std::string, std::string>("windows").put(*record.key, 10, *record.value);
    context.session_store<std::string, std::string>("sessions").put(*record.key, {3, 12}, *record.value);
  };
  auto topology = copying({.process = note}, {"in"}, {"windows", "sessions"});
  topology.add_window_store<std::string, std::string>({.name = "windows", .retention = 1h}, {.size = 10ms});
  topology.add_session_store<std::string, std::string>({.name = "sessions", .retention = 1h});
  ws::TestDriver driver(topology);
  driver.input<Text, Text>("in").pipe("k", "v", 12);
  driver.restart();
  CHECK(driver.window_store<std::string, std::string>("windows").get("k", 10) == "v");
  CHECK(driver.session_store<std::string, std::string>("sessions").get("k", {3, 12}) == "v");
}

TEST_CASE("A pattern reads those of the named topics that it matches", "[driver]") {
  ws::Builder builder;
  builder.stream<Text, Text>(ws::TopicPattern{"in-.*"}).to("out");
  CHECK_THROWS_WITH(ws::TestDriver(builder.build()), mentions("matches the pattern 'in-.*'"));
  ws::TestDriver driver(builder.build(), {.topics = {{"in-a", 1}, {"in-b", 2}, {"main-c", 1}}});
  driver.input<Text, Text>("in-a").pipe("k", "a");
  driver.input<Text, Text>("in-b").pipe({.value = "b", .partition = 1});
  CHECK_THROWS_WITH((driver.input<Text, Text>("main-c").pipe("k", "c")), mentions("it reads in-a, in-b"));
  CHECK(driver.output<Text, std::string>("out").read_values() == Strings{"a", "b"});
}

TEST_CASE("After a failure the driver processes nothing until it is restarted", "[driver]") {
  bool broken = true;
  const auto fail = [&](ws::ProcessorContext&, const TextRecord& record) {
    if (broken && record.value == "bad") throw std::runtime_error("no good");
  };
  ws::TestDriver driver(copying({.process = fail}));
  auto in = driver.input<Text, Text>("in");
  auto out = driver.output<Text, std::string>("out");
  in.pipe("k", "good");
  CHECK_THROWS_WITH(in.pipe("k", "bad"), mentions("no good") && mentions("in-0, offset 1"));
  CHECK_THROWS_WITH(in.pipe("k", "lost"), mentions("not restarted") && mentions("no good"));
  CHECK_THROWS_WITH(driver.restart(), mentions("not restarted"));
  CHECK(out.read_values() == Strings{"good"});
  CHECK_THROWS_WITH(driver.crash_and_restart(), mentions("no good"));
  broken = false;
  driver.crash_and_restart();
  CHECK(out.read_values() == Strings{"bad"});
}

TEST_CASE("Misuse of the driver is named, and leaves it working", "[driver]") {
  CHECK_THROWS_WITH(ws::TestDriver(ws::Topology()), mentions("no source"));
  CHECK_THROWS_WITH(Counting({.partitions = 0}), mentions("0 partitions"));
  CHECK_THROWS_WITH(Counting({.topics = {{"in", -1}}}), mentions("'in' cannot have -1"));
  CHECK_THROWS_WITH(Counting({.wall_clock_time = -1}), mentions("wall clock"));
  CHECK_THROWS_WITH(Counting({.config = {.max_task_idle = -2ms}}), mentions("max.task.idle.ms"));

  Counting driver;
  CHECK_THROWS_WITH((driver.input<Text, Text>("nope").pipe("k", "v")), mentions("does not read the topic 'nope'"));
  CHECK_THROWS_WITH((driver.input<Text, Text>("in").pipe({.partition = 1})), mentions("no partition 1"));
  CHECK_THROWS_WITH(driver.out.read(), mentions("no unread record"));
  CHECK_THROWS_WITH((driver.output<Text, Text>("nope").empty()), mentions("does not write the topic 'nope'"));
  CHECK_THROWS_WITH(driver.advance_wall_clock(-1ms), mentions("-1 ms"));
  CHECK_THROWS_WITH((driver.store<std::string, bool>("nope")), mentions("no store 'nope'") && mentions("counts"));
  CHECK_THROWS_WITH((driver.store<std::string, bool>("counts", 1)), mentions("no partition 1"));
  CHECK_THROWS_WITH((driver.store<std::string, bool>("counts")), mentions("other key or value types"));

  driver.pipe_words({"a", "a"});
  CHECK_THROWS_WITH((driver.output<std::string, bool>("out").read()), mentions("value") && mentions("out-0, offset 0"));
  CHECK(driver.out.read_values() == Numbers{2});
}

}  // namespace
}  // namespace weir::test
