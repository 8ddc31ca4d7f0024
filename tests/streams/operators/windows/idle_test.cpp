#include <memory>
#include <optional>
#include <string>

#include "streams/src/task/time/idle_progress.hpp"
#include "tests/support/catch.hpp"

namespace weir::streams {
namespace {

/// Topics of one partition.
struct FakeOffsets final : OffsetSource {
  Result<Positions> ends(const SourceTopics& topics) override {
    if (!reachable) return Error(ErrorCode::timed_out, "no broker");
    return Positions{{{topics.names.front(), 0}, end[topics.names.front()]}};
  }
  Result<Offsets> committed() override {
    if (!reachable) return Error(ErrorCode::timed_out, "no broker");
    return Offsets{{{"in", 0}, {committed_offset}}};
  }
  Result<Positions> beginnings(const std::vector<TopicPartition>& /*partitions*/) override { return Positions{}; }

  std::map<std::string, std::int64_t> end;
  std::int64_t committed_offset = 0;
  bool reachable = true;
};

/// A task that reads "middle", which another sub-topology fills from "in".
struct IdleRig {
  /// Returns "since-until", or "" if there is no news.
  std::string step(Timestamp now) {
    if (auto horizon = probe.step(offsets, now)) latest = horizon;
    const auto caught_up = progress.update(
        latest, now, [&](const Horizon& horizon) { return position >= horizon.ends.at({"middle", 0}); });
    return caught_up ? std::to_string(caught_up->since) + "-" + std::to_string(caught_up->until) : "";
  }

  FakeOffsets offsets;
  InputProbe probe{{SourceTopics{.names = {"in"}}, SourceTopics{.names = {"middle"}}}, 100, 0};
  std::shared_ptr<const Horizon> latest;
  IdleProgress progress;
  std::int64_t position = 0;
};

TEST_CASE("a task is caught up only as of what it and a busy upstream have processed") {
  IdleRig rig;
  CHECK(rig.step(10) == "0-10");
  rig.offsets.end["in"] = 5;
  CHECK(rig.step(20).empty());
  rig.offsets.end = {{"in", 9}, {"middle", 3}};
  rig.offsets.committed_offset = 5;
  CHECK(rig.step(30).empty());
  rig.position = 3;
  CHECK(rig.step(40) == "0-20");
}

TEST_CASE("time without a cluster does not count as idle") {
  IdleRig rig;
  CHECK(rig.step(10) == "0-10");
  rig.offsets.reachable = false;
  CHECK(rig.step(20).empty());
  rig.offsets.reachable = true;
  CHECK(rig.step(30) == "30-30");
  CHECK(rig.step(40) == "30-40");
}

TEST_CASE("time spent lagging does not count as idle, here or upstream") {
  const bool upstream = GENERATE(false, true);
  IdleRig rig;
  rig.offsets.end[upstream ? "in" : "middle"] = 1;
  for (Timestamp now = 10; now < 200; now += 10) CHECK(rig.step(now).empty());
  rig.offsets.committed_offset = rig.position = 1;
  rig.step(200);
  CHECK(rig.step(210) == (upstream ? "210-210" : "200-210"));
}

TEST_CASE("a jump of the wall clock does not count as idle") {
  IdleRig rig;
  CHECK(rig.step(1'000) == "1000-1000");
  CHECK(rig.step(500) == "500-500");
}

}  // namespace
}  // namespace weir::streams
