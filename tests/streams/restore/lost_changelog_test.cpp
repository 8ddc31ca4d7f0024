#include "tests/streams/support/fake_kafka.hpp"
#include "tests/streams/support/state_rig.hpp"
#include "tests/support/catch.hpp"
#include "tools/cli/admin/streams_waiver.hpp"

// What tasks do about a changelog that has lost their state.

namespace weir::test::lost_changelog_test {
namespace {

namespace fs = std::filesystem;
namespace ws = streams;
using namespace std::chrono_literals;
using Text = std::string;

const TopicPartition in{"in", 0};
const TopicPartition changelog{"app-store-changelog", 0};

/// An application whose store has the last value of each key.
struct World {
  explicit World(ws::ProcessingGuarantee guarantee = ws::ProcessingGuarantee::exactly_once_v2) {
    config.processing_guarantee = guarantee;
  }

  static void keep(Scripted<>& self, const ws::Record<Text, Text>& record) {
    self.context().store<Text, Text>("store").put(record.key, record.value);
    self.context().request_commit();
  }

  void create_again() {
    topic.id = Uuid::random();
    kafka.logs[changelog] = {};
  }
  void truncate_at(std::int64_t end) {
    auto& log = kafka.logs[changelog];
    std::erase_if(log.records, [&](const Record& record) { return record.offset >= end; });
    log.end = end;
  }
  void delete_before(std::int64_t beginning) {
    auto& log = kafka.logs[changelog];
    std::erase_if(log.records, [&](const Record& record) { return record.offset < beginning; });
    log.beginning = beginning;
  }
  /// Leaves the offsets as Java and release 0.1 commit them.
  void drop_marks() { kafka.committed.at(in).metadata = ws::encode(ws::OffsetMetadata{.partition_time = 5}); }

  FakeKafka kafka;
  ws::ChangelogDescription topic{"cluster", Uuid::random(), {1}};
  ws::Config config = ThreadRig::default_config();
  ws::Plan plan = ws::make_plan(scripted_topology({.process = keep}), "app").value();
};

class WorldConsumer final : public ws::RestoreConsumer {
 public:
  explicit WorldConsumer(World& world) : world_(world), inner_(world.kafka.open_restore_consumer("").value()) {}

  Result<void> assign(const ws::Partitions& partitions) override { return inner_->assign(partitions); }
  Result<void> seek(const TopicPartition& partition, std::int64_t offset) override {
    return inner_->seek(partition, offset);
  }
  Result<ws::Fetched> poll(const Wait& wait) override { return inner_->poll(wait); }
  Result<PartitionOffsets> beginning_offsets(const ws::Partitions& partitions, const Wait& wait) override {
    return inner_->beginning_offsets(partitions, wait);
  }
  Result<PartitionOffsets> end_offsets(const ws::Partitions& partitions, const Wait& wait) override {
    return inner_->end_offsets(partitions, wait);
  }
  Result<ws::ChangelogDescription> describe(const Text& /*topic*/, const Wait& /*wait*/) override {
    return world_.topic;
  }
  Result<Offsets> group_offsets(const Text& /*group*/, const Wait& /*wait*/) override { return world_.kafka.committed; }

 private:
  World& world_;
  std::unique_ptr<ws::RestoreConsumer> inner_;
};

/// One process on `disk`, which has task 0_0.
struct Life {
  Life(World& its_world, StateRig& disk, ws::TaskRole role = ws::TaskRole::active)
      : world(its_world), registry(disk.open_storage().value()) {
    world.kafka.assign(world.plan,
                       role == ws::TaskRole::active ? std::vector<ws::TaskId>{{0, 0}} : std::vector<ws::TaskId>{});
    if (role == ws::TaskRole::standby) world.kafka.members[1].assignment.standby_tasks = {{0, 0}};
    thread.start();
  }
  ~Life() { thread.close(); }

  void turn() {
    restorer.run_once(world.kafka.now().steady, {});
    thread.run_once();
  }
  /// Lets half a minute pass.
  Life& run() {
    for (int turns = 0; turns < 15; ++turns) {
      turn();
      world.kafka.elapsed += 2s;
    }
    return *this;
  }
  Life& process(const Contents& records) {
    for (const auto& [key, value] : records) world.kafka.append(in, key, value, 5);
    return run();
  }
  Contents held() const { return contents_of(*registry.find({}, "store")); }

