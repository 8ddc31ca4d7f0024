#include <atomic>
#include <thread>
#include <utility>

#include <weir/metrics.hpp>

#include "client/src/host/host.hpp"
#include "streams/src/instance/instance.hpp"
#include "tests/conformance/client/local_server.hpp"
#include "tests/streams/support/fake_kafka.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::runtime_test {
namespace {

namespace ws = streams;
using namespace std::chrono_literals;
using Strings = std::vector<std::string>;
using States = std::vector<ws::State>;
using ws::State;
using ws::ThreadState;

const TopicPartition in{"in", 0};
const Error timeout(ErrorCode::timed_out, "no answer");
const Error rebalancing(ErrorCode::rebalance_in_progress, "the group is rebalancing");

void forward(Scripted<>& self, const ws::Record<std::string, std::string>& record) { self.forward(record); }

/// A counting rig that has processed one record and committed nothing.
struct BusyRig : ThreadRig {
  explicit BusyRig(ws::Config settings = default_config()) : ThreadRig(counting_topology(), std::move(settings)) {
    kafka.append(in, "k", "v");
    run();
  }

  bool has_committed_state() { return registry.try_lease({0, 0})->at("counts").get("k").has_value(); }
};

TEST_CASE("A thread moves through its states") {
  using enum ThreadState;
  BusyRig rig;
  rig.assign({{0, 1}});
  rig.run();
  rig.thread.commit_last();
  rig.thread.close();
  CHECK(rig.states == std::vector{starting, partitions_assigned, running, partitions_revoked, partitions_assigned,
                                  running, pending_shutdown, dead});
  CHECK(rig.kafka.members[1].left);
  CHECK(rig.kafka.members[1].joins.back().tasks == std::vector<ws::AssignedTask>{{{0, 0}}});
}

TEST_CASE("A commit comes at its interval, after a flush") {
  BusyRig rig;
  rig.kafka.elapsed += 999ms;
  rig.run();
  CHECK(rig.kafka.calls.empty());
  rig.kafka.elapsed += 1ms;
  rig.run();
  CHECK(rig.kafka.calls == Strings{"flush", "commit"});
  CHECK(rig.kafka.offset_of(in) == 1);
}

TEST_CASE("Batches grow by one, and are halved by a commit that a processor asks for") {
  std::vector<std::int64_t> commits;
  const FakeKafka* kafka = nullptr;
  const auto process = [&](Scripted<>& self, const auto&) {
    if (commits.empty() || commits.back() != kafka->offset_of(in)) commits.push_back(kafka->offset_of(in));
    if (self.context().record_metadata()->offset >= 21) self.context().request_commit();
  };
  ThreadRig rig(scripted_topology({.process = process}));
  kafka = &rig.kafka;
  for (int i = 0; i < 34; ++i) rig.kafka.append(in, "k", "v");
  rig.run();
  // Batches of 1 to 7, then 3, 1, 1 and 1.
  CHECK(commits == std::vector<std::int64_t>{-1, 28, 31, 32, 33});
}

TEST_CASE("Full stores commit early, and stop processing while they cannot") {
  auto config = ThreadRig::default_config();
  config.statestore_uncommitted_max_bytes = 1000;
  BusyRig rig(config);
  CHECK(rig.kafka.offset_of(in) == -1);
  rig.kafka.hold_rebalance = rig.kafka.members[1].must_join = true;
  rig.kafka.append(in, std::string(1000, 'k'), "v");
  rig.run();
  rig.kafka.append(in, "later", "v");
  rig.run();
  rig.kafka.hold_rebalance = false;
  rig.run();
  CHECK(rig.kafka.offset_of(in) == 2);
  rig.commit();
  CHECK(rig.kafka.offset_of(in) == 3);
}

TEST_CASE("No commit follows a record that was not delivered") {
  const Error refused(ErrorCode::message_too_large, "too large");
  BusyRig rig;
  rig.kafka.delivery_errors.emplace(GENERATE("out", "app-counts-changelog"), refused);
  const auto how = GENERATE(as<std::string>(), "periodic", "revoked", "closing");
  if (how == "revoked") rig.assign({});
  CHECK_THROWS_WITH(how == "closing" ? rig.thread.commit_last() : rig.commit(), mentions("too large"));
  rig.thread.close();
  CHECK(std::ranges::count(rig.kafka.calls, "commit") == 0);
  CHECK(!rig.has_committed_state());
}

TEST_CASE("A processor cannot hide a failed send by catching it") {
  const auto process = [](Scripted<>& self, const auto& record) {
    CHECK_THROWS(self.forward(record));
    self.context().request_commit();
  };
  ThreadRig rig(scripted_topology({.process = process}));
  rig.kafka.append(in, "k", "v");
  rig.kafka.send_errors = {Error(ErrorCode::message_too_large, "too large")};
  CHECK_THROWS_WITH(rig.run(), mentions("too large"));
  CHECK(rig.kafka.committed.empty());
}

TEST_CASE("A delivery that times out sends the thread back to its last commit, until task.timeout.ms") {
  BusyRig rig;
  rig.kafka.delivery_errors = {{"out", timeout}, {"app-counts-changelog", timeout}};
  rig.kafka.elapsed += 1s;
  rig.thread.run_once();
  CHECK(rig.kafka.committed.empty());
  SECTION("the broker comes back") {
    rig.kafka.delivery_errors = {};
    rig.commit();
    CHECK(rig.read("out") == Strings{"k=1"});
    CHECK(rig.kafka.offset_of(in) == 1);
  }
  SECTION("it stays away") {
    rig.kafka.elapsed += rig.config.task_timeout;
    CHECK_THROWS_WITH(rig.commit(), mentions("no answer"));
  }
}

TEST_CASE("A commit that fails for now is tried again with the same tasks") {
  BusyRig rig;
  rig.kafka.commit_errors = {GENERATE(timeout, rebalancing)};
  rig.commit();
  CHECK(rig.kafka.offset_of(in) == 1);
  CHECK(rig.read("out") == Strings{"k=1"});
}

TEST_CASE("Commits that keep timing out fail the thread after task.timeout.ms") {
  BusyRig rig;
  rig.kafka.commit_errors.assign(100, timeout);
  rig.commit();
  rig.kafka.elapsed += rig.config.task_timeout;
  CHECK_THROWS_WITH(rig.run(), mentions("cannot commit: no answer"));
}

TEST_CASE("The commit of revoked tasks starts task.timeout.ms anew") {
  BusyRig rig;
  // The time counts from the failure of the blocking commit, which follows that of the one in the background.
  rig.kafka.commit_errors = {timeout, timeout};
  rig.kafka.elapsed += 1s;
  rig.thread.run_once();
  rig.thread.run_once();
  REQUIRE(rig.kafka.committed.empty());
  rig.assign({});
  rig.run();

  rig.kafka.elapsed += rig.config.task_timeout;
  rig.kafka.commit_errors = {timeout, timeout};
  rig.kafka.append(in, "k", "v");
  rig.assign({{0, 0}});
  rig.commit();
  CHECK(rig.kafka.offset_of(in) == 2);
}

TEST_CASE("Transient errors in a poll or in reading the committed offsets pass, and others do not") {
  ThreadRig rig(counting_topology());
  rig.kafka.poll_errors = {Error(ErrorCode::network_error, "unreachable")};
  rig.kafka.committed_errors = {timeout};
  rig.kafka.append(in, "k", "v");
  rig.commit();
  CHECK(rig.read("out") == Strings{"k=1"});
  rig.kafka.poll_errors = {Error(ErrorCode::corrupt_batch, "bad checksum")};
  CHECK_THROWS_WITH(rig.run(), mentions("bad checksum"));
}

TEST_CASE("A thread that has lost its tasks rolls back, rejoins and goes on from the last commit") {
  BusyRig rig;
  rig.kafka.hold_rebalance = true;
  SECTION("a commit is refused") {
    rig.kafka.commit_errors = {Error(GENERATE(ErrorCode::illegal_generation, ErrorCode::unknown_member_id), "")};
  }
  SECTION("the consumer says so") { rig.kafka.members[1].expelled = true; }
  rig.commit();
  CHECK(rig.thread.state() == ThreadState::partitions_revoked);
  CHECK(rig.kafka.committed.empty());
  CHECK(!rig.has_committed_state());

  rig.kafka.hold_rebalance = false;
  rig.commit();
  // At least once: the changelog had the first result.
  CHECK(rig.read("out") == Strings{"k=1", "k=2"});
  CHECK(rig.kafka.offset_of(in) == 1);
}

TEST_CASE("Under at-least-once, a thread does no work while it is unsure of its session") {
  BusyRig rig;
  rig.commit();
  rig.kafka.lease->hold_until(rig.kafka.now().steady);
  rig.kafka.append(in, "k", "v");
  rig.commit();
  CHECK(rig.read("out") == Strings{"k=1"});
  rig.kafka.lease->hold_until(client::never);
  rig.commit();
  CHECK(rig.read("out") == Strings{"k=1", "k=2"});
}

TEST_CASE("A fenced thread keeps no task from a rebalance that ends while it gives up its partitions") {
  BusyRig rig;
  auto& member = rig.kafka.members[1];
  member.parting_assignment = std::exchange(member.assignment, {});
  rig.kafka.commit_errors = {Error(ErrorCode::illegal_generation, "too late")};
  rig.commit();
  CHECK(rig.thread.state() == ThreadState::running);
  CHECK(rig.registry.try_lease({0, 0}));
}

TEST_CASE("Tasks work through a rebalance, but commit only once they are revoked") {
  BusyRig rig;
  rig.kafka.hold_rebalance = true;
  rig.assign({});
  rig.kafka.append(in, "k", "v");
  rig.commit();
  CHECK(rig.kafka.calls.empty());
  rig.kafka.hold_rebalance = false;
  rig.run();
  CHECK(rig.kafka.offset_of(in) == 2);
  CHECK(rig.has_committed_state());
}

TEST_CASE("A thread rejoins when its assignment asks for that") {
  BusyRig rig;
  rig.assign({{0, 0}});
  rig.kafka.members[1].assignment.follow_up_rebalance = true;
  rig.run();
  CHECK(rig.kafka.members[1].joins.size() == 3);
}

TEST_CASE("The last commit waits out a rebalance, and covers just what was processed") {
  BusyRig rig;
  SECTION("the commit runs into one") { rig.kafka.commit_errors = {rebalancing}; }
  SECTION("the thread has already joined") {
    rig.kafka.hold_rebalance = true;
    rig.assign(GENERATE(std::vector<ws::TaskId>{}, std::vector<ws::TaskId>{{0, 0}, {0, 1}}));
    rig.run();
    rig.kafka.hold_rebalance = false;
  }
  rig.kafka.append(in, "k", "v");
  rig.kafka.append({"in", 1}, "k", "v");
  rig.thread.commit_last();
  rig.thread.close();
  CHECK(rig.kafka.committed.size() == 1);
  CHECK(rig.kafka.offset_of(in) == 1);
  CHECK(rig.read("out") == Strings{"k=1"});
}

TEST_CASE("The last commit reports work that was lost") {
  BusyRig rig;
  rig.kafka.commit_errors = {Error(ErrorCode::illegal_generation, "too late")};
  CHECK_THROWS_WITH(rig.thread.commit_last(), mentions("too late"));
}

TEST_CASE("Processors start after the restore, and what they store on closing is committed") {
  std::optional<std::string> found;
  const auto store = [](Scripted<>& self) -> auto& { return self.context().store<std::string, std::string>("store"); };
  ThreadRig rig(scripted_topology({.init = [&](Scripted<>& self) { found = store(self).get("old"); },
                                   .close = [&](Scripted<>& self) { store(self).put("new", "2"); }}));
  rig.kafka.append({"app-store-changelog", 0}, "old", "1");
  rig.run();
  rig.thread.commit_last();
  CHECK(found == "1");
  CHECK(rig.read("app-store-changelog") == Strings{"old=1", "new=2"});
}

/// An instance of two threads, with one task each, over a FakeKafka. Its processor fails `failures` times.
class InstanceRig {
 public:
  explicit InstanceRig(ws::Listeners listeners = {}) {
    const auto process = [this](Scripted<>& self, const auto& record) {
      ++processed;
      if (failures-- > 0) throw std::runtime_error("out of cheese");
      forward(self, record);
    };
    ws::Instance::Parts parts{ThreadRig::default_config(),
                              ws::make_plan(scripted_topology({.process = process}), "app").value()};
    parts.config.num_stream_threads = 2;
    parts.listeners.uncaught_error = listeners.uncaught_error;
    parts.listeners.state_changed = [this, also = listeners.state_changed](State from, State to) {
      states.push_back(to);
      if (also) also(from, to);
    };
    auto fake = std::make_unique<FakeKafka>();
    kafka = fake.get();
    kafka->assign(parts.plan, {{0, 0}}, 1);
    kafka->assign(parts.plan, {{0, 1}}, 2);
    parts.restore_consumer = kafka->open_restore_consumer("").value();
    parts.environment = std::move(fake);
    instance.emplace(std::move(parts));
  }

