#include <atomic>
#include <thread>

#include <weir/streams/testing.hpp>

#include "client/src/host/host.hpp"
#include "streams/src/instance/global_thread.hpp"
#include "streams/src/instance/instance.hpp"
#include "streams/src/task/global/global_views.hpp"
#include "tests/streams/support/fake_kafka.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::global_test {
namespace {

namespace ws = weir::streams;
using namespace std::chrono_literals;
using Text = std::string;
using Strings = std::vector<Text>;
using Input = ws::Record<Text, Text>;
using Store = ws::KeyValueStore<Text, Text>;
using Stage = ws::RestoreProgress::Stage;

const TopicPartition names{"names", 0};

/// Answers each record with what the global store "names" has for its key. "*" lists the store, and "!" writes to it.
void look_up(Scripted<>& self, const Input& record) {
  Store& store = self.context().store<Text, Text>("names");
  if (record.key == "!") store.put(record.value, "overwritten");
  Text answer = record.key == "*" ? "" : store.get(record.key).value_or("none");
  if (record.key == "*") {
    for (const auto& entry : store.all()) answer += entry.value;
  }
  self.forward(record.with_value(answer));
}

/// The store's processor appends each value to what the key has.
ws::Topology appending_topology(std::function<void(Scripted<>&)> init = {}) {
  const auto append = [](Scripted<>& self, const Input& record) {
    if (record.value == "throw") throw std::runtime_error("out of cheese");
    Store& store = self.context().store<Text, Text>("names");
    store.put(record.key, store.get(record.key).value_or("") + record.value);
  };
  ws::Topology topology = scripted_topology({.process = look_up});
  topology.add_global_store<Text, Text>({.name = "names"}, "global-source", "names", "global-writer",
                                        Scripted<>::supplier({.init = std::move(init), .process = append}));
  return topology;
}

ws::Topology only_a_table() {
  ws::Builder builder;
  builder.global_table<Text, std::int16_t>("names", {}, {.name = "numbers"});
  return builder.build();
}

struct Driven : ws::TestDriver {
  explicit Driven(ws::Config config = {})
      : TestDriver(appending_topology(), {.config = quiet(std::move(config)), .partitions = 3}) {}

  static ws::Config quiet(ws::Config config) {
    config.client.log_level = LogLevel::off;
    return config;
  }

  void tell(const Text& key, const std::optional<Text>& value) {
    input<Text, std::optional<Text>>("names").pipe(key, value);
  }
  Text ask(const Text& key, const Text& value = "") {
    input<Text, Text>("in").pipe(key, value);
    return output<Text, Text>("out").read().value;
  }
};

TEST_CASE("Every task reads all partitions of a global store, and never an outdated value") {
  Driven driver({.statestore_cache_max_bytes = GENERATE(0, 1 << 20)});
  const Strings keys{"a", "b", "c", "d", "e"};
  for (const Text& key : keys) {
    CHECK(driver.ask(key) == "none");
    driver.tell(key, key);
    CHECK(driver.ask(key) == key);
    driver.tell(key, "+");
    CHECK(driver.ask(key) == key + "+");
  }
  CHECK(driver.ask("*") == "a+b+c+d+e+");
  driver.crash_and_restart();
  CHECK(driver.ask("*") == "a+b+c+d+e+");
  CHECK(driver.store<Text, Text>("names").get("e") == "e+");
}

TEST_CASE("A write to a global store is refused, and leaves no trace") {
  Driven driver;
  driver.tell("a", "1");
  Store& store = driver.store<Text, Text>("names");
  CHECK_THROWS_WITH(store.put("a", "2"), mentions("'names' is read-only"));
  CHECK_THROWS_WITH(store.erase("a"), mentions("'names' is read-only"));
  CHECK(driver.ask("a") == "1");
  CHECK_THROWS_WITH(driver.ask("!", "a"), mentions("'names' is read-only"));
}

TEST_CASE("The error handlers apply to a global store's records") {
  const auto bad = GENERATE(std::optional<Text>(), std::optional<Text>("throw"));
  CHECK_THROWS_WITH(Driven().tell("a", bad), mentions("partition names-") && mentions("offset 0"));

  Driven driver({.deserialization_exception_handler = ws::Handling::dead_letter,
                 .processing_exception_handler = ws::Handling::dead_letter,
                 .errors_dead_letter_queue_topic_name = "dead"});
  driver.tell("a", bad);
  driver.tell("a", "1");
  CHECK(driver.ask("a") == "1");
  CHECK(driver.output<Text, std::optional<Text>>("dead").read_values() == std::vector{bad});
}

TEST_CASE("A global table takes values and tombstones, and leaves out null keys and what it cannot read") {
  ws::TestDriver driver(only_a_table(),
                        {.config = Driven::quiet({.deserialization_exception_handler = ws::Handling::skip})});
  auto raw = driver.input<std::optional<Text>, std::optional<Text>>("names");
  raw.pipe("a", "\1\2", 42);
  raw.pipe("a", "too long");
  raw.pipe(std::nullopt, "\1\2");
  raw.pipe("b", "\1\2");
  raw.pipe("b", std::nullopt);
  Strings found;
  for (const auto& [key, value, timestamp] : driver.store<Text, std::int16_t>("numbers").all()) {
    found.push_back(key + "=" + std::to_string(value) + "@" + std::to_string(timestamp));
  }
  CHECK(found == Strings{"a=258@42"});
}

/// Runs of a global thread, one after the other, over the same local state.
struct GlobalRig {
  void start() {
    thread.reset();
    progress.clear();
    kafka.restored_records = 0;
    services.globals = &stores.emplace(plan);
    thread.emplace(services, [this](const ws::RestoreProgress& each) { progress.push_back(each); });
    REQUIRE(thread->load());
  }

