#include <algorithm>

#include "streams/src/output/repartition_purger.hpp"
#include "tests/streams/support/fake_kafka.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::exactly_once_test {
namespace {

namespace ws = streams;
using namespace std::chrono_literals;
using Strings = std::vector<std::string>;

const TopicPartition in{"in", 0};
const TopicPartition other_in{"in", 1};
const Error timeout(ErrorCode::timed_out, "no answer");

ws::Config exactly_once() {
  ws::Config config = ThreadRig::default_config();
  config.processing_guarantee = ws::ProcessingGuarantee::exactly_once_v2;
  config.statestore_cache_max_bytes = 0;
  return config;
}

/// Has committed one count, and has a second in its open transaction.
struct TransactingRig : ThreadRig {
  TransactingRig() : ThreadRig(counting_topology(), exactly_once()) {
    kafka.append(in, "k", "v");
    commit();
    kafka.append(in, "k", "v");
    run();
  }

  void count_once_more() {
    commit();
    kafka.append(in, "k", "v");
    commit();
  }
};

TEST_CASE("A thread fences its last life, and then commits outputs, changelogs and offsets together") {
  TransactingRig rig;
  CHECK(rig.kafka.transactional_ids == Strings{"app-" + to_string(rig.services.process_id) + "-1"});
  CHECK(rig.kafka.calls == Strings{"init", "flush", "commit"});
  CHECK(rig.read("out") == Strings{"k=1"});
  CHECK(rig.read("app-counts-changelog").size() == 1);
  CHECK(rig.kafka.offset_of(in) == 1);
}

TEST_CASE("Transaction markers do not hold back a store's changelog offset") {
  TransactingRig rig;
  rig.count_once_more();
  rig.assign({});
  rig.run();
  rig.assign({{0, 0}});
  rig.count_once_more();
  CHECK(rig.kafka.restored_records == 0);
  CHECK(rig.read("out") == Strings{"k=1", "k=2", "k=3", "k=4"});
}

TEST_CASE("A thread whose transaction is lost or in doubt renews its producer, and counts each record once") {
  TransactingRig rig;
  SECTION("the commit is refused") {
    using enum ErrorCode;
    const ErrorCode code = GENERATE(producer_fenced, invalid_txn_state, illegal_generation, timed_out);
    rig.kafka.commit_errors = {Error(code, "no").with_recovery(Recovery::fatal)};
  }
  SECTION("the commit took effect, but its answer was lost") { rig.kafka.lost_commit_answers = {timeout}; }
  SECTION("a send is refused") {
    rig.kafka.send_errors = {Error(ErrorCode::invalid_producer_epoch, "no").with_recovery(Recovery::abort_transaction)};
    rig.kafka.append(other_in, "other", "v");
    rig.assign({{0, 0}, {0, 1}});
  }
  SECTION("the group has dropped it") { rig.kafka.members[1].expelled = true; }
  rig.commit();
  rig.count_once_more();
  Strings counts = rig.read("out");
  std::erase(counts, "other=1");
  CHECK(counts == Strings{"k=1", "k=2", "k=3"});
  CHECK(rig.kafka.offset_of(in) == 3);
  CHECK(std::ranges::count(rig.kafka.calls, "init") == 2);
}

TEST_CASE("Fencing never uses up task.timeout.ms, but timeouts do") {
  TransactingRig rig;
  const bool fenced = GENERATE(true, false);
  rig.kafka.commit_errors.assign(100, fenced ? Error(ErrorCode::producer_fenced, "fenced") : timeout);
  rig.commit();
  rig.kafka.elapsed += rig.config.task_timeout;
  if (fenced) {
    CHECK_NOTHROW(rig.commit());
  } else {
    CHECK_THROWS_WITH(rig.commit(), mentions("cannot commit: no answer"));
  }
}

TEST_CASE("task.timeout.ms stops counting once the producer has recovered") {
  TransactingRig rig;
  SECTION("a commit that timed out had taken effect") { rig.kafka.lost_commit_answers = {timeout}; }
  SECTION("the next producer was slow to start") {
    rig.kafka.lost_commit_answers = {Error(ErrorCode::producer_fenced, "fenced")};
    rig.kafka.init_errors = {timeout};
  }
  rig.commit();
  rig.kafka.elapsed += 2 * rig.config.task_timeout;
  rig.run();
  rig.kafka.commit_errors = rig.kafka.init_errors = {timeout};
  rig.kafka.append(in, "k", "v");
  rig.commit();
  rig.commit();
  CHECK(rig.read("out") == Strings{"k=1", "k=2", "k=3"});
}

TEST_CASE("A refused record that the handler lets pass is left out of a transaction that commits") {
  auto config = exactly_once();
  const bool skips = GENERATE(true, false);
  if (skips) config.production_exception_handler = ws::Handling::skip;
  ThreadRig rig(counting_topology(), config);
  rig.kafka.delivery_errors.emplace("out", Error(ErrorCode::message_too_large, "too large"));
  rig.kafka.append(in, "k", "v");
  if (skips) {
    rig.commit();
  } else {
    CHECK_THROWS_WITH(rig.commit(), mentions("too large"));
  }
  rig.thread.close();
  CHECK(rig.kafka.calls.back() == (skips ? "commit" : "abort"));
  CHECK(rig.read("app-counts-changelog").size() == (skips ? 1 : 0));
}

TEST_CASE("A dead letter waits for the end of a join") {
  auto config = exactly_once();
  config.deserialization_exception_handler = ws::Handling::dead_letter;
  config.errors_dead_letter_queue_topic_name = "dead";
  ThreadRig rig(scripted_topology({}), config);
  rig.run();
  rig.kafka.times_out_transactions = rig.kafka.hold_rebalance = rig.kafka.members[1].must_join = true;
  rig.kafka.append(in, "k", std::nullopt);
  rig.run();
  rig.kafka.elapsed += 1min;
  rig.kafka.hold_rebalance = false;
  rig.commit();
  CHECK(rig.read("dead") == Strings{"k=null"});
  CHECK(std::ranges::count(rig.kafka.calls, "abort") == 0);
}

TEST_CASE("No transaction is open from the hand-over of a join to the assignment") {
  TransactingRig rig;
  rig.kafka.hold_rebalance = rig.kafka.members[1].must_join = true;
  rig.run();
  CHECK(rig.kafka.offset_of(in) == 2);
  rig.kafka.calls.clear();
  rig.kafka.send_errors = {Error(ErrorCode::illegal_state, "nothing may be sent")};
  rig.count_once_more();
  CHECK(rig.kafka.calls.empty());
  rig.kafka.send_errors = {};
  rig.kafka.hold_rebalance = false;
  rig.commit();
  CHECK(rig.read("out") == Strings{"k=1", "k=2", "k=3"});
}

TEST_CASE("A request to shut down is obeyed although the commit before its rebalance was lost") {
  TransactingRig rig;
  rig.kafka.commit_errors = {timeout};
  rig.kafka.members[1].assignment = {.error = Error(ErrorCode::shutdown_requested, "asked to shut down")};
  rig.kafka.members[1].must_join = true;
  CHECK_THROWS_WITH(rig.thread.run_once(), mentions("asked to shut down"));
}

TEST_CASE("What a revoked task could not commit rides in no later transaction") {
  const auto write_on_close = [](Scripted<>& self) {
    if (self.context().task_id().partition == 0) self.context().store<std::string, std::string>("store").put("a", "b");
  };
  ThreadRig rig(scripted_topology({.process = [](Scripted<>& self, const auto& record) { self.forward(record); },
                                   .close = write_on_close}),
                exactly_once());
  rig.assign({{0, 0}, {0, 1}});
  rig.run();
  rig.kafka.commit_errors = {timeout};
  rig.assign({{0, 1}});
  rig.kafka.append(other_in, "k", "v");
  rig.commit();
  CHECK(rig.kafka.commit_errors.empty());
  CHECK(rig.read("out") == Strings{"k=v"});
  CHECK(rig.read("app-store-changelog").empty());
}

TEST_CASE("A punctuator's transaction carries an offset, so that the group can refuse a zombie's") {
  const auto schedule = [](Scripted<>& self) {
    self.context().schedule(100ms, ws::PunctuationType::wall_clock_time,
                            [&self](Timestamp now) { self.forward({"tick", "v", now}); });
  };
  ThreadRig rig(scripted_topology({.init = schedule}), exactly_once());
  rig.commit();
  CHECK(rig.read("out") == Strings{"tick=v"});
  CHECK(rig.kafka.offset_of(in) == 0);
}

TEST_CASE("Only repartition topics are purged, and only up to a commit that is known to have succeeded") {
  ws::Topology topology;
  const auto source = topology.add_source<std::string, std::string>("source", {"in"});
  topology.add_sink("sink", "out", {topology.add_repartition("r", {source})});
  ThreadRig rig(topology, GENERATE(exactly_once(), ThreadRig::default_config()));
  ws::RepartitionPurger purger(rig.plan, rig.kafka, {});
  rig.services.purger = &purger;
  const TopicPartition repartition{"app-r-repartition", 0};
  rig.kafka.append(in, "k", "v");
  rig.commit();
  rig.commit();
  const std::int64_t consumed = rig.kafka.offset_of(repartition);
  REQUIRE(consumed > 0);

  rig.kafka.append(repartition, "k", "v");
  rig.kafka.commit_errors.assign(100, timeout);
  rig.commit();
  purger.purge({});
  CHECK(rig.kafka.logs[repartition].beginning == consumed);
  CHECK(rig.kafka.logs[in].beginning == 0);
}

}  // namespace
}  // namespace weir::test::exactly_once_test
