#include "tests/streams/support/fake_kafka.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::standby_test {
namespace {

namespace ws = weir::streams;
using namespace std::chrono_literals;
using Sums = std::map<ws::TaskId, std::int64_t>;
using Strings = std::vector<std::string>;

const TopicPartition changelog{"app-store-changelog", 1};

/// Its processor answers each record with what the store had for the key, and then stores the value.
struct StandbyRig : ThreadRig {
  explicit StandbyRig(ws::Config settings = default_config())
      : ThreadRig(scripted_topology({.init = [this](auto&) { ++processors; }, .process = exchange}),
                  std::move(settings)) {}

  static void exchange(Scripted<>& self, const ws::Record<std::string, std::string>& record) {
    auto& store = self.context().store<std::string, std::string>("store");
    self.forward(record.with_value(store.get(record.key).value_or("none")));
    store.put(record.key, record.value);
  }

  void give(const std::vector<ws::TaskId>& active, const std::vector<ws::TaskId>& standby) {
    assign(active);
    member().assignment.standby_tasks = standby;
    run();
  }

  ws::ThreadReport rejoin() {
    member().must_join = true;
    run();
    return member().joins.back();
  }

  FakeKafka::Member& member() { return kafka.members[1]; }

  int processors = 0;
};

TEST_CASE("A standby follows its changelog without processors, and its thread reports how far it is") {
  auto config = ThreadRig::default_config();
  config.application_server = "here:80";
  StandbyRig rig(config);
  rig.kafka.append(changelog, "k", "1");
  rig.give({{0, 0}}, {{0, 1}});
  CHECK(rig.thread.state() == ws::ThreadState::running);
  rig.kafka.append(changelog, "k", "2");
  rig.run();

  const auto report = rig.rejoin();
  CHECK(report.offset_sums == Sums{{{0, 0}, ws::running_offset_sum}, {{0, 1}, 2}});
  CHECK(report.tasks == std::vector<ws::AssignedTask>{{{0, 0}}, {{0, 1}, ws::TaskRole::standby}});
  CHECK(report.endpoint == "here:80");
  CHECK(rig.processors == 1);

  rig.give({{0, 0}}, {});
  rig.kafka.append(changelog, "k", "3");
  CHECK(rig.rejoin().offset_sums.at({0, 1}) == 2);
}

TEST_CASE("A task that is still restoring reports its offsets, and does not pass for running") {
  StandbyRig rig;
  rig.kafka.append(changelog, "k", "1");
  rig.kafka.withheld = {changelog};
  rig.give({{0, 1}}, {});
  CHECK(rig.rejoin().offset_sums == Sums{{{0, 1}, 0}});
}

TEST_CASE("A standby that becomes active restores only the tail") {
  StandbyRig rig;
  for (int i = 0; i < 100; ++i) rig.kafka.append(changelog, std::to_string(i), "old");
  rig.give({}, {{0, 1}});
  REQUIRE(rig.kafka.restored_records == 100);

  rig.kafka.append(changelog, "7", "new");
  rig.kafka.append({"in", 1}, "6", "x");
  rig.kafka.append({"in", 1}, "7", "x");
  SECTION("on its thread") {
    rig.give({{0, 1}}, {});
    rig.commit();
  }
  SECTION("on another thread, once its own has let go") {
    ws::StreamThread other(rig.services, 2, [](auto) {});
    rig.kafka.assign(rig.plan, {{0, 1}}, 2);
    other.start();
    other.run_once();
    rig.run();
    other.run_once();
    CHECK(rig.processors == 0);
    rig.give({}, {});
    for (int turn = 0; turn < 4; ++turn) {
      other.run_once();
      rig.run();
    }
    other.commit_last();
    other.close();
  }
  CHECK(rig.read("out") == Strings{"6=old", "7=new"});
  CHECK(rig.kafka.restored_records == 101);
}

TEST_CASE("An active task that becomes a standby keeps its state") {
  StandbyRig rig;
  rig.give({{0, 1}}, {});
  rig.kafka.append({"in", 1}, "k", "mine");
  rig.run();
  rig.give({}, {{0, 1}});
  rig.kafka.append(changelog, "other", "theirs");
  rig.run();
  CHECK(rig.rejoin().offset_sums == Sums{{{0, 1}, 2}});

  rig.give({{0, 1}}, {});
  rig.kafka.append({"in", 1}, "k", "x");
  rig.kafka.append({"in", 1}, "other", "x");
  rig.commit();
  CHECK(rig.read("out") == Strings{"k=none", "k=mine", "other=theirs"});
  CHECK(rig.kafka.restored_records == 1);
}

TEST_CASE("A standby ends with its thread") {
  StandbyRig rig;
  rig.give({}, {{0, 1}});
  CHECK_FALSE(rig.registry.try_lease({0, 1}));
  rig.thread.close();
  rig.restorer.run_once(rig.kafka.now().steady, {});
  CHECK(rig.registry.try_lease({0, 1}));
}

TEST_CASE("A standby that cannot go on fails its thread") {
  StandbyRig rig;
  SECTION("for its changelog") {
    rig.give({}, {{0, 1}});
    rig.kafka.restore_errors.emplace_back(ErrorCode::topic_authorization_failed, "not yours");
    CHECK_THROWS_WITH(rig.run(), mentions("standby task 0_1") && mentions("not yours"));
  }
  SECTION("for the topology") { CHECK_THROWS_WITH(rig.give({}, {{5, 0}}), mentions("no task 5_0")); }
}

TEST_CASE("The probing rebalance comes when it is due, unless another assignment came first") {
  StandbyRig rig;
  rig.member().assignment.probing_rebalance_after = 60s;
  rig.run();
  rig.member().assignment.probing_rebalance_after.reset();
  rig.kafka.elapsed += 59s;
  rig.run();
  REQUIRE(rig.member().joins.size() == 1);

  if (GENERATE(false, true)) rig.rejoin();
  rig.kafka.elapsed += 1s;
  rig.run();
  CHECK(rig.member().joins.size() == 2);
  rig.kafka.elapsed += 600s;
  rig.run();
  CHECK(rig.member().joins.size() == 2);
}

TEST_CASE("A task that stays keeps processing while the group rebalances, and while another restores") {
  StandbyRig rig;
  rig.run();
  rig.kafka.append(changelog, "k", "1");
  rig.kafka.withheld = {changelog};
  rig.kafka.hold_rebalance = true;
  rig.give({{0, 0}, {0, 1}}, {});
  rig.kafka.append({"in", 0}, "a", "1");
  rig.run();
  rig.kafka.withheld.insert({"in", 0});
  rig.kafka.hold_rebalance = false;
  rig.commit();
  CHECK(rig.read("out") == Strings{"a=none"});

  rig.kafka.withheld = {changelog};
  rig.kafka.append({"in", 0}, "a", "2");
  rig.commit();
  CHECK(rig.read("out") == Strings{"a=none", "a=1"});
  CHECK(rig.processors == 1);
}

}  // namespace
}  // namespace weir::test::standby_test