  World& world;
  ws::StateRegistry registry;
  ws::Restorer restorer{std::make_unique<WorldConsumer>(world), 5min, {}, {}, {&world.plan, &world.config}};
  ws::InstanceServices services{world.config, world.plan, world.kafka, registry, restorer, Uuid::random(), {}, {}};
  ws::StreamThread thread{services, 1, [](ws::ThreadState) {}};
};

Contents restored_afresh(World& world) {
  world.config.refill_changelogs = false;
  StateRig empty;
  return Life(world, empty).run().held();
}

void copy_disk(const StateRig& from, const StateRig& to) {
  fs::copy(from.directory.path(), to.directory.path(), fs::copy_options::recursive);
}

TEST_CASE("The last copy of a store is kept, and refills its changelog on request", "[state][lost]") {
  World world(GENERATE(ws::ProcessingGuarantee::at_least_once, ws::ProcessingGuarantee::exactly_once_v2));
  StateRig disk;
  Life(world, disk).process(numbered(0, 10));
  if (GENERATE(false, true)) world.drop_marks();
  Text cause;
  SECTION("created again") {
    world.create_again();
    cause = "created again";
  }
  SECTION("created again, with records of another") {
    world.create_again();
    for (const auto& [key, value] : numbered(5, 30, "other")) world.kafka.append(changelog, key, value);
    cause = "created again";
  }
  SECTION("truncated") {
    world.truncate_at(4);
    cause = "truncated";
  }
  SECTION("without its beginning") {
    world.delete_before(4);
    cause = "lost its records before offset 4";
  }
  SECTION("on another cluster") {
    world.create_again();
    world.topic.cluster_id = "other";
    cause = "another cluster, cluster";
  }
  for (const auto role : {ws::TaskRole::active, ws::TaskRole::standby}) {
    CHECK_THROWS_WITH(Life(world, disk, role).run(), mentions(cause) && mentions("refill.changelogs=true"));
  }

  world.config.refill_changelogs = true;
  CHECK(Life(world, disk).process(numbered(10, 1)).held() == numbered(0, 11));
  CHECK(restored_afresh(world) == numbered(0, 11));
  world.kafka.restored_records = 0;
  Life(world, disk).run();
  CHECK(world.kafka.restored_records == 0);
}

TEST_CASE("A refill that was cut short is not taken for the whole", "[state][lost]") {
  World world(GENERATE(ws::ProcessingGuarantee::at_least_once, ws::ProcessingGuarantee::exactly_once_v2));
  StateRig disk;
  const Contents large = numbered(0, 12, Text(1 << 20, 'v'));
  Life(world, disk).process(large);
  if (GENERATE(false, true)) world.drop_marks();
  SECTION("into a new topic") { world.create_again(); }
  SECTION("into one that thereby regains its length") { world.truncate_at(9); }
  world.config.refill_changelogs = true;
  {
    Life life(world, disk);
    const std::int64_t before = world.kafka.logs[changelog].end;
    for (int turns = 0; turns < 10 && world.kafka.logs[changelog].end == before; ++turns) life.turn();
    REQUIRE(world.kafka.logs[changelog].records.back().key == key_of(7));
  }
  CHECK_THROWS_WITH(restored_afresh(world), mentions("no copy"));

  world.config.refill_changelogs = true;
  Life(world, disk).run();
  CHECK((restored_afresh(world) == large));
}

TEST_CASE("A copy that lags the last commit does not refill a changelog", "[state][lost]") {
  World world;
  StateRig disk;
  StateRig lagging;
  Life(world, disk).process(numbered(0, 5));
  copy_disk(disk, lagging);
  Life(world, disk).process(numbered(0, 5, "new"));
  world.config.refill_changelogs = true;

  SECTION("but is kept, and rebuilt once another has") {
    world.create_again();
    CHECK_THROWS_WITH(Life(world, lagging).run(), mentions("before the task's last commit"));
    CHECK(Life(world, lagging, ws::TaskRole::standby).run().held() == numbered(0, 5));
    Life(world, disk).run();
    world.config.refill_changelogs = false;
    CHECK(Life(world, lagging, ws::TaskRole::standby).run().held() == numbered(0, 5, "new"));
  }
  SECTION("unless the changelog still has what it lacks") {
    world.delete_before(3);
    Life(world, lagging).run();
    CHECK(restored_afresh(world) == numbered(0, 5, "new"));
  }
}

TEST_CASE("A task without a copy fails, unless the user gives the state up", "[state][lost]") {
  World world;
  StateRig disk;
  StateRig empty;
  Life(world, disk).process(numbered(0, 5));
  world.config.refill_changelogs = true;
  if (GENERATE(false, true)) world.drop_marks();
  world.create_again();
  CHECK_THROWS_WITH(Life(world, empty).run(), mentions("no copy") && mentions("weir streams reset"));

  world.config.refill_changelogs = GENERATE(false, true);
  StateRig& next = GENERATE(false, true) ? empty : disk;
  Text& metadata = world.kafka.committed.at(in).metadata;
  SECTION("by a reset") { metadata.clear(); }
  SECTION("by a waiver") { metadata = cli::with_waiver(metadata, changelog.topic); }
  CHECK(Life(world, next).process(numbered(7, 1)).held() == numbered(7, 1));
  world.create_again();
  CHECK_THROWS_WITH(restored_afresh(world), mentions("no copy"));
}

TEST_CASE("A task that writes to a replaced changelog fails before it commits", "[state][lost]") {
  World world(GENERATE(ws::ProcessingGuarantee::at_least_once, ws::ProcessingGuarantee::exactly_once_v2));
  StateRig disk;
  Life life(world, disk);
  life.process(numbered(0, 5));
  world.create_again();
  world.kafka.append(in, "k", "v");
  CHECK_THROWS_WITH(life.thread.run_once(), mentions("created again") && mentions("refill.changelogs=true"));
  CHECK(world.kafka.offset_of(in) == 5);
  CHECK(life.held() == numbered(0, 5));
}

TEST_CASE("Unused state is not erased while its changelog is lost", "[state][lost]") {
  World world;
  StateRig disk;
  Life(world, disk).process(numbered(0, 5));
  if (GENERATE(false, true)) world.drop_marks();
  const bool is_lost = GENERATE(false, true);
  if (is_lost) world.create_again();
  Life life(world, disk);
  life.registry.remove_unused(
      {}, 0ms, [&](ws::TaskId task, const ws::TaskState& state) { return life.restorer.may_erase(task, state, {}); });
  CHECK(life.registry.offset_sums().size() == (is_lost ? 1 : 0));
}

TEST_CASE("A refill keeps timestamps, and gives records the headers of their store", "[state][lost]") {
  World world;
  world.plan.subtopologies.at(0).stores.at(0).spec.changelog_headers = {{"v", "3"}};
  StateRig disk;
  Life(world, disk).process(numbered(0, 1));
  const Record original = world.kafka.logs[changelog].records.at(0);
  world.create_again();
  world.config.refill_changelogs = true;
  Life(world, disk).run();
  const Record& refilled = world.kafka.logs[changelog].records.at(0);
  CHECK(refilled.timestamp == original.timestamp);
  CHECK(refilled.headers.at(0).value == "3");
}

TEST_CASE("A window store refills its changelog under the keys that it was logged with", "[state][lost]") {
  World world;
  world.plan.subtopologies.at(0).stores.at(0).spec.layout = {detail::StoreKind::window, 60'000};
  const Text key = Text("k\0y", 3) + Text(7, 0) + '\5' + Text(4, 0);
  world.kafka.append(changelog, key, "v");
  world.kafka.committed[in] = {};
  world.drop_marks();
  StateRig disk;
  Life(world, disk).run();
  world.create_again();
  world.config.refill_changelogs = true;
  Life(world, disk).run();
  CHECK(world.kafka.logs[changelog].records.at(0).key == key);
}

TEST_CASE("A store whose changelog expires is rebuilt when that has moved past it", "[state][lost]") {
  const ws::ChangelogIdentity identity{"cluster", Uuid::random()};
  ws::ChangelogFacts facts{changelog, {identity, 50, 80}, true, {.exists = true}};
  if (GENERATE(false, true)) ws::set_mark(facts.progress.marks, changelog.topic, {ws::tag_of(identity.topic_id), 80});
  const auto action_at = [&](std::int64_t offset) {
    return ws::judge_store(facts, {identity, offset, offset < 50}, ws::TaskRole::active, {}).action;
  };
  CHECK(action_at(10) == ws::Verdict::Action::rebuild);
  CHECK(action_at(60) == ws::Verdict::Action::resume);
}

TEST_CASE("The bytes of changelog marks do not change", "[state][lost]") {
  const Uuid id{{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}};
  const ws::ChangelogMark mark{ws::tag_of(id), 70, 9};
  ws::ProcessorMetadata metadata{{"a processor", 1}};
  ws::set_mark(metadata, "foobar", mark);
  CHECK(metadata == ws::ProcessorMetadata{{"a processor", 1}, {"~bf9cf968AQIDBA", 70}, {"~bf9cf968AQIDBA<", 9}});
  CHECK(ws::find_mark(metadata, "foobar") == mark);
  CHECK(ws::tag_of(ws::detached_from(id)) == "_gIDBA");
  const Text waived = cli::with_waiver(ws::encode(ws::OffsetMetadata{3, metadata}), "foobar");
  metadata["~!foobar"] = 0;
  CHECK(ws::decode_offset_metadata(waived) == ws::OffsetMetadata{3, metadata});
}

}  // namespace
}  // namespace weir::test::lost_changelog_test
