#include <map>

#include "streams/src/base/committed_times.hpp"
#include "tests/streams/support/fake_kafka.hpp"
#include "tests/streams/task/time/timing.hpp"

namespace weir::test::timing {
namespace {

using CountTable = std::map<std::string, std::string>;

CountTable counts_of(ws::TestDriver& driver) { return driver.output<std::string, std::string>("out").read_table(); }

void pipe_to(ws::TestDriver& driver, std::int32_t partition, const std::string& value, Timestamp time) {
  driver.input<std::string, std::string>("in").pipe({"key", value, time, {}, partition});
}

TEST_CASE("After a repartition, a window waits for the slowest partition, but not for a quiet one") {
  ws::Builder builder;
  write_counts(by_value(words(builder)).windowed_by(ten_ms).emit_on_window_close().count());
  ws::TestDriver driver(builder.build(), {.partitions = 3});
  driver.pause("in", 1);
  pipe_to(driver, 1, "x", 2);
  pipe_to(driver, 0, "x", 1);
  pipe_to(driver, 0, "y", 100'000);
  driver.restart();
  CHECK(read(driver).empty());
  driver.resume("in");
  CHECK(read(driver) == Lines{"x/0=2@2"});
  CHECK(driver.dropped_records() == 0);
}

TEST_CASE("A window that has closed stays closed after a restart") {
  const auto form = GENERATE(as<std::string>{}, "updates", "suppressed", "repartitioned");
  CAPTURE(form);
  ws::Builder builder;
  const auto grouped = form == "repartitioned" ? by_value(words(builder)) : words(builder).group_by_key();
  const WindowCounts counts = grouped.windowed_by(ten_ms).count();
  write_counts(form == "suppressed" ? counts.suppress(ws::UntilWindowCloses{}) : counts);
  Logged logged;
  ws::TestDriver driver(builder.build(), logged.options);
  for (int i = 0; i < 100; ++i) pipe(driver, "in", "a", "a", 5);
  pipe(driver, "in", "b", "b", 10);
  CHECK(counts_of(driver).at("a/0") == "100");
  driver.restart();
  pipe(driver, "in", "a", "a", 5);
  pipe(driver, "in", "b", "b", 11);
  CHECK_FALSE(counts_of(driver).contains("a/0"));
  CHECK(driver.dropped_records() == 1);
}

TEST_CASE("The streams of a windowed cogroup share one clock") {
  ws::Builder builder;
  const auto count = [](const std::string& /*key*/, const std::string& /*value*/, std::int64_t& sum) { ++sum; };
  const auto first = words(builder).group_by_key();
  const auto both = first.cogroup<std::int64_t>(count).cogroup(words(builder, "more").group_by_key(), count);
  write_counts(both.windowed_by(ten_ms).aggregate(0).suppress(ws::UntilWindowCloses{}));
  Logged logged;
  ws::TestDriver driver(builder.build(), logged.options);
  pipe(driver, "in", "a", "", 1);
  pipe(driver, "in", "b", "", 10);
  pipe(driver, "more", "a", "", 2);
  pipe(driver, "more", "b", "", 11);
  CHECK(read(driver) == Lines{"a/0=1@1"});
}

TEST_CASE("A timestamp from the future goes to the deserialization handler, and moves no clock") {
  constexpr Timestamp now = 1'700'000'000'000;
  const Timestamp future = GENERATE(now * 1'000, Timestamp{4'070'908'800'000}, now + 3'600'001);
  ws::Builder builder;
  const auto extract = [](const std::string& /*key*/, const std::string& value, const RecordView& /*record*/,
                          Timestamp /*latest*/) -> Timestamp { return std::stoll(value); };
  const auto grouped = builder.stream<std::string, std::string>("in", {.timestamp_extractor = extract}).group_by_key();
  write_counts(grouped.windowed_by(ten_ms).count());
  grouped.count({.name = "totals"}).expire_after(1min);
  Logged logged({.wall_clock_time = now});
  const auto send = [](ws::TestDriver& driver, Timestamp time) { pipe(driver, "in", "a", std::to_string(time), now); };

  ws::TestDriver failing(builder.build(), logged.options);
  CHECK_THAT(failure_in([&] { send(failing, future); }), mentions("max.timestamp.ahead.ms"));

  logged.options.config.deserialization_exception_handler = ws::Handling::skip;
  ws::TestDriver driver(builder.build(), logged.options);
  for (const Timestamp time : {now, future, now + 1}) send(driver, time);
  driver.restart();
  send(driver, now + 2);
  CHECK(counts_of(driver) == CountTable{{"a/" + std::to_string(now), "3"}});
  CHECK(driver.store<std::string, std::int64_t>("totals").get("a") == 3);
  send(driver, now + 3'600'000);
  CHECK(counts_of(driver).size() == 1);
}

TEST_CASE("A processor may move timestamps, but not into the future") {
  constexpr Timestamp day = 86'400'000;
  const auto restamp = [](Scripted<>& self, const ws::Record<std::string, std::string>& record) {
    self.forward({record.key, record.value, std::stoll(record.value)});
  };
  ws::Builder builder;
  const Words restamped = words(builder).repartition().process_values(Scripted<>::supplier({.process = restamp}));
  write_counts(restamped.group_by_key().windowed_by(ten_ms).emit_on_window_close().count());
  ws::TestDriver driver(builder.build(), {.partitions = 2, .wall_clock_time = 10 * day});
  for (const Timestamp time : {day, day + 1, day + 10}) pipe(driver, "in", "a", std::to_string(time), 0);
  CHECK(counts_of(driver) == CountTable{{"a/86400000", "2"}});
  CHECK_THAT(failure_in([&] { pipe(driver, "in", "a", std::to_string(11 * day), 0); }), mentions("is in the future"));
}

TEST_CASE("A processor's stream time and window stores wait for the slowest partition too") {
  std::vector<Timestamp> punctuations;
  const auto init = [&](Scripted<>& self) {
    if (self.context().task_id().partition != 0) return;
    self.context().schedule(10ms, ws::PunctuationType::stream_time,
                            [&](Timestamp now) { punctuations.push_back(now); });
  };
  const auto keep = [](Scripted<>& self, const ws::Record<std::string, std::string>& record) {
    self.context().window_store<std::string, std::string>("kept").put(record.key, record.timestamp, record.value);
  };
  ws::Builder builder;
  builder.add_window_store<std::string, std::string>({.name = "kept", .retention = 1min}, {.size = 1ms});
  words(builder).repartition({.partitions = 1}).process(Scripted<>::supplier({init, keep}), {"kept"});
  ws::TestDriver driver(builder.build(), {.partitions = 2});
  driver.pause("in", 1);
  for (const Timestamp time : {20, 30}) pipe_to(driver, 1, "slow", time);
  for (const Timestamp time : {10, 900'000}) pipe_to(driver, 0, "fast", time);
  CHECK(punctuations.empty());
  driver.step("in", 1);
  CHECK(punctuations == std::vector<Timestamp>{20});
  CHECK(driver.window_store<std::string, std::string>("kept").get("key", 10) == "fast");
  driver.resume("in");
  CHECK(punctuations.back() == 900'000);
  CHECK_FALSE(driver.window_store<std::string, std::string>("kept").get("key", 10));
}

TEST_CASE("An idle timeout does not pass what a buffer upstream still holds") {
  ws::Builder builder;
  const auto held =
      builder.table<std::string, std::string>("in").suppress(ws::UntilTimeLimit{.limit = 5ms}).to_stream();
  write_counts(held.group_by([](const std::string& /*key*/, const Text& /*value*/) { return std::string("all"); })
                   .windowed_by(ten_ms)
                   .emit_on_window_close({.idle_timeout = 1s})
                   .count());
  ws::TestDriver driver(builder.build());
  pipe(driver, "in", "a", "", 1);
  pipe(driver, "in", "b", "", 7);
  for (int i = 0; i < 3; ++i) driver.advance_wall_clock(1h);
  CHECK(read(driver).empty());
  pipe(driver, "in", "c", "", 12);
  for (int i = 0; i < 3; ++i) driver.advance_wall_clock(1h);
  CHECK(read(driver) == Lines{"all/0=2@7"});
}

TEST_CASE("A record that is left out is counted, and logged at most once a minute") {
  ws::Builder builder;
  write_counts(builder.stream<Text, Text>("in").group_by_key().windowed_by(ten_ms).count("counter"));
  Logged logged;
  ws::TestDriver driver(builder.build(), logged.options);
  pipe(driver, "in", "a", "", 10);
  for (int i = 0; i < 3; ++i) pipe(driver, "in", "a", "", 9);
  driver.advance_wall_clock(1min);
  pipe(driver, "in", std::nullopt, "", 10);
  CHECK(driver.dropped_records() == 4);
  CHECK(driver.late_records() == 3);
  CHECK(logged.warnings ==
        Lines{"'counter' in task 0_0 drops a late record, which came after its grace period (partition in-0, offset 1)",
              "'counter' in task 0_0 drops a record with a null key (partition in-0, offset 4), and has left out 2 "
              "more since its last warning"});
}

TEST_CASE("A null key is counted where a repartition leaves it out") {
  ws::Builder builder;
  words(builder).group_by([](const std::string& /*key*/, const std::string& /*value*/) { return Text(); }).count();
  Logged logged;
  ws::TestDriver driver(builder.build(), logged.options);
  pipe(driver, "in", "a", "");
  CHECK(driver.dropped_records() == 1);
  CHECK(logged.warnings.size() == 1);
}

TEST_CASE("After a release that commits no clock, a window starts from its input's time") {
  ws::Builder builder;
  write_counts(words(builder).group_by_key().windowed_by(ws::TimeWindows{.size = 10ms, .grace = 5ms}).count());
  const TopicPartition in{"in", 0};
  ThreadRig first(builder.build());
  first.assign({{0, 0}});
  for (const Timestamp time : {1, 2, 15}) first.kafka.append(in, "a", "", time);
  first.commit();
  first.commit();

  ThreadRig next(builder.build());
  next.kafka.logs = first.kafka.logs;
  next.kafka.committed[in] = {.offset = 3, .metadata = ws::encode({.partition_time = 15})};
  next.assign({{0, 0}});
  for (const Timestamp time : {3, 12}) next.kafka.append(in, "a", "", time);
  next.commit();
  next.commit();
  CHECK(next.read("out") == Lines{"a/0=1", "a/0=2", "a/10=1", "a/10=2"});
}

TEST_CASE("The keys of committed times have their stored form") {
  CHECK(ws::time_key(ws::TimeFact::stamp) == "\037aISPK@0");
  CHECK(ws::time_key(ws::TimeFact::clock, ws::sink_clock_name("app-by-repartition")) == "\037c_0oNV1");
}

}  // namespace
}  // namespace weir::test::timing