  static void await(const std::function<bool()>& condition) {
    const auto deadline = client::host().now() + 60s;
    while (!condition() && client::host().now() < deadline) std::this_thread::sleep_for(1ms);
    REQUIRE(condition());
  }
  void await(State state) {
    await([&] { return instance->state() == state; });
  }
  void start_and_process_one() {
    instance->start().value();
    await(State::running);
    kafka->append(in, "k", "v");
    await([&] { return processed > 0; });
  }

  std::atomic<int> failures = 0;
  std::atomic<int> processed = 0;
  /// Readable once the instance is closed.
  States states;
  FakeKafka* kafka = nullptr;
  std::optional<ws::Instance> instance;
};

TEST_CASE("An instance starts once, and commits and leaves when it closes") {
  InstanceRig rig;
  CHECK(rig.instance->state() == State::created);
  rig.start_and_process_one();
  CHECK(rig.instance->start().error().code() == ErrorCode::illegal_state);
  CHECK(rig.instance->close({}));
  CHECK(rig.instance->close({}));
  CHECK(rig.states == States{State::rebalancing, State::running, State::pending_shutdown, State::not_running});
  CHECK(rig.kafka->offset_of(in) == 1);
  CHECK((rig.kafka->members[1].left && rig.kafka->members[2].left));
  CHECK(!rig.instance->error());
}

TEST_CASE("An instance that was closed first does not start") {
  InstanceRig rig;
  CHECK(rig.instance->close({}));
  CHECK(!rig.instance->start());
  CHECK(rig.states == States{State::pending_shutdown, State::not_running});
}

TEST_CASE("An instance runs only while all its threads do") {
  ws::Lifecycle lifecycle(2, {}, {});
  REQUIRE(lifecycle.start(2));
  lifecycle.on_thread_state(1, ThreadState::running);
  CHECK(lifecycle.state() == State::rebalancing);
  lifecycle.on_thread_state(2, ThreadState::running);
  CHECK(lifecycle.state() == State::running);
  lifecycle.on_thread_state(1, GENERATE(ThreadState::partitions_revoked, ThreadState::partitions_assigned));
  CHECK(lifecycle.state() == State::rebalancing);
}

TEST_CASE("Threads are added and removed only while the instance runs, and a removed one commits") {
  InstanceRig rig;
  CHECK(rig.instance->add_stream_thread().error().code() == ErrorCode::illegal_state);
  rig.start_and_process_one();
  CHECK(rig.instance->remove_stream_thread({}));
  CHECK(rig.instance->stream_thread_count() == 1);
  CHECK(rig.kafka->offset_of(in) == -1);
  CHECK(rig.instance->remove_stream_thread({}));
  CHECK(rig.kafka->offset_of(in) == 1);
  CHECK(rig.instance->remove_stream_thread({}).error().code() == ErrorCode::illegal_state);

  rig.kafka->append(in, "k", "v");
  CHECK(rig.instance->add_stream_thread());
  InstanceRig::await([&] { return rig.processed == 2; });
  rig.await(State::running);
  CHECK(rig.instance->close({}));
  CHECK(rig.kafka->offset_of(in) == 2);
  CHECK(rig.instance->add_stream_thread().error().code() == ErrorCode::illegal_state);
}

TEST_CASE("An uncaught error stops the instance, and stays readable") {
  ws::Listeners listeners;
  std::atomic<int> asked = 0;
  bool spreads = false;
  SECTION("by default") {}
  SECTION("if the listener throws") {
    listeners.uncaught_error = [](const Error&) -> ws::ErrorResponse { throw std::logic_error("no idea"); };
  }
  SECTION("and all others too, if the listener says so") {
    listeners.uncaught_error = [&](const Error&) { return ++asked, ws::ErrorResponse::shutdown_application; };
    spreads = true;
  }
  InstanceRig rig(listeners);
  rig.failures = 1;
  rig.start_and_process_one();
  rig.await(State::error);
  CHECK(rig.instance->close({}));
  CHECK(States(rig.states.end() - 3, rig.states.end()) ==
        States{State::error, State::pending_shutdown, State::not_running});
  CHECK_THAT(rig.instance->error()->message(), mentions("task 0_0 failed: out of cheese") && mentions("offset 0"));
  CHECK(rig.kafka->committed.empty());
  CHECK((rig.kafka->members[1].joins.back().error == ws::MemberError::shutdown_requested) == spreads);
  CHECK(asked == (spreads ? 1 : 0));
}

TEST_CASE("Threads that fail while the instance is failing change neither its cause nor how it closes") {
  InstanceRig rig;
  rig.kafka->delivery_errors.emplace("out", Error(ErrorCode::message_too_large, "too large"));
  rig.start_and_process_one();
  InstanceRig::await([&] { return rig.failures < 0; });
  rig.failures = 1;
  rig.kafka->append({"in", 1}, "k", "v");
  rig.await(State::error);
  CHECK(rig.instance->close({}));
  CHECK_THAT(rig.instance->error()->message(), mentions("out of cheese"));
}

TEST_CASE("A failed thread may be replaced") {
  InstanceRig rig({.uncaught_error = [](const Error&) { return ws::ErrorResponse::replace_thread; }});
  rig.failures = 2;
  rig.start_and_process_one();
  InstanceRig::await([&] { return rig.processed == 3; });
  rig.await(State::running);
  CHECK(rig.instance->close({}));
  CHECK(rig.kafka->logs[{"out", 0}].records.size() == 1);
  CHECK(std::ranges::count(rig.states, State::error) == 0);
}

TEST_CASE("Another instance's request to shut down overrides the listener") {
  InstanceRig rig({.uncaught_error = [](const Error&) { return ws::ErrorResponse::replace_thread; }});
  rig.kafka->members[1].assignment = {.error = Error(ErrorCode::shutdown_requested, "asked to shut down")};
  CHECK_THAT(rig.instance->run({}).error().message(), mentions("asked to shut down"));
}

TEST_CASE("run() returns why no broker answered at the start") {
  InstanceRig rig;
  rig.kafka->start_error = timeout;
  CHECK_THAT(rig.instance->run({}).error().message(), mentions("cannot start: no answer"));
  CHECK(rig.states == States{State::rebalancing, State::error, State::pending_shutdown, State::not_running});
}

TEST_CASE("run() ends on a stop, or when a listener closes the instance") {
  std::stop_source stop;
  std::optional<InstanceRig> rig;
  const bool closes = GENERATE(false, true);
  rig.emplace(ws::Listeners{.state_changed = [&](State, State to) {
    if (to == State::running) closes ? rig->instance->close({}).value() : void(stop.request_stop());
  }});
  CHECK(rig->instance->run(stop.get_token()));
  CHECK(rig->states == States{State::rebalancing, State::running, State::pending_shutdown, State::not_running});
}

TEST_CASE("close() returns at its deadline when the brokers do not answer") {
  InstanceRig rig;
  rig.start_and_process_one();
  {
    const std::lock_guard lock(rig.kafka->mutex);
    rig.kafka->hang_flushes = true;
  }
  CHECK(rig.instance->close(50ms).error().code() == ErrorCode::timed_out);
  rig.await(State::not_running);
  CHECK(rig.kafka->offset_of(in) == -1);
}

Result<ws::Application> open_copier(const LocalServer& server, ws::Listeners listeners = {}) {
  ws::Topology topology;
  topology.add_sink("sink", "out", {topology.add_source<std::string, std::string>("source", {"in"})});
  const ClientConfig quiet{.bootstrap_servers = {server.address()}, .log_level = LogLevel::off};
  return ws::Application::open(topology, {.client = quiet, .application_id = "app"}, std::move(listeners));
}

TEST_CASE("An application that was moved from answers closed") {
  const LocalServer refusing;
  auto app = open_copier(refusing);
  const ws::Application taker = std::move(*app);
  CHECK(taker.state() == State::created);

  const auto is_closed = [](const auto& result) { return !result && result.error().code() == ErrorCode::closed; };
  CHECK(is_closed(app->start()));
  CHECK(is_closed(app->run({})));
  CHECK(is_closed(app->close()));
  CHECK(is_closed(app->clean_up()));
  CHECK(is_closed(app->add_stream_thread()));
  CHECK(is_closed(app->remove_stream_thread()));
  CHECK(is_closed(app->store<std::string, std::string>("store")));
  CHECK(app->state() == State::not_running);
  CHECK(app->stream_thread_count() == 0);
  CHECK(!app->error());
  CHECK(app->metrics().samples.empty());
}

TEST_CASE("Assignment closes an application while its listeners can still call it") {
  const LocalServer refusing;
  States seen;
  std::optional<ws::Application> app;
  app = open_copier(refusing, {.state_changed = [&](State, State) { seen.push_back(app->state()); }}).value();

  *app = open_copier(refusing).value();
  REQUIRE(!seen.empty());
  CHECK(seen.back() == State::not_running);
  CHECK(app->state() == State::created);
}

}  // namespace
}  // namespace weir::test::runtime_test
