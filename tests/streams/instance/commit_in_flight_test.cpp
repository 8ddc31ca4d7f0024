#include <chrono>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "tests/streams/support/fake_kafka.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::commit_in_flight_test {
namespace {

namespace ws = streams;
using namespace std::chrono_literals;
using Strings = std::vector<std::string>;

const TopicPartition in{"in", 0};

/// Appends each value to what its key has stored, and forwards the result. Two values do more.
void obey(Scripted<>& self, const ws::Record<std::string, std::string>& record) {
  if (record.value == "throw") throw std::runtime_error("out of cheese");
  if (record.value == "commit") self.context().request_commit();
  auto& store = self.context().store<std::string, std::string>("store");
  const std::string joined = store.get(record.key).value_or("") + record.value;
  store.put(record.key, joined);
  self.forward({record.key, joined, record.timestamp});
}

/// The commit of the record "1" has no answer yet, and "2" has been processed since.
struct FlyingRig : ThreadRig {
  FlyingRig() : ThreadRig(scripted_topology({.process = obey})) {
    kafka.hold_commits = true;
    kafka.append(in, "k", "1");
    commit();
    kafka.append(in, "k", "2");
    run();
  }

  std::shared_ptr<const ws::CommittedStore> store() const { return registry.find({0, 0}, "store"); }

  std::string promoted() const {
    const auto entry = store()->copy("k").value();
    return entry ? entry->value : "";
  }
};

TEST_CASE("Processing goes on while offsets are in flight, and their answer promotes only what they cover") {
  FlyingRig rig;
  rig.commit();
  CHECK(rig.kafka.calls == Strings{"flush"});
  CHECK(rig.promoted().empty());

  rig.kafka.hold_commits = false;
  rig.thread.run_once();
  CHECK(rig.promoted() == "1");
  CHECK(rig.store()->changelog_offset() == 1);
  rig.thread.run_once();
  CHECK(rig.promoted() == "12");
  CHECK(rig.store()->changelog_offset() == 2);
  CHECK(rig.kafka.offset_of(in) == 2);
  CHECK(rig.read("out") == Strings{"k=1", "k=12"});
}

TEST_CASE("A commit that fails in flight promotes nothing until it has been repeated") {
  FlyingRig rig;
  rig.kafka.commit_errors.assign(2, Error(ErrorCode::not_coordinator, "moved"));
  rig.kafka.hold_commits = false;
  rig.thread.run_once();
  CHECK(rig.kafka.commit_errors.empty());
  CHECK(rig.promoted().empty());
  rig.thread.run_once();
  CHECK(rig.promoted() == "12");
  CHECK(rig.kafka.offset_of(in) == 2);
}

TEST_CASE("A commit in flight that the group refuses takes the later work with it") {
  FlyingRig rig;
  rig.kafka.commit_errors = {Error(ErrorCode::illegal_generation, "too late")};
  rig.kafka.hold_commits = false;
  rig.thread.run_once();
  CHECK(rig.thread.state() == ws::ThreadState::partitions_revoked);
  CHECK(rig.promoted().empty());
  CHECK(rig.kafka.committed.empty());
}

TEST_CASE("A commit that must be waited for takes in the one in flight") {
  FlyingRig rig;
  std::string expected = "12";
  SECTION("a processor asks for it") {
    rig.kafka.append(in, "k", "commit");
    expected += "commit";
    rig.run();
  }
  SECTION("the task is revoked") {
    rig.assign({});
    rig.run();
  }
  SECTION("the thread ends") { rig.thread.commit_last(); }
  CHECK(rig.promoted() == expected);
  CHECK(rig.kafka.offset_of(in) == rig.kafka.logs[in].end);
}

TEST_CASE("A join or a failure leaves the stores as of the commit that was in flight") {
  FlyingRig rig;
  SECTION("a join") {
    rig.kafka.hold_rebalance = rig.kafka.members[1].must_join = true;
    rig.run();
  }
  SECTION("a failure") {
    rig.kafka.append(in, "k", "throw");
    CHECK_THROWS_WITH(rig.run(), mentions("out of cheese"));
    rig.thread.close();
  }
  CHECK(rig.kafka.offset_of(in) == 1);
  CHECK(rig.promoted() == "1");
}

TEST_CASE("Sealed offsets are not repeated for a task that has gone") {
  FlyingRig rig;
  // The one in flight, its repeat before the join, and that of the revoked task.
  rig.kafka.commit_errors.assign(3, Error(ErrorCode::timed_out, "no answer"));
  rig.assign({{0, 1}});
  rig.kafka.append({"in", 1}, "k", "1");
  rig.run();
  rig.kafka.hold_commits = false;
  rig.commit();
  CHECK(rig.kafka.offset_of({"in", 1}) == 1);
  CHECK(rig.kafka.offset_of(in) == -1);
  CHECK(rig.promoted().empty());
}

TEST_CASE("Windows expire by the time that was committed, and not by the time since") {
  ws::Builder builder;
  builder.stream<std::string, std::string>("in")
      .group_by_key()
      .windowed_by(ws::TimeWindows{.size = 10ms, .grace = 0ms})
      .count({.name = "counts"});
  ThreadRig rig(builder.build());
  rig.kafka.hold_commits = true;
  rig.kafka.append(in, "k", "v", 1'000);
  rig.commit();
  rig.kafka.append(in, "k", "v", 900'000);
  rig.run();
  rig.kafka.hold_commits = false;
  rig.run();
  const auto store = rig.registry.find({0, 0}, "counts");
  REQUIRE(rig.kafka.offset_of(in) == 1);
  CHECK(store->expiry_limit().load() <= 1'000);
  rig.commit();
  CHECK(store->expiry_limit().load() > 1'000);
}

}  // namespace
}  // namespace weir::test::commit_in_flight_test
