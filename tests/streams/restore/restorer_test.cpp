#include "streams/src/restore/restorer.hpp"

#include "tests/streams/support/fake_kafka.hpp"
#include "tests/streams/support/state_rig.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::restorer_test {
namespace {

namespace ws = streams;
using namespace std::chrono_literals;
using Stage = ws::RestoreProgress::Stage;

const TopicPartition first{"s-changelog", 0};
const TopicPartition second{"s-changelog", 1};

struct Cluster {
  FakeKafka kafka;
  ws::ChangelogDescription topic{"cluster", Uuid::random(), {1, 2}};
  /// Lookups that include one of these time out.
  std::set<TopicPartition> silent;
};

class ClusterConsumer final : public ws::RestoreConsumer {
 public:
  explicit ClusterConsumer(Cluster& cluster)
      : cluster_(cluster), inner_(cluster.kafka.open_restore_consumer("").value()) {}

  Result<void> assign(const ws::Partitions& partitions) override { return inner_->assign(partitions); }
  Result<void> seek(const TopicPartition& partition, std::int64_t offset) override {
    return inner_->seek(partition, offset);
  }
  Result<ws::Fetched> poll(const Wait& wait) override { return inner_->poll(wait); }
  Result<PartitionOffsets> beginning_offsets(const ws::Partitions& partitions, const Wait& wait) override {
    for (const auto& partition : partitions) {
      if (cluster_.silent.contains(partition)) return Error(ErrorCode::timed_out, "no answer");
    }
    return inner_->beginning_offsets(partitions, wait);
  }
  Result<PartitionOffsets> end_offsets(const ws::Partitions& partitions, const Wait& wait) override {
    if (cluster_.silent.contains(partitions.front())) return Error(ErrorCode::timed_out, "no answer");
    return inner_->end_offsets(partitions, wait);
  }
  Result<ws::ChangelogDescription> describe(const std::string& /*topic*/, const Wait& /*wait*/) override {
    return cluster_.topic;
  }

 private:
  Cluster& cluster_;
  std::unique_ptr<ws::RestoreConsumer> inner_;
};

struct RestoreRig : StateRig, Cluster {
  std::shared_ptr<ws::Restoration> start(const TopicPartition& changelog, ws::TaskRole role = ws::TaskRole::active) {
    const ws::TaskId task{0, changelog.partition};
    const auto state = lease(stores, task);
    const ws::Restorer::Stores logged{{changelog, &state->at("s")}};
    return role == ws::TaskRole::active ? restorer.restore(task, state, logged) : restorer.follow(task, state, logged);
  }
  void run(int turns = 10) {
    for (; turns > 0; --turns) restorer.run_once(now, {});
  }
  void append(const TopicPartition& changelog, const Contents& records) {
    for (const auto& [key, value] : records) kafka.append(changelog, key, value);
  }
  Contents held(const TopicPartition& changelog) { return contents_of(*registry->find({0, changelog.partition}, "s")); }
  std::string stages() const {
    std::string text;
    for (const auto& event : events) text += fmt::format("{}{} ", "sbfx"[static_cast<int>(event.stage)], event.offset);
    return text;
  }