  std::optional<Text> get(const Text& key) {
    detail::CacheBudget budget(0);
    const ws::GlobalViews views(&*stores, budget, [](const Error&) {});
    return dynamic_cast<Store&>(*views.find("names")).get(key);
  }

  FakeKafka kafka;
  ws::Config config = ThreadRig::default_config();
  ws::Plan plan = ws::make_plan(appending_topology(), "app").value();
  ws::StateRegistry registry;
  ws::Restorer restorer{kafka.open_restore_consumer("").value(), config.task_timeout, {}};
  ws::InstanceServices services{config, plan, kafka, registry, restorer, {}, {}, {}};
  std::vector<ws::RestoreProgress> progress;
  std::optional<ws::GlobalStores> stores;
  std::optional<ws::GlobalThread> thread;
};

TEST_CASE("Loading a global store reports its progress, and ends on a marker") {
  GlobalRig rig;
  for (const char* value : {"1", "2", "3"}) rig.kafka.append(names, "a", value);
  rig.kafka.append_marker(names);
  rig.kafka.max_poll_records = 2;
  rig.start();
  CHECK(rig.get("a") == "123");
  std::vector<std::pair<Stage, std::int64_t>> heard;
  heard.reserve(rig.progress.size());
  for (const auto& each : rig.progress) heard.emplace_back(each.stage, each.offset);
  CHECK(heard == decltype(heard){{Stage::started, 0}, {Stage::batch, 2}, {Stage::batch, 4}, {Stage::finished, 4}});
  CHECK(rig.progress.back().store == "names");
  CHECK(rig.progress.back().records == 3);
}

TEST_CASE("A global store resumes from its offsets, unless its topic no longer has them") {
  GlobalRig rig;
  rig.kafka.append(names, "a", "1");
  rig.start();
  for (const char* value : {"2", "3"}) rig.kafka.append(names, "a", value);
  auto& log = rig.kafka.logs[names];
  std::optional<Text> expected = "123";
  std::int64_t records = 2;

  SECTION("it has") {}
  SECTION("its start is deleted") {
    log.beginning = 2;
    expected = "3";
    records = 1;
  }
  SECTION("it is shorter") {
    log = {};
    expected.reset();
    records = 0;
  }
  SECTION("it was truncated while the store was in use") {
    rig.kafka.restore_errors.push_back(Error(ErrorCode::log_truncated, "gone").with_partition(names));
    CHECK_THROWS_WITH(rig.thread->run_once(), mentions("store names has lost its place"));
    CHECK(rig.get("a") == "1");
    records = 3;
  }
  rig.start();
  CHECK(rig.get("a") == expected);
  CHECK(rig.kafka.restored_records == records);
}

TEST_CASE("What a global processor's punctuators write is seen at once, and their failure ends the thread") {
  const auto type = GENERATE(ws::PunctuationType::wall_clock_time, ws::PunctuationType::stream_time);
  bool fails = false;
  GlobalRig rig;
  const auto schedule = [&](Scripted<>& self) {
    self.context().schedule(1s, type, [&](Timestamp now) {
      self.context().store<Text, Text>("names").put("tick", std::to_string(now));
      if (fails) throw std::runtime_error("out of cheese");
    });
  };
  rig.plan = ws::make_plan(appending_topology(schedule), "app").value();
  const auto pass_a_second = [&] {
    rig.kafka.elapsed += 1s;
    const Timestamp now = rig.kafka.now().wall;
    if (type == ws::PunctuationType::stream_time) rig.kafka.append(names, "a", "1", now);
    rig.thread->run_once();
    return std::to_string(now);
  };
  rig.start();
  rig.thread->run_once();
  CHECK(rig.get("tick") == std::nullopt);
  const Text tick = pass_a_second();
  CHECK(rig.get("tick") == tick);

  fails = true;
  CHECK_THROWS_WITH(pass_a_second(), mentions("out of cheese"));
  CHECK(rig.get("tick") == tick);
}

struct GlobalInstance {
  explicit GlobalInstance(const ws::Topology& topology) {
    ws::Instance::Parts parts{ThreadRig::default_config(), ws::make_plan(topology, "app").value()};
    parts.listeners.uncaught_error = [this](const Error&) {
      ++errors_heard;
      return ws::ErrorResponse::replace_thread;
    };
    parts.listeners.restore_progress = [this](const auto&) { ++progress_heard; };
    auto fake = std::make_unique<FakeKafka>();
    kafka = fake.get();
    if (!parts.plan.source_topics().empty()) kafka->assign(parts.plan, {{0, 0}});
    parts.restore_consumer = kafka->open_restore_consumer("").value();
    parts.environment = std::move(fake);
    instance.emplace(std::move(parts));
  }

