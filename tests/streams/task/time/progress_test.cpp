#include <map>

#include "streams/src/task/time/changelog_expiry.hpp"
#include "streams/src/task/time/progress_probe.hpp"
#include "tests/streams/task/time/timing.hpp"

namespace weir::test::timing {
namespace {

/// Two tasks that read "in" and write the one partition of a repartition topic.
struct ProbeRig final : ws::OffsetSource {
  static ws::Plan plan() {
    ws::Builder builder;
    by_value(words(builder)).windowed_by(ten_ms).count();
    return ws::make_plan(builder.build(), "app").value();
  }

  Result<Offsets> committed() override { return commits; }
  Result<Positions> beginnings(const std::vector<TopicPartition>& /*partitions*/) override { return first_offsets; }
  Result<Positions> ends(const ws::SourceTopics& topics) override {
    if (topics.includes(topic)) return Positions{{{topic, 0}, written}};
    return Positions{{{"in", 0}, input_ends[0]}, {{"in", 1}, input_ends[1]}};
  }

  void commit(std::int32_t task, std::int64_t offset, Timestamp time, std::optional<Timestamp> held = {}) {
    ws::OffsetMetadata metadata{time, {{ws::time_key(ws::TimeFact::clock, ws::sink_clock_name(topic)), time}}};
    if (held) metadata.processors[ws::time_key(ws::TimeFact::held, ws::sink_clock_name(topic))] = *held;
    commits[{"in", task}] = {.offset = offset, .metadata = encode(metadata)};
    ++written;
  }

  /// Looks a quarter of a second later.
  Timestamp passed() {
    now += 250ms;
    return probe.look(*this, ++looks, now, 1'000'000).progress->topics.at(topic).passed;
  }

  const std::string topic = "app-by-repartition";
  ws::ProgressProbe probe{plan(), 1s};
  std::map<int, std::int64_t> input_ends;
  Positions first_offsets;
  Offsets commits;
  std::int64_t written = 0;
  std::int64_t looks = 0;
  client::Time now{};
};

TEST_CASE("A topic's time is that of its slowest writer, until that has been quiet for a while") {
  ProbeRig rig;
  rig.input_ends = {{0, 5}, {1, 5}};
  rig.commit(0, 5, 900);
  CHECK(rig.passed() == no_timestamp);
  rig.commit(1, 5, 100);
  for (int i = 0; i < 4; ++i) CHECK(rig.passed() == 100);
  CHECK(rig.passed() == 900);
}

TEST_CASE("A writer that was caught up holds time again once it has a backlog") {
  ProbeRig rig;
  CHECK(rig.passed() == no_timestamp);
  rig.input_ends = {{0, 5}, {1, 5}};
  rig.commit(0, 5, 900);
  for (int i = 0; i < 20; ++i) CHECK(rig.passed() == no_timestamp);
  SECTION("unless that is gone") {
    rig.first_offsets[{"in", 1}] = 5;
    CHECK(rig.passed() == 900);
  }
}

TEST_CASE("A busy writer that passes nothing on does not stall time") {
  ProbeRig rig;
  rig.commit(0, 0, 900);
  Timestamp passed = no_timestamp;
  for (int i = 1; i < 4; ++i) {
    rig.input_ends[1] = i;
    rig.commit(1, i - 1, no_timestamp);
    passed = rig.passed();
  }
  CHECK(passed == 900);
}

TEST_CASE("A quiet writer holds time as far back as its buffer does") {
  ProbeRig rig;
  rig.commit(0, 0, 900);
  rig.commit(1, 0, 100, 300);
  for (int i = 0; i < 8; ++i) rig.passed();
  CHECK(rig.passed() == 300);

  const auto complaint = [&] { return rig.probe.look(rig, ++rig.looks, rig.now, 1'000'000).error; };
  CHECK_FALSE(complaint());
  rig.now += 1min;
  CHECK_THAT(complaint().value().cause(), mentions("task 0_1") && mentions("idle_timeout"));
  rig.commit(1, 0, 100);
  CHECK_FALSE(complaint());
}

TEST_CASE("A changelog is deleted only as far as its rows have expired by stream time, also across restarts") {
  const detail::StoreLayout layout{detail::StoreKind::window, 10'000};
  ws::ChangelogExpiry first("store", layout, 6'000, {});
  CHECK_FALSE(first.on_commit({1'000, 1'000}, 10));
  CHECK_FALSE(first.on_commit({5'000, 5'000}, 20));
  // A clock holds the store back.
  CHECK_FALSE(first.on_commit({900'000, 16'999}, 30));
  CHECK(first.on_commit({900'000, 17'000}, 30) == 10);

  ws::OffsetMetadata metadata;
  first.save(metadata.processors);
  ws::CommittedTimes committed;
  committed.add(metadata);
  CHECK(ws::ChangelogExpiry("store", layout, 6'000, committed).on_commit({900'000, 900'000}, 40) == 20);
  CHECK_FALSE(ws::ChangelogExpiry("made again", layout, 6'000, committed).on_commit({900'000, 900'000}, 40));
}

}  // namespace
}  // namespace weir::test::timing
