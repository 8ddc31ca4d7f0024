#include "streams/src/restore/changelog_loader.hpp"

#include <chrono>
#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "streams/src/instance/global_thread.hpp"
#include "tests/streams/support/fake_kafka.hpp"
#include "tests/streams/support/state_rig.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::changelog_loader_test {
namespace {

namespace ws = streams;
using namespace std::chrono_literals;
using Holds = ws::ChangelogLoader::Holds;

const TopicPartition first{"log", 0};
const TopicPartition second{"log", 1};

/// Two partitions of four records each, which come two at a time.
struct LoaderRig {
  LoaderRig() {
    kafka.max_poll_records = 2;
    for (const char* key : {"a", "b", "c", "d"}) {
      kafka.append(first, key, "");
      kafka.append(second, key, "");
    }
  }

  void begin(const TopicPartition& partition, std::int64_t offset, Holds holds, bool is_awaited = true) {
    const auto bounds = loader.look_up(ws::Partitions{partition}, {}).at(partition).value();
    loader.begin({{}, "s", partition, bounds, offset, holds, is_awaited});
  }

  /// The keys of one poll.
  std::string read(const ws::Partitions& partitions) {
    loader.assign(partitions).value();
    const auto batch = loader.read({}).value();
    std::string keys;
    for (const PartitionRecords& run : batch.runs) {
      for (const RecordView& record : run.records) keys += *record.key;
      loader.advance(run, std::ssize(run.records));
    }
    for (const auto& lost : batch.lost) keys += lost.may_miss_deletes ? "missed deletes" : "lost";
    return keys;
  }

  ws::ChangelogLoader::Listener listener() {
    return [this](const ws::RestoreProgress& event) {
      heard += fmt::format("{}{} ", "sbfx"[static_cast<int>(event.stage)], event.offset);
    };
  }

  FakeKafka kafka;
  ws::ChangelogHistory history;
  std::string heard;
  ws::ChangelogLoader loader{
      kafka.open_restore_consumer("").value(), history, [this] { return kafka.now().wall; }, {}, listener()};
};

TEST_CASE("A load goes on from its offset after a pause, and from the new one when it begins again", "[state]") {
  LoaderRig rig;
  rig.begin(first, 0, Holds::nothing);
  rig.begin(second, 3, Holds::earlier_records, false);
  CHECK(rig.read({first}) == "ab");
  CHECK(rig.read({second}) == "d");
  CHECK(rig.loader.is_loading());
  CHECK(rig.read({first}) == "cd");
  CHECK_FALSE(rig.loader.is_loading());
  rig.begin(first, 1, Holds::earlier_records);
  CHECK(rig.read({first}) == "bc");
  rig.loader.end_all();
  CHECK(rig.heard == "s0 b2 b4 f4 s1 b3 x3 ");
}

TEST_CASE("A run that skips what may have been a delete is kept from a store with earlier records", "[state]") {
  const Holds holds = GENERATE(Holds::nothing, Holds::earlier_records, Holds::last_copy);
  LoaderRig rig;
  rig.kafka.logs[first].records.pop_front();
  rig.begin(first, 0, holds);
  CHECK(rig.read({first}) == (holds == Holds::earlier_records ? "missed deletes" : "bc"));
}

TEST_CASE("The loader tells a lost place from other failures, and from a stop", "[state]") {
  LoaderRig rig;
  rig.begin(first, 0, Holds::nothing);
  const Error unreachable(ErrorCode::network_error, "unreachable");
  rig.kafka.restore_errors = {Error(ErrorCode::log_truncated, "gone").with_partition(first), unreachable, unreachable};
  CHECK(rig.read({first}) == "lost");
  CHECK_THROWS_WITH(rig.read({first}), mentions("unreachable"));
  std::stop_source stop;
  stop.request_stop();
  CHECK(rig.loader.read(stop.get_token()).value().runs.empty());
}

TEST_CASE("A restore that loses its place and then moves away is reported as suspended", "[state]") {
  LoaderRig rig;
  StateRig local;
  const auto state = local.lease({store_named("s")});
  ws::Restorer restorer(rig.kafka.open_restore_consumer("").value(), 5min, {}, rig.listener());
  const auto restoration = restorer.restore({}, state, {{first, &state->at("s")}});
  restorer.run_once({}, {});
  rig.kafka.restore_errors = {Error(ErrorCode::log_truncated, "gone").with_partition(first)};
  restorer.run_once({}, {});
  restoration->cancelled = true;
  restorer.run_once({}, {});
  CHECK(rig.heard == "s0 b2 x2 ");
}

TEST_CASE("Global stores are loaded however many of them have lost their places", "[state]") {
  FakeKafka kafka;
  ws::Builder builder;
  for (const char* topic : {"a", "b", "c", "d"}) {
    builder.global_table<std::string, std::string>(topic, {}, {.name = topic});
    kafka.append({topic, 0}, "key", "value");
    kafka.restore_errors.push_back(Error(ErrorCode::log_truncated, "gone").with_partition({topic, 0}));
  }
  const ws::Config config = ThreadRig::default_config();
  const ws::Plan plan = ws::make_plan(builder.build(), "app").value();
  ws::StateRegistry registry;
  ws::Restorer restorer(kafka.open_restore_consumer("").value(), config.task_timeout, {});
  ws::GlobalStores stores(plan);
  std::stop_source stop;
  ws::InstanceServices services{config, plan, kafka, registry, restorer, {}, {}, {}};
  services.stop = stop.get_token();
  services.globals = &stores;
  ws::keep_global_stores(services, {}, [&](bool /*loaded*/) { stop.request_stop(); });
  CHECK(stores.are_loaded());
  CHECK(kafka.restored_records == 4);
}

}  // namespace
}  // namespace weir::test::changelog_loader_test