  static void await(const std::function<bool()>& condition) {
    const auto deadline = client::host().now() + 60s;
    while (!condition() && client::host().now() < deadline) std::this_thread::sleep_for(1ms);
    REQUIRE(condition());
  }
  void await(ws::State state) {
    await([&] { return instance->state() == state; });
  }

  std::atomic<int> errors_heard = 0;
  std::atomic<int> progress_heard = 0;
  FakeKafka* kafka;
  std::optional<ws::Instance> instance;
};

TEST_CASE("An instance joins no group before its global stores are loaded, and fails with their thread") {
  GlobalInstance rig(appending_topology());
  rig.kafka->append(names, "a", "1");
  rig.kafka->withheld = {names};
  rig.instance->start().value();
  GlobalInstance::await([&] { return rig.progress_heard > 0; });
  std::unique_lock lock(rig.kafka->mutex);
  CHECK(rig.kafka->members[1].polls == 0);
  CHECK(rig.instance->state() == ws::State::rebalancing);

  SECTION("it closes meanwhile") {
    lock.unlock();
    CHECK(rig.instance->remove_stream_thread({}));
    CHECK(rig.instance->state() == ws::State::rebalancing);
    CHECK(rig.instance->close({}));
    CHECK(rig.progress_heard == 2);
  }
  SECTION("it loads") {
    rig.kafka->withheld.clear();
    lock.unlock();
    rig.await(ws::State::running);
    rig.kafka->append(names, "a", "throw");
    rig.await(ws::State::error);
    CHECK_THAT(rig.instance->error()->message(), mentions("out of cheese"));
    CHECK(rig.errors_heard == 1);
  }
}

TEST_CASE("An instance with nothing but a global store runs without stream threads") {
  GlobalInstance rig(only_a_table());
  rig.instance->start().value();
  rig.await(ws::State::running);
  CHECK(rig.instance->stream_thread_count() == 0);
  CHECK_THAT(rig.instance->add_stream_thread().error().message(), mentions("only global stores"));
  CHECK(rig.instance->close({}));
}

}  // namespace
}  // namespace weir::test::global_test