  std::vector<ws::PlannedStore> stores{store_named("s")};
  client::Time now;
  std::vector<ws::RestoreProgress> events;
  ws::Restorer restorer{
      std::make_unique<ClusterConsumer>(*this),
      5min,
      log(),
      [this](const ws::RestoreProgress& event) { events.push_back(event); },
      {.wall_clock = [this] { return std::chrono::floor<client::Millis>(now.time_since_epoch()).count(); }}};
};

TEST_CASE("A restore reports its batches, and ends whatever the changelog ends in", "[state]") {
  RestoreRig rig;
  rig.kafka.max_poll_records = 2;
  std::string expected;
  SECTION("empty") { expected = "s0 f0 "; }
  SECTION("purged") {
    rig.kafka.logs[first] = {.beginning = 9, .end = 9};
    expected = "s9 f9 ";
  }
  SECTION("only markers") {
    rig.kafka.append_marker(first);
    expected = "s0 f1 ";
  }
  SECTION("compacted, with a marker last") {
    rig.append(first, numbered(0, 5));
    rig.kafka.logs[first].records.erase(rig.kafka.logs[first].records.begin() + 1);
    rig.kafka.append_marker(first);
    expected = "s0 b3 b6 f6 ";
  }
  const auto restoration = rig.start(first);
  rig.run();
  CHECK((restoration->done && !restoration->error));
  CHECK(rig.stages() == expected);
  CHECK(rig.events.back().store == "s");
  CHECK(rig.events.back().records == std::ssize(rig.held(first)));
  CHECK(rig.warnings().empty());
}

TEST_CASE("A restore that is cancelled half way goes on from there, even in another process", "[state]") {
  RestoreRig rig;
  rig.kafka.max_poll_records = 2;
  rig.append(first, numbered(0, 4));
  const auto cancelled = rig.start(first);
  rig.run(1);
  cancelled->cancelled = true;
  rig.run();
  rig.restart();
  rig.start(first);
  rig.run();
  CHECK(rig.stages() == "s0 b2 x2 s2 b4 f4 ");
  CHECK(rig.held(first) == numbered(0, 4));
}

TEST_CASE("A store that does not fit its changelog is rebuilt if no commit relies on it", "[state]") {
  RestoreRig rig;
  rig.append(first, numbered(0, 5));
  rig.start(first);
  rig.run();
  rig.restart();
  rig.kafka.logs[first] = {};
  std::int64_t records = 8;
  std::string reason;
  SECTION("ahead") {
    records = 3;
    reason = "ahead of the changelog's end at 3";
  }
  SECTION("another topic") {
    rig.topic.id = Uuid::random();
    reason = "created again";
  }
  SECTION("purged") {
    rig.kafka.logs[first] = {.beginning = 6, .end = 6};
    reason = "now begins at 6";
  }
  rig.append(first, numbered(100, records));
  rig.start(first);
  rig.run();
  CHECK(rig.held(first) == numbered(100, records));
  CHECK_THAT(rig.warnings(), mentions(reason));
}

TEST_CASE("A store that gains a changelog drops what it had saved without one", "[state]") {
  MapStorage map;
  RestoreRig rig;
  rig.stores = {store_named("s", map.storage())};
  commit(rig.lease(rig.stores)->at("s"), {{"never", "logged"}}, 0);
  rig.restart();
  rig.append(first, numbered(0, 3));
  rig.start(first);
  rig.run();
  CHECK(rig.held(first) == numbered(0, 3));
}

TEST_CASE("An unavailable changelog partition holds up only its own task", "[state]") {
  RestoreRig rig;
  rig.append(first, numbered(0, 3));
  rig.append(second, numbered(0, 3));
  if (GENERATE(true, false)) {
    rig.topic.leaders[0] = -1;
  } else {
    rig.silent = {first};
  }
  const auto stalled = rig.start(first);
  const auto other = rig.start(second);
  rig.run();
  CHECK((other->done && !other->error && !stalled->done));

  const bool comes_back = GENERATE(true, false);
  if (comes_back) {
    rig.topic.leaders[0] = 1;
    rig.silent = {};
  }
  rig.now += 5min;
  rig.run();
  CHECK(stalled->done);
  CHECK(stalled->error.has_value() == !comes_back);
}

TEST_CASE("A record that the store cannot take fails its task, and names its offset", "[state]") {
  RestoreRig rig;
  rig.append(first, numbered(0, 3));
  SECTION("a key of another kind of store") { rig.stores[0].spec.layout = {detail::StoreKind::window, 1000}; }
  SECTION("a format of another release") {
    rig.stores[0].spec.check_restored = [](const RecordView&) { return Error(ErrorCode::corrupt_message, "unknown"); };
  }
  const auto restoration = rig.start(first);
  rig.run();
  REQUIRE(restoration->error);
  CHECK_THAT(restoration->error->message(), mentions("partition s-changelog-0, offset 0"));
  CHECK(rig.registry->offset_sums().at({}) == 0);
}

TEST_CASE("A standby follows its changelog, and its promotion reads only the tail", "[state]") {
  RestoreRig rig;
  const auto state = rig.lease(rig.stores);
  const auto standby = rig.restorer.follow({}, state, {{first, &state->at("s")}});
  rig.run();
  rig.append(first, numbered(0, 3));
  rig.kafka.restore_errors = {Error(ErrorCode::network_error, "unreachable")};
  rig.run();
  CHECK(!standby->done);
  CHECK(rig.registry->offset_sums().at({}) == 3);

  rig.append(first, numbered(3, 1));
  standby->cancelled = true;
  const auto promoted = rig.restorer.restore({}, state, {{first, &state->at("s")}});
  rig.run();
  CHECK((standby->done && promoted->done));
  CHECK(rig.stages() == "s3 b4 f4 ");
  CHECK(rig.kafka.restored_records == 4);
}

TEST_CASE("A standby that reads on after a long break is rebuilt, if compaction has been at work", "[state]") {
  RestoreRig rig;
  rig.append(first, numbered(0, 3));
  rig.start(first, ws::TaskRole::standby);
  rig.run();
  const bool is_cut_off = GENERATE(false, true);
  if (is_cut_off) rig.silent = {first};
  for (int hours = 0; hours < 25; ++hours) {
    rig.now += 1h;
    rig.run(1);
  }
  rig.silent = {};
  // All that is left of a key and its delete.
  rig.kafka.logs[first].records.pop_front();
  rig.kafka.append_marker(first);
  rig.append(first, numbered(3, 1));
  rig.run();
  CHECK(rig.held(first) == (is_cut_off ? numbered(1, 3) : numbered(0, 4)));
  CHECK(rig.warnings().empty() == !is_cut_off);
}

TEST_CASE("Standbys wait for a restore, but not for one that is stuck", "[state]") {
  RestoreRig rig;
  rig.kafka.max_poll_records = 2;
  rig.append(first, numbered(0, 2));
  rig.append(second, numbered(0, 20));
  rig.start(first, ws::TaskRole::standby);
  rig.start(second);
  rig.run(5);
  CHECK(rig.held(first).empty());
  SECTION("the restore ends") {}
  SECTION("the restore is stuck") {
    rig.kafka.withheld = {second};
    rig.now += 3s;
  }
  rig.run();
  CHECK(rig.held(first) == numbered(0, 2));
}

TEST_CASE("A restorer that has stopped holds no lease", "[state]") {
  RestoreRig rig;
  rig.start(first, ws::TaskRole::standby);
  rig.run();
  rig.restorer.stop();
  rig.start(second);
  CHECK((rig.registry->try_lease({0, 0}) && rig.registry->try_lease({0, 1})));
}

}  // namespace
}  // namespace weir::test::restorer_test
