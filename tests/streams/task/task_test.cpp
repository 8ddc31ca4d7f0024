#include <random>

#include "tests/streams/support/fake_kafka.hpp"
#include "tests/support/allocation_counter.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::task_test {
namespace {

namespace ws = streams;
using namespace std::chrono_literals;
using Strings = std::vector<std::string>;
using Times = std::vector<Timestamp>;
using StringRecord = ws::Record<std::string, std::string>;

const TopicPartition in{"in", 0};
const TopicPartition a{"a", 0};
const TopicPartition b{"b", 0};
const TopicPartition changelog{"app-counts-changelog", 0};

/// Notes each record as its topic and timestamp, such as "a5".
ws::Topology noting(Strings& seen, Strings topics = {"a", "b"}) {
  const auto note = [&seen](Scripted<>& self, const StringRecord& record) {
    seen.push_back(std::string(self.context().record_metadata()->topic) + std::to_string(record.timestamp));
  };
  return scripted_topology({.process = note}, std::move(topics));
}

void append_times(ThreadRig& rig, const TopicPartition& partition, const Times& times) {
  for (const Timestamp time : times) rig.kafka.append(partition, "k", "v", time);
}

std::string long_bytes(std::int64_t number) {
  std::string bytes;
  ws::Serde<std::int64_t>::serialize(number, bytes);
  return bytes;
}

void give_up_and_take_back(ThreadRig& rig, const std::function<void()>& meanwhile = [] {}) {
  rig.assign({});
  rig.run();
  meanwhile();
  rig.assign({{0, 0}});
  rig.run();
}

/// Counts the key once more, and returns the output.
std::string count_once(ThreadRig& rig, const std::string& key) {
  rig.kafka.append(in, key, "v");
  rig.commit();
  return rig.read("out").back();
}

TEST_CASE("A task takes the head with the lowest timestamp, and never reorders a partition") {
  Strings seen;
  ThreadRig rig(noting(seen));
  append_times(rig, a, {1, 9, 2});
  append_times(rig, b, {3, 10});
  rig.run();
  CHECK(seen == Strings{"a1", "b3", "a9", "a2", "b10"});
}

TEST_CASE("Among equal heads, the topics go by name") {
  Strings seen;
  ThreadRig rig(noting(seen, {"c", "b", "a"}));
  append_times(rig, {"c", 0}, {5, 5});
  append_times(rig, b, {5, 5});
  append_times(rig, a, {5, 5});
  rig.run();
  CHECK(seen == Strings{"a5", "a5", "b5", "b5", "c5", "c5"});
}

TEST_CASE("A record that cannot be read fails on becoming the head, and nothing is committed") {
  Strings seen;
  ThreadRig rig(noting(seen, {"a"}));
  append_times(rig, a, {1, 2, -1});
  CHECK_THROWS_WITH(rig.run(), mentions("no timestamp") && mentions("a-0, offset 2"));
  CHECK(seen == Strings{"a1"});
  rig.thread.close();
  CHECK(rig.kafka.committed.empty());
}

TEST_CASE("An extractor sees the partition time, may drop a record, and is not asked after a repartition") {
  Times partition_times;
  ws::Builder builder;
  const auto extract = [&](const std::string&, const std::string& value, const RecordView&, Timestamp time) {
    partition_times.push_back(time);
    return std::stoll(value);
  };
  builder.stream<std::string, std::string>("in", {.timestamp_extractor = extract})
      .group_by([](const auto&, const auto& value) { return value; })
      .count()
      .to_stream()
      .to("out");
  ThreadRig rig(builder.build());
  for (const char* time : {"7", "-5", "3", "9", "-1"}) rig.kafka.append(in, "k", time, -1);
  rig.commit();
  rig.commit();
  CHECK(partition_times == Times{-1, 7, 7, 7, 9});
  Times written;
  for (const auto& record : rig.kafka.logs[{"out", 0}].records) written.push_back(record.timestamp);
  CHECK(written == Times{7, 3, 9});
  CHECK(rig.kafka.offset_of(in) == 5);
}

TEST_CASE("Stream time follows processed records, never falls, and survives a restart") {
  Times times;
  const auto note = [&](Scripted<>& self, auto&&...) { times.push_back(self.context().stream_time()); };
  ThreadRig rig(scripted_topology({.init = note, .process = note}, {"a", "b"}));
  append_times(rig, a, {5, 2});
  append_times(rig, b, {1000});
  rig.run();
  give_up_and_take_back(rig);
  CHECK(times == Times{-1, 5, 5, 1000, 1000});
  CHECK(rig.kafka.committed.at(b).metadata == "AgAAAAAAAAPo");
  CHECK(ws::decode_offset_metadata(rig.kafka.committed.at(a).metadata).partition_time == 5);
}

TEST_CASE("An empty queue holds a task back as max.task.idle.ms says") {
  Strings seen;
  auto config = ThreadRig::default_config();
  config.max_task_idle = GENERATE(-1ms, 0ms, 50ms);
  ThreadRig rig(noting(seen), config);
  append_times(rig, a, {5});

  SECTION("while its lag is unknown or positive") {
    append_times(rig, b, {1});
    rig.kafka.withheld = {b};
    rig.kafka.lags_known = GENERATE(false, true);
    rig.run();
    rig.kafka.elapsed += 1h;
    rig.run();
    rig.kafka.withheld = {};
    rig.run();
    CHECK(seen.at(0) == (config.max_task_idle < 0ms ? "a5" : "b1"));
  }
  SECTION("and for the idle time once it is caught up") {
    rig.run();
    rig.kafka.elapsed += 49ms;
    rig.run();
    CHECK(seen.empty() == (config.max_task_idle > 0ms));
    rig.kafka.elapsed += 1ms;
    rig.run();
    CHECK(seen == Strings{"a5"});
  }
}

TEST_CASE("A partition is paused while its queue is over the limit") {
  Strings seen;
  auto config = ThreadRig::default_config();
  config.buffered_records_per_partition = 3;
  ThreadRig rig(noting(seen), config);
  const auto& paused = rig.kafka.members[1].paused;
  append_times(rig, b, {1, 100});
  rig.kafka.withheld = {b};
  append_times(rig, a, {0, 10, 11});
  rig.run();
  CHECK(paused.empty());
  append_times(rig, a, {12});
  rig.run();
  CHECK(paused == std::set{a});

  rig.kafka.withheld = {};
  rig.kafka.max_poll_records = 1;
  rig.thread.run_once();
  REQUIRE(seen == Strings{"a0", "b1"});
  rig.thread.run_once();
  CHECK(paused.empty());
}

TEST_CASE("A trickle that waits for a backlog does not hold on to the polls that it came in") {
  constexpr std::int64_t backlog_value_size = 100'000;
  Strings trickle;
  const auto note = [&](Scripted<>&, const StringRecord& record) {
    if (record.key != "backlog") trickle.push_back(record.key + "=" + record.value);
  };
  ThreadRig rig(scripted_topology({.process = note}, {"a", "b"}));
  rig.run();
  const std::int64_t before = allocated_bytes();
  Strings sent;
  rig.kafka.lags_known = false;
  for (int poll = 0; poll < 100; ++poll) {
    rig.kafka.append(a, "live", std::to_string(poll), 1000 + poll);
    sent.push_back("live=" + std::to_string(poll));
    rig.kafka.append(b, "backlog", std::string(backlog_value_size, 'x'), poll);
    rig.thread.run_once();
    rig.kafka.logs[b].records.clear();
  }
  REQUIRE(trickle.empty());
  CHECK(allocated_bytes() - before < 10 * backlog_value_size);

  rig.kafka.lags_known = true;
  rig.run();
  CHECK(trickle == sent);
}

TEST_CASE("Queueing, deserializing, forwarding and updating a key allocate nothing per record") {
  std::vector<std::uint64_t> allocations;
  allocations.reserve(1000);
  ws::Builder builder;
  builder.stream<std::string, std::string>("in")
      .filter([](const auto&, const auto& value) { return !value.empty(); })
      .group_by_key()
      .count({.name = "counts", .logging = false})
      .to_stream()
      .for_each([&](const auto&, const auto&) { allocations.push_back(allocation_count()); });
  ThreadRig rig(builder.build());
  for (int i = 0; i < 1000; ++i) rig.kafka.append(in, std::string(100, 'k'), std::string(100, 'v'));
  rig.run();
  REQUIRE(allocations.size() == 1000);
  CHECK(allocations[10] == allocations.back());
}

TEST_CASE("A stream-time punctuator fires at once, then on its grid, and never without input") {
  Times fired;
  const auto init = [&](Scripted<>& self) {
    self.context().schedule(10ms, ws::PunctuationType::stream_time, [&](Timestamp now) {
      CHECK(!self.context().record_metadata());
      fired.push_back(now);
    });
  };
  ws::Config config = ThreadRig::default_config();
  config.max_timestamp_ahead = std::chrono::milliseconds::max();
  ThreadRig rig(scripted_topology({.init = init}), config);
  rig.kafka.elapsed += 1h;
  rig.run();
  CHECK(fired.empty());
  for (const Timestamp time : Times{3, 9, 10, 47, 49, 50, std::numeric_limits<Timestamp>::max()}) {
    append_times(rig, in, {time});
    rig.run();
  }
  CHECK(fired == Times{3, 10, 47, 50, std::numeric_limits<Timestamp>::max()});
}

TEST_CASE("A wall-clock punctuator keeps its grid, has its output committed, and may cancel itself") {
  Times fired;
  ws::Cancellable handle;
  const auto init = [&](Scripted<>& self) {
    handle = self.context().schedule(10ms, ws::PunctuationType::wall_clock_time, [&](Timestamp now) {
      fired.push_back(now - FakeKafka::wall_start);
      self.forward({"tick", "", now});
      if (fired.size() == 3) handle.cancel();
    });
  };
  ThreadRig rig(scripted_topology({.init = init}));
  for (const auto time : {3ms, 12ms, 13ms, 50ms, 52ms, 53ms, 100ms}) {
    rig.kafka.elapsed = time;
    rig.run();
  }
  CHECK(fired == Times{13, 50, 53});
  rig.commit();
  CHECK(rig.read("out").size() == 3);
}

TEST_CASE("A commit names the queue's head, or the position past markers") {
  Strings seen;
  ThreadRig rig(noting(seen));
  append_times(rig, a, {1});
  rig.kafka.append_marker(a);
  append_times(rig, a, {9});
  append_times(rig, b, {2, 3});
  rig.kafka.lags_known = false;
  rig.commit();
  CHECK(seen == Strings{"a1", "b2", "b3"});
  CHECK(rig.kafka.offset_of(a) == 2);
  CHECK(rig.kafka.committed.at(a).leader_epoch == 7);
  CHECK(rig.kafka.offset_of(b) == 2);

  rig.kafka.append_marker(b);
  rig.commit();
  CHECK(rig.kafka.offset_of(b) == 3);

  rig.kafka.calls.clear();
  rig.commit();
  CHECK(rig.kafka.calls.empty());
}

TEST_CASE("Offset metadata has Java's format") {
  const ws::OffsetMetadata with_map{5, {{"k", 1}}};
  CHECK(encode(with_map) == "AgAAAAAAAAAFAAAAAQAAAAFrAAAAAAAAAAE=");
  CHECK(ws::decode_offset_metadata(encode(with_map)) == with_map);
  CHECK(ws::decode_offset_metadata("AQAAAAAAAAPo").partition_time == 1000);
  for (const char* garbage : {"", "!?", "AgAA", "CQAAAAAAAAPo", "AgAAAAAAAAAFAAAAAX////9r"}) {
    CHECK(ws::decode_offset_metadata(garbage) == ws::OffsetMetadata{});
  }
}

TEST_CASE("Processors' metadata is merged by maximum, and a change goes to every partition") {
  std::optional<std::int64_t> initial;
  ThreadRig rig(
      scripted_topology({.init = [&](Scripted<>& self) { initial = self.context().commit_metadata("k"); },
                         .process = [](Scripted<>& self, const auto&) { self.context().set_commit_metadata("k", 10); }},
                        {"a", "b"}));
  rig.kafka.committed[a] = {.metadata = encode(ws::OffsetMetadata{1, {{"k", 8}}})};
  rig.kafka.committed[b] = {.metadata = encode(ws::OffsetMetadata{2, {{"k", 4}}})};
  append_times(rig, a, {3});
  rig.commit();
  CHECK(initial == 8);
  CHECK(rig.kafka.committed.at(b).metadata == encode(ws::OffsetMetadata{2, {{"k", 10}}}));
}

TEST_CASE("The layers of a store read like one ordered map, through commits and rollbacks") {
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  const auto random_key = [&] {
    std::string key(random() % 3, 0);
    for (char& byte : key) byte = "\0a\x7f\x80\xff"[random() % 5];
    return key;
  };
  ws::CommittedStore committed;
  std::optional<ws::UncommittedStore> store(std::in_place, committed);
  std::map<std::string, std::string> model;
  std::map<std::string, std::string> committed_model;
  for (int step = 0; step < 2000; ++step) {
    const std::string key = random_key();
    if (const auto action = random() % 20; action == 0) {
      store->commit();
      committed_model = model;
      REQUIRE(store->bytes() == 0);
    } else if (action == 1) {
      store.emplace(committed);
      model = committed_model;
    } else if (action < 10) {
      store->put(key, std::nullopt, 0);
      model.erase(key);
    } else {
      store->put(key, model[key] = std::string(random() % 3, 'v'), 0);
    }
    const std::string probe = random_key();
    const auto expected = model.lower_bound(probe);
    const auto found = store->first_in({probe});
    REQUIRE(found.has_value() == (expected != model.end()));
    if (found) REQUIRE((found->key == expected->first && found->value == expected->second));
    REQUIRE(store->get(probe).has_value() == model.contains(probe));
  }
}

TEST_CASE("A typed store scans in order while it is changed, and logs every write") {
  Strings scanned;
  const auto process = [&](Scripted<>& self, const StringRecord& record) {
    auto& store = self.context().store<std::string, std::string>("store");
    if (record.key != "sweep") return store.put(record.key, record.value);
    for (const auto& entry : store.range("b", "c")) store.erase(entry.key);
    for (const auto& [key, value, time] : store.all()) scanned.push_back(key + value + std::to_string(time));
    CHECK(store.get("a") == "1");
    CHECK(!store.get("b"));
  };
  ThreadRig rig(scripted_topology({.process = process}));
  rig.kafka.append(in, "d", "4", 7);
  rig.kafka.append(in, "b", "2");
  rig.commit();
  rig.kafka.append(in, "c", "3");
  rig.kafka.append(in, "a", "1", 8);
  rig.kafka.append(in, "sweep", "");
  rig.commit();
  CHECK(scanned == Strings{"a18", "d47"});
  CHECK(rig.read("app-store-changelog") == Strings{"d=4", "b=2", "c=3", "a=1", "b=null", "c=null"});
}

TEST_CASE("A restore applies deletes, skips null keys, forwards nothing, and ends by position") {
  ThreadRig rig(counting_topology());
  rig.kafka.append(changelog, "kept", long_bytes(5));
  rig.kafka.append(changelog, "deleted", long_bytes(5));
  rig.kafka.append(changelog, std::nullopt, long_bytes(5));
  rig.kafka.append(changelog, "deleted", std::nullopt);
  rig.kafka.append_marker(changelog);
  rig.kafka.restore_errors = {Error(ErrorCode::network_error, "unreachable")};
  for (const char* key : {"kept", "deleted", ""}) rig.kafka.append(in, key, "v");
  rig.commit();
  CHECK(rig.read("out") == Strings{"kept=6", "deleted=1", "=1"});
}

TEST_CASE("A restore that cannot succeed fails the thread") {
  ThreadRig rig(counting_topology());
  rig.kafka.append(changelog, "k", long_bytes(5));
  rig.kafka.restore_errors = {Error(ErrorCode::corrupt_batch, "bad checksum").with_partition(changelog)};
  CHECK_THROWS_WITH(rig.run(), mentions("cannot restore task 0_0: bad checksum"));
}

TEST_CASE("Ready tasks work while another restores, and a rebalance may interrupt the restore") {
  ThreadRig rig(counting_topology());
  const TopicPartition slow{changelog.topic, 1};
  rig.kafka.append(slow, "slow", long_bytes(5));
  rig.kafka.append({"in", 1}, "slow", "v");
  rig.kafka.withheld = {slow};
  rig.assign({{0, 0}, {0, 1}});
  CHECK(count_once(rig, "k") == "k=1");
  CHECK(rig.thread.state() == ws::ThreadState::partitions_assigned);

  rig.assign({{0, 0}});
  rig.run();
  CHECK(rig.registry.try_lease({0, 1}));

  rig.kafka.withheld = {};
  rig.assign({{0, 0}, {0, 1}});
  rig.commit();
  CHECK(rig.read("out") == Strings{"k=1", "slow=6"});
  CHECK(rig.thread.state() == ws::ThreadState::running);
}

TEST_CASE("A task that comes back reuses its state, and catches up with the changelog") {
  ThreadRig rig(counting_topology());
  count_once(rig, "k");
  count_once(rig, "k");

  SECTION("nothing happened meanwhile") {
    give_up_and_take_back(rig);
    CHECK(rig.kafka.restored_records == 0);
    CHECK(count_once(rig, "k") == "k=3");
  }
  SECTION("another instance wrote meanwhile") {
    give_up_and_take_back(rig, [&] { rig.kafka.append(changelog, "k", long_bytes(10)); });
    CHECK(rig.kafka.restored_records == 1);
    CHECK(count_once(rig, "k") == "k=11");
  }
  SECTION("another instance wrote between this one's records") {
    rig.kafka.append(changelog, "theirs", long_bytes(10));
    count_once(rig, "k");
    give_up_and_take_back(rig);
    CHECK(count_once(rig, "theirs") == "theirs=11");
    CHECK(count_once(rig, "k") == "k=4");
  }
  SECTION("the changelog no longer has the store's offset") {
    const std::int64_t offset = GENERATE(0, 50);
    give_up_and_take_back(rig, [&] { rig.kafka.logs[changelog] = {.beginning = offset, .end = offset}; });
    CHECK(count_once(rig, "k") == "k=1");
  }
  SECTION("the state was unused for too long") {
    give_up_and_take_back(rig, [&] {
      rig.registry.remove_unused(client::Time(), 10min);
      rig.registry.remove_unused(client::Time() + 10min, 10min);
    });
    CHECK(rig.kafka.restored_records == 2);
    CHECK(count_once(rig, "k") == "k=3");
  }
}

TEST_CASE("A store without a changelog starts empty") {
  ws::Builder builder;
  std::vector<std::int64_t> counts;
  builder.stream<std::string, std::string>("in")
      .group_by_key()
      .count({.name = "counts", .logging = false})
      .to_stream()
      .for_each([&](const auto&, const auto& count) { counts.push_back(*count); });
  ThreadRig rig(builder.build());
  append_times(rig, in, {1, 2});
  rig.commit();
  give_up_and_take_back(rig, [&] { append_times(rig, in, {3}); });
  CHECK(counts == std::vector<std::int64_t>{1, 2, 1});
  CHECK(rig.read(changelog.topic).empty());
}

TEST_CASE("A task waits, without blocking its thread, while another thread holds its state") {
  ThreadRig rig(counting_topology());
  auto other_thread = rig.registry.try_lease({0, 0});
  rig.kafka.append(in, "k", "v");
  rig.commit();
  CHECK(rig.read("out").empty());
  rig.registry.remove_unused(client::Time(), 0ms);
  CHECK(!rig.registry.try_lease({0, 0}));
  other_thread.reset();
  rig.commit();
  CHECK(rig.read("out") == Strings{"k=1"});
}

TEST_CASE("A task that has waited request.timeout.ms for its state says so, once") {
  Strings warnings;
  auto config = ThreadRig::default_config();
  config.client.log_level = LogLevel::warn;
  config.client.log_sink = [&](const LogEvent& event) { warnings.emplace_back(event.message); };
  ThreadRig rig(counting_topology(), config);
  const auto other_thread = rig.registry.try_lease({0, 0});
  const auto wait = [&](client::Millis time) {
    rig.kafka.elapsed += time;
    rig.run();
  };
  wait(0ms);
  wait(config.client.request_timeout - 1ms);
  CHECK(warnings.empty());
  wait(1ms);
  wait(1h);
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings.front(), mentions("task 0_0") && mentions("another thread"));
}

}  // namespace
}  // namespace weir::test::task_test
