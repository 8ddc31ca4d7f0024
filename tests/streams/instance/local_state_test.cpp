#include <atomic>
#include <fstream>
#include <stdexcept>
#include <thread>

#include "client/src/host/host.hpp"
#include "streams/src/instance/instance.hpp"
#include "tests/streams/support/fake_kafka.hpp"
#include "tests/streams/support/state_rig.hpp"
#include "tests/support/catch.hpp"

// What the runtime does when a store fails, is damaged or lies unused.

namespace weir::test::local_state_test {
namespace {

namespace ws = streams;
using namespace std::chrono_literals;
using Text = std::string;
using Strings = std::vector<Text>;
using Input = ws::Record<Text, Text>;

const TopicPartition in{"in", 0};

struct Faults {
  std::atomic<bool> reads = false;
  std::atomic<bool> writes = false;
};

class FaultyStore final : public ws::CustomStore {
 public:
  FaultyStore(std::unique_ptr<CustomStore> sound, const Faults& faults) : sound_(std::move(sound)), faults_(faults) {}

  static ws::Storage over(MapStorage& map, const Faults& faults) {
    return ws::Storage::custom([&](const ws::StoreLocation& where) {
      return std::make_unique<FaultyStore>(map.storage().supplier()(where), faults);
    });
  }

  std::optional<Text> get(std::string_view key) const override {
    if (faults_.reads) throw std::runtime_error("the disk is on fire");
    return sound_->get(key);
  }
  void write(std::span<const Write> writes, std::string_view checkpoint) override {
    if (faults_.writes) throw std::runtime_error("the disk is on fire");
    sound_->write(writes, checkpoint);
  }
  std::optional<Entry> first_from(std::string_view key) const override { return sound_->first_from(key); }
  std::optional<Entry> last_before(std::optional<std::string_view> key) const override {
    return sound_->last_before(key);
  }
  std::optional<Text> checkpoint() const override { return sound_->checkpoint(); }
  void erase_before(std::string_view key) override { sound_->erase_before(key); }
  void clear() override { sound_->clear(); }

 private:
  std::unique_ptr<CustomStore> sound_;
  const Faults& faults_;
};

void append_to_store(Scripted<>& self, const Input& record) {
  self.context().request_commit();
  auto& store = self.context().store<Text, Text>("store");
  const Text all = store.get(record.key).value_or("") + record.value;
  store.put(record.key, all);
  self.forward(record.with_value(all));
}

ws::Topology appending_to(ws::Storage storage) {
  ws::Topology topology;
  topology.add_store<Text, Text>({.name = "store", .storage = std::move(storage)});
  const auto source = topology.add_source<Text, Text>("source", {"in"});
  const auto script =
      topology.add_processor("script", Scripted<>::supplier({.process = append_to_store}), {source}, {"store"});
  topology.add_sink("sink", "out", {script});
  return topology;
}

ws::Config skipping_exactly_once() {
  ws::Config config = ThreadRig::default_config();
  config.processing_guarantee = ws::ProcessingGuarantee::exactly_once_v2;
  config.processing_exception_handler = ws::Handling::skip;
  return config;
}

/// An instance that has task 0_0.
struct LiveRig {
  explicit LiveRig(const ws::Topology& topology, std::unique_ptr<ws::LocalStorage> storage = nullptr) {
    ws::Instance::Parts parts{skipping_exactly_once(), ws::make_plan(topology, "app").value()};
    plan = parts.plan;
    parts.listeners.restore_progress = [this](const ws::RestoreProgress& progress) {
      if (progress.stage != ws::RestoreProgress::Stage::finished) return;
      const std::lock_guard lock(kafka->mutex);
      restores.push_back(progress.records);
    };
    auto fake = std::make_unique<FakeKafka>();
    kafka = fake.get();
    kafka->assign(plan, {{0, 0}});
    parts.restore_consumer = kafka->open_restore_consumer("").value();
    parts.environment = std::move(fake);
    parts.storage = std::move(storage);
    instance.emplace(std::move(parts));
  }

  auto locked(const auto& action) const {
    const std::lock_guard lock(kafka->mutex);
    return action();
  }

