#include <map>
#include <stdexcept>

#include "tests/streams/support/fake_kafka.hpp"
#include "tests/support/allocation_counter.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::error_handler_test {
namespace {

namespace ws = streams;
using namespace std::chrono_literals;
using Strings = std::vector<std::string>;
using Input = ws::Record<std::string, std::string>;
using ws::Handling;

const TopicPartition in{"in", 0};
const Error too_large(ErrorCode::message_too_large, "too large");

ws::Config with(ws::ErrorHandler ws::Config::* member, ws::ErrorHandler handler) {
  ws::Config config = ThreadRig::default_config();
  config.*member = std::move(handler);
  config.errors_dead_letter_queue_topic_name = "dead";
  return config;
}

ws::Config under_each_guarantee(ws::Config config) {
  using enum ws::ProcessingGuarantee;
  config.processing_guarantee = GENERATE(at_least_once, exactly_once_v2);
  return config;
}

constexpr auto deserialization = &ws::Config::deserialization_exception_handler;
constexpr auto processing = &ws::Config::processing_exception_handler;
constexpr auto production = &ws::Config::production_exception_handler;

void forward(Scripted<>& self, const Input& record) { self.forward(record); }

void forward_unless_bad(Scripted<>& self, const Input& record) {
  if (record.value == "bad") throw std::runtime_error("out of cheese");
  self.forward(record);
}

void append_good_bad_good(ThreadRig& rig, const std::optional<std::string>& bad = "bad") {
  rig.kafka.append(in, "a", "good", 1);
  rig.kafka.append(in, "b", bad, 2);
  rig.kafka.append(in, "c", "good", 3);
}

std::map<std::string, std::string> dead_letter_headers(ThreadRig& rig) {
  std::map<std::string, std::string> headers;
  for (const Header& header : rig.kafka.logs[{"dead", 0}].records.at(0).headers) {
    headers[header.key] = header.value.value_or("null");
  }
  return headers;
}

/// Refuses the text "bad", with which it is written to "out".
struct PickySerde : ws::Serde<std::string> {
  static void serialize(const std::string& value, std::string& out) {
    if (value == "bad") throw std::runtime_error("out of cheese");
    out += value;
  }
};

ws::Topology picky_topology() {
  ws::Topology topology;
  const auto source = topology.add_source<std::string, std::string>("source", {"in"});
  topology.add_sink("sink", "out", {source}, {.value_serde = PickySerde()});
  return topology;
}

TEST_CASE("Each stage's handler can fail, skip or send a dead letter, and hears only of its own stage") {
  const auto stage = GENERATE(as<std::string>(), "source", "script", "sink");
  const Handling handling = GENERATE(Handling::fail, Handling::skip, Handling::dead_letter);
  CAPTURE(stage, handling);
  Strings heard;
  const auto handler = [&](const ws::Failure& failure) {
    heard.push_back(std::string(failure.node) + "@" + std::to_string(failure.offset));
    return handling;
  };
  const auto member = stage == "source" ? deserialization : stage == "script" ? processing : production;
  ThreadRig rig(stage == "sink" ? picky_topology() : scripted_topology({.process = forward_unless_bad}),
                with(member, handler));
  append_good_bad_good(rig, stage == "source" ? std::nullopt : std::optional("bad"));
  if (handling == Handling::fail) {
    CHECK_THROWS_WITH(rig.commit(), mentions("task 0_0 failed") && mentions("offset 1"));
    CHECK(rig.kafka.committed.empty());
  } else {
    rig.commit();
    CHECK(rig.read("out") == Strings{"a=good", "c=good"});
    CHECK(rig.kafka.offset_of(in) == 3);
  }
  CHECK(heard == Strings{stage + "@1"});
  const Strings letter{stage == "source" ? "b=null" : "b=bad"};
  CHECK(rig.read("dead") == (handling == Handling::dead_letter ? letter : Strings{}));
}

TEST_CASE("A dead letter has the input's time and Java's headers") {
  ThreadRig rig(scripted_topology({.process = forward_unless_bad}), with(processing, Handling::dead_letter));
  append_good_bad_good(rig);
  rig.commit();
  CHECK(rig.kafka.logs[{"dead", 0}].records.at(0).timestamp == 2);
  CHECK(dead_letter_headers(rig) ==
        std::map<std::string, std::string>{{"__streams.errors.exception", "CALLBACK_FAILED"},
                                           {"__streams.errors.message", "out of cheese"},
                                           {"__streams.errors.stacktrace", "at 'script' in task 0_0"},
                                           {"__streams.errors.topic", "in"},
                                           {"__streams.errors.partition", "0"},
                                           {"__streams.errors.offset", "1"}});
}

TEST_CASE("An unreadable record is committed even if nothing follows it") {
  ThreadRig rig(scripted_topology({}), with(deserialization, Handling::skip));
  rig.kafka.append(in, "k", std::nullopt);
  rig.commit();
  CHECK(rig.kafka.offset_of(in) == 1);
}

TEST_CASE("A failure is handled once, at the node that threw, and spares its siblings") {
  const auto swallow = [](Scripted<>& self, const Input& record) {
    try {
      self.forward(record);
    } catch (const std::exception&) {
      self.context().request_commit();
    }
  };
  ws::Topology topology;
  const auto source = topology.add_source<std::string, std::string>("source", {"in"});
  const auto parent = topology.add_processor("parent", Scripted<>::supplier({.process = swallow}), {source});
  topology.add_processor("child", Scripted<>::supplier({.process = forward_unless_bad}), {parent});
  topology.add_sink("sink", "out", {parent});
  Strings heard;
  const Handling handling = GENERATE(Handling::fail, Handling::skip);
  ThreadRig rig(topology, with(processing, [&](const ws::Failure& failure) {
                  heard.emplace_back(failure.node);
                  return handling;
                }));
  append_good_bad_good(rig);
  if (handling == Handling::fail) {
    CHECK_THROWS_WITH(rig.commit(), mentions("out of cheese"));
    CHECK(rig.kafka.committed.empty());
  } else {
    rig.commit();
    CHECK(rig.read("out") == Strings{"a=good", "b=bad", "c=good"});
  }
  CHECK(heard == Strings{"child"});
}

TEST_CASE("A punctuator's failure goes to the processing handler, with no input record") {
  const auto schedule = [](Scripted<>& self) {
    self.context().schedule(1s, ws::PunctuationType::wall_clock_time,
                            [](Timestamp) { throw std::runtime_error("out of cheese"); });
  };
  ThreadRig rig(scripted_topology({.init = schedule}), with(processing, Handling::dead_letter));
  rig.commit();
  rig.commit();
  CHECK(rig.read("dead") == Strings{"null=null", "null=null"});
  CHECK(dead_letter_headers(rig).at("__streams.errors.topic") == "null");
}

TEST_CASE("Half of an update that is skipped is never committed") {
  const auto append = [](Scripted<>& self, const Input& record) {
    auto& rows = rows_of(self.context().store<std::string, std::string>("store"));
    rows.update(record.key, [&](std::string& all, Timestamp& timestamp, bool present) {
      all = (present ? all : "") + record.value;
      timestamp = record.timestamp;
      if (record.value == "bad") throw std::runtime_error("out of cheese");
      return true;
    });
  };
  auto config = with(processing, Handling::skip);
  config.statestore_cache_max_bytes = GENERATE(0, 1 << 20);
  ThreadRig rig(scripted_topology({.process = append}), config);
  for (const char* value : {"a", "bad", "b"}) rig.kafka.append(in, "k", value);
  rig.commit();
  CHECK(rig.read("app-store-changelog").back() == "k=ab");
}

TEST_CASE("A failure on what a cache forwards is handled too, with no input record") {
  ws::Builder builder;
  auto counts = builder.stream<std::string, std::string>("in").group_by_key().count({.name = "counts"}).to_stream();
  counts.for_each([](const std::string& key, const auto&) {
    if (key == "b") throw std::runtime_error("out of cheese");
  });
  counts.to("out");
  auto config = with(processing, Handling::dead_letter);
  config.statestore_cache_max_bytes = 1 << 20;
  ThreadRig rig(builder.build(), config);
  append_good_bad_good(rig);
  rig.commit();
  CHECK(rig.read("out").size() == 3);
  CHECK(rig.read("dead") == Strings{"null=null"});
}

TEST_CASE("A row whose value the grouping function cannot take is in no group, if the handler skips that") {
  ws::Builder builder;
  builder.table<std::string, std::string>("in")
      .group_by([](const std::string& key, const std::string& colour) {
        if (colour == "bad") throw std::runtime_error("out of cheese");
        return std::pair(colour, key);
      })
      .count({.name = "counts"})
      .to_stream()
      .map_values([](std::optional<std::int64_t> count) { return std::to_string(count.value()); })
      .to("out");
  ThreadRig rig(builder.build(), with(processing, Handling::skip));
  for (const char* colour : {"red", "bad", "blue"}) rig.kafka.append(in, "row", colour);
  rig.commit();
  rig.commit();
  CHECK(rig.read("out") == Strings{"red=1", "red=0", "blue=1"});
}

TEST_CASE("The production handler decides about a record that the producer or the broker refuses") {
  ThreadRig rig(scripted_topology({.process = forward}), under_each_guarantee(with(production, Handling::dead_letter)));
  SECTION("the producer") { rig.kafka.send_errors = {too_large}; }
  SECTION("the broker") { rig.kafka.delivery_errors.emplace("out", too_large); }
  rig.kafka.append(in, "k", "v");
  rig.commit();
  CHECK(rig.read("dead") == Strings{"k=v"});
  CHECK(dead_letter_headers(rig).at("__streams.errors.exception") == "MESSAGE_TOO_LARGE");
  CHECK(rig.kafka.offset_of(in) == 1);
}

TEST_CASE("The copies of inputs that the production handler may need take bounded memory, until delivery") {
  constexpr std::int64_t input_size = 100'000;
  int outputs_each = 1;
  const auto forward_little = [&](Scripted<>& self, const Input& record) {
    for (int output = 0; output < outputs_each; ++output) self.forward({record.key, "v", 0});
  };
  auto config = with(production, Handling::skip);
  config.producer.buffer_memory = 20 * input_size;
  ThreadRig rig(scripted_topology({.process = forward_little}), config);
  const auto process = [&](int count) {
    for (int record = 0; record < count; ++record) rig.kafka.append(in, "k", std::string(input_size, 'x'));
    rig.run();
    rig.kafka.logs[in].records.clear();
  };
  process(2);
  rig.commit();
  const std::int64_t before = allocated_bytes();

  SECTION("an input's outputs share one") {
    outputs_each = 100;
    process(1);
    CHECK(rig.read("out").size() == 2);
    CHECK(allocated_bytes() - before < 2 * input_size);
  }
  SECTION("past buffer.memory the thread waits for deliveries") {
    process(100);
    CHECK(allocated_bytes() - before < 23 * input_size);
  }
  rig.commit();
  CHECK(rig.read("out").size() == 102);
  CHECK(allocated_bytes() - before < input_size);
}

TEST_CASE("Refusals whose inputs exceed buffer.memory are handled without waiting for a commit") {
  int asked = 0;
  auto config = with(production, [&](const ws::Failure&) {
    ++asked;
    return Handling::skip;
  });
  config.producer.buffer_memory = 10'000;
  ThreadRig rig(scripted_topology({.process = forward}), config);
  rig.kafka.delivery_errors.emplace("out", too_large);
  for (int record = 0; record < 100; ++record) rig.kafka.append(in, "k", std::string(1000, 'x'));
  rig.run();
  CHECK(rig.kafka.offset_of(in) == -1);
  CHECK(asked >= 90);
  rig.commit();
  CHECK(asked == 100);
}

TEST_CASE("Each refused output comes to the handler with its own input") {
  const auto forward_twice = [](Scripted<>& self, const Input& record) {
    self.forward(record);
    self.forward(record);
  };
  ThreadRig rig(scripted_topology({.process = forward_twice}, {"in", "other"}),
                under_each_guarantee(with(production, Handling::dead_letter)));
  rig.kafka.delivery_errors.emplace("out", too_large);
  rig.kafka.append(in, "a", "1", 1);
  rig.kafka.append({"other", 0}, "b", "2", 2);
  rig.kafka.append({"other", 0}, "c", "3", 3);
  rig.commit();
  CHECK(rig.read("dead") == Strings{"a=1", "a=1", "b=2", "b=2", "c=3", "c=3"});
}

TEST_CASE("No handler can skip a lost changelog record, a lost dead letter or a topic that cannot be written") {
  const auto process = [](Scripted<>& self, const Input& record) {
    self.context().store<std::string, std::string>("store").put(record.key, record.value);
    forward_unless_bad(self, record);
  };
  auto config = with(processing, Handling::dead_letter);
  config.production_exception_handler = Handling::skip;
  config.statestore_cache_max_bytes = 0;
  ThreadRig rig(scripted_topology({.process = process}), under_each_guarantee(config));
  SECTION("a changelog record, at once") { rig.kafka.send_errors = {too_large}; }
  SECTION("later") { rig.kafka.delivery_errors.emplace(GENERATE("app-store-changelog", "dead"), too_large); }
  SECTION("a topic") { rig.kafka.delivery_errors.emplace("out", Error(ErrorCode::topic_authorization_failed, "no")); }
  append_good_bad_good(rig);
  CHECK_THROWS_WITH(rig.commit(), mentions("cannot write a record"));
  CHECK(rig.kafka.committed.empty());
}

TEST_CASE("A handler that throws, or chooses a dead letter without a topic, fails the thread") {
  auto config = with(processing, [](const ws::Failure&) -> Handling { throw std::logic_error("no idea"); });
  std::string cause = "no idea";
  if (GENERATE(false, true)) {
    config.processing_exception_handler = [](const ws::Failure&) { return Handling::dead_letter; };
    config.errors_dead_letter_queue_topic_name.clear();
    cause = "errors.dead.letter.queue.topic.name";
  }
  ThreadRig rig(scripted_topology({.process = forward_unless_bad}), config);
  append_good_bad_good(rig);
  CHECK_THROWS_WITH(rig.commit(), mentions(cause) && mentions("out of cheese"));
}

}  // namespace
}  // namespace weir::test::error_handler_test