  void await(const std::function<bool()>& condition) const {
    const auto deadline = client::host().now() + 60s;
    while (!locked(condition) && client::host().now() < deadline) std::this_thread::sleep_for(1ms);
    REQUIRE(locked(condition));
  }

  void await_commit_or_error() const {
    await([&] { return kafka->offset_of(in) > 0 || instance->state() == ws::State::error; });
  }

  ws::Plan plan;
  FakeKafka* kafka;
  /// The records that each restore read.
  std::vector<std::int64_t> restores;
  std::optional<ws::Instance> instance;
};

TEST_CASE("A store that fails ends its thread whatever the handler, and the next thread loses and repeats nothing") {
  MapStorage map;
  Faults faults;
  ThreadRig rig(appending_to(FaultyStore::over(map, faults)), skipping_exactly_once());
  rig.kafka.append(in, "k", "a");
  rig.run();
  const bool fails_to_read = GENERATE(true, false);
  (fails_to_read ? faults.reads : faults.writes) = true;
  rig.kafka.append(in, "k", "b");
  CHECK_THROWS_WITH(rig.run(), mentions("the disk is on fire"));
  rig.thread.close();
  // A store is written only after Kafka has taken the commit.
  const std::int64_t committed = fails_to_read ? 1 : 2;
  CHECK(rig.kafka.offset_of(in) == committed);

  const auto run_another_thread = [&](std::int32_t index) {
    ws::StreamThread thread(rig.services, index, [](auto) {});
    rig.kafka.assign(rig.plan, {{0, 0}}, index);
    thread.start();
    for (int turn = 0; turn < 8; ++turn) {
      rig.restorer.run_once(rig.kafka.now().steady, {});
      thread.run_once();
    }
    thread.close();
  };
  rig.kafka.append(in, "k", "c");
  CHECK_THROWS_WITH(run_another_thread(2), mentions("the disk is on fire"));
  CHECK(rig.kafka.offset_of(in) == committed);

  faults.reads = faults.writes = false;
  run_another_thread(3);
  CHECK(rig.read("out") == Strings{"k=a", "k=ab", "k=abc"});
}

TEST_CASE("No handler can skip a record whose global store could not be read") {
  MapStorage map;
  Faults faults;
  faults.reads = true;
  const auto look_up = [](Scripted<>& self, const Input& record) {
    self.context().request_commit();
    self.context().store<Text, Text>("names").get(record.key);
  };
  const auto copy = [](Scripted<>& self, const Input& record) {
    self.context().store<Text, Text>("names").put(record.key, record.value);
  };
  ws::Topology topology = scripted_topology({.process = look_up});
  topology.add_global_store<Text, Text>({.name = "names", .storage = FaultyStore::over(map, faults)}, "global-source",
                                        "names", "global-writer", Scripted<>::supplier({.process = copy}));
  LiveRig rig(topology);
  rig.kafka->append({"names", 0}, "k", "name");
  rig.kafka->append(in, "k", "v");
  rig.instance->start().value();
  rig.await_commit_or_error();
  REQUIRE(rig.kafka->offset_of(in) == -1);
  CHECK_THAT(rig.instance->error()->message(), mentions("the disk is on fire"));
}

TEST_CASE("No handler can skip an update of a global store whose engine has failed") {
  MapStorage map;
  Faults faults;
  const auto append = [](Scripted<>& self, const Input& record) {
    auto& store = self.context().store<Text, Text>("names");
    store.put(record.key, store.get(record.key).value_or("") + record.value);
  };
  ws::Topology topology = scripted_topology({.process = append_to_store});
  topology.add_global_store<Text, Text>({.name = "names", .storage = FaultyStore::over(map, faults)}, "global-source",
                                        "names", "global-writer", Scripted<>::supplier({.process = append}));
  LiveRig rig(topology);
  rig.kafka->append({"names", 0}, "k", "a");
  rig.kafka->append(in, "k", "v");
  rig.instance->start().value();
  rig.await_commit_or_error();

  faults.reads = true;
  rig.kafka->append({"names", 0}, "k", "b");
  rig.await([&] { return rig.instance->state() == ws::State::error; });
  CHECK_THAT(rig.instance->error()->message(), mentions("the disk is on fire"));
  CHECK(ws::decode_checkpoint(map.checkpoint.value())->partition_offsets == std::vector<std::int64_t>{1});
}

TEST_CASE("An error that only reads like damage to a store is an uncaught error") {
  StateRig disk;
  const auto load_model = [](Scripted<>&) { throw Exception(ws::state_damage("the model", "its checksum is wrong")); };
  LiveRig rig(scripted_topology({.init = load_model}), disk.open_storage().value());
  rig.instance->start().value();
  rig.await([&] { return rig.instance->state() == ws::State::error || rig.kafka->members[1].joins.size() > 1; });
  CHECK_THAT(rig.instance->error().value().message(), mentions("the model is damaged"));
}

TEST_CASE("Damage that a processor runs into has the store rebuilt, and is no uncaught error") {
  const Contents contents = numbered(0, 20'000);
  StateRig disk;
  commit(disk.lease({store_named("store")})->at("store"), contents, 20'000);
  disk.registry.reset();
  const auto table = disk.files(".sst").at(0);
  std::fstream(table, std::ios::in | std::ios::out).seekp(static_cast<std::streamoff>(file_size(table) / 3))
      << "not what was written here";

  const auto count_entries = [](Scripted<>& self, const Input& record) {
    self.context().request_commit();
    Text values;
    for (const auto& entry : self.context().store<Text, Text>("store").all()) values += entry.value;
    self.forward(record.with_value(std::to_string(values.size())));
  };
  LiveRig rig(scripted_topology({.process = count_entries}), disk.open_storage().value());
  for (const auto& [key, value] : contents) rig.kafka->append({"app-store-changelog", 0}, key, value);
  rig.kafka->append(in, "k", "v");
  rig.instance->start().value();
  rig.await_commit_or_error();
  rig.instance->close({}).value();
  REQUIRE(!rig.instance->error());
  CHECK(rig.restores == std::vector<std::int64_t>{0, 20'000});
  CHECK(rig.kafka->logs[{"out", 0}].records.at(0).value == "20000");
}

TEST_CASE("Unused state is erased when its task has moved, but not while the instance waits for its group") {
  LiveRig rig(appending_to(ws::Storage::in_memory()));
  FakeKafka& kafka = *rig.kafka;
  const auto assign = [&](const std::vector<ws::TaskId>& tasks) {
    const std::lock_guard lock(kafka.mutex);
    kafka.assign(rig.plan, tasks);
    kafka.members[1].assignment.standby_tasks = {{0, 1}};
  };
  // The thread that erases state also feeds the standby, which shows when it has gone round.
  const auto let_pass = [&](client::Millis time) {
    rig.locked([&] { kafka.elapsed += time; });
    for (int turn = 0; turn < 3; ++turn) {
      const std::int64_t before = rig.locked([&] { return kafka.restored_records; });
      kafka.append({"app-store-changelog", 1}, "k", "v");
      rig.await([&] { return kafka.restored_records > before; });
    }
  };
  assign({{0, 0}});
  kafka.append(in, "k", "v");
  rig.instance->start().value();
  rig.await_commit_or_error();

  const bool has_moved = GENERATE(true, false);
  if (has_moved) {
    assign({});
  } else {
    rig.locked([&] { kafka.hold_rebalance = kafka.members[1].expelled = true; });
  }
  const ws::State meanwhile = has_moved ? ws::State::running : ws::State::rebalancing;
  rig.await([&] { return kafka.members[1].joins.size() == 2 && rig.instance->state() == meanwhile; });
  let_pass(1min);
  let_pass(ws::Config().state_cleanup_delay);

  assign({{0, 0}});
  rig.locked([&] { kafka.hold_rebalance = false; });
  rig.await([&] { return rig.restores.size() == 2; });
  CHECK(rig.locked([&] { return rig.restores.back(); }) == (has_moved ? 1 : 0));
}

}  // namespace
}  // namespace weir::test::local_state_test
