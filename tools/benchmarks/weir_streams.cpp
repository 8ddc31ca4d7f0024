// Weir's streams runtime. The commit interval, cache size and linger that Java is given are its defaults.

#include <future>
#include <mutex>
#include <thread>

#include <rocksdb/version.h>

#include <weir/streams.hpp>

#include "tools/benchmarks/measurement.hpp"
#include "tools/benchmarks/topologies.hpp"

namespace weir::bench {
namespace {

namespace ws = weir::streams;
using Text = std::string;
using View = std::string_view;

/// An application, and a signal that it gives once. A failure ends the wait for it.
class Running {
 public:
  void start(const Job& job, const ws::Builder& builder, bool signal_when_running) {
    ws::Config config{.client = {.bootstrap_servers = {job.bootstrap}}, .application_id = job.run};
    config.state_dir = job.state_dir;
    if (!job.exactly_once) config.processing_guarantee = ws::ProcessingGuarantee::at_least_once;
    const auto on_state = [this, signal_when_running](ws::State, ws::State to) {
      if (to == ws::State::error || (to == ws::State::running && signal_when_running)) signal();
    };
    application_ = ws::Application::open(builder.build(), config, {.state_changed = on_state}).value();
    application_->start().value();
  }

  void signal() {
    std::call_once(once_, [this] { signalled_.set_value(); });
  }

  ws::Application& await() {
    signalled_.get_future().wait();
    if (const auto error = application_->error()) throw Exception(*error);
    return *application_;
  }

 private:
  std::once_flag once_;
  std::promise<void> signalled_;
  std::optional<ws::Application> application_;
};

/// Adds the job's topology, in which `touch` sees each input record.
void add_topology(const Job& job, ws::Builder& builder, const auto& touch) {
  if (job.topology == "filter-map") {
    builder.stream<View, View>(job.topic)
        .peek(touch)
        .filter([](View key, View) { return passes_filter(key); })
        .map_values([](View value) { return value.substr(0, kept_bytes); })
        .to(job.output());
    return;
  }
  const auto input = builder.stream<Text, View>(job.topic).peek(touch);
  if (job.topology == "count") {
    input.group_by_key().count({.name = "store"}).to_stream().to(job.output());
  } else if (job.topology == "window") {
    input.group_by_key()
        .windowed_by(ws::TimeWindows{.size = window_size, .grace = std::chrono::seconds{0}})
        .count({.name = "store"})
        .to_stream()
        .to(job.output());
  } else if (job.topology == "join") {
    const auto join = [both = Text()](View left, const Text& right) mutable -> View {
      return both.assign(left, 0, kept_bytes).append(right, 0, kept_bytes);
    };
    input.join(builder.table<Text, Text>(job.topic + "-table", {}, {.name = "store"}), join).to(job.output());
  } else {
    throw std::invalid_argument("there is no topology " + job.topology);
  }
}

void process(const Job& job) {
  Tally tally;
  std::optional<Stopwatch> stopwatch;
  Running running;
  ws::Builder builder;
  add_topology(job, builder, [&](View key, View value) {
    if (tally.records == 0) stopwatch.emplace();
    tally.add(key, value);
    if (tally.records == job.records) running.signal();
  });
  running.start(job, builder, false);
  running.await().close().value();
  stopwatch->stop(tally);
}

void restore(const Job& job) {
  ws::Builder builder;
  builder.table<Text, Text>(job.output(), {}, {.name = "store"});
  Running running;
  Stopwatch stopwatch;
  running.start(job, builder, true);
  ws::Application& application = running.await();
  stopwatch.freeze();
  Tally tally;
  const auto store = application.store<Text, Text>("store").value();
  for (ws::PageOptions options;;) {
    const auto page = store.all(options).value();
    for (const auto& entry : page.entries) tally.add(entry.key, entry.value);
    if (page.next.empty()) break;
    options.after = page.next;
  }
  stopwatch.stop(tally);
}

void idle(Job job) {
  job.topic = job.output();
  ws::Builder builder;
  add_topology(job, builder, [](View, View) {});
  Running running;
  running.start(job, builder, true);
  running.await();
  const Stopwatch stopwatch;
  std::this_thread::sleep_for(idle_time);
  stopwatch.stop({});
}

/// As many tasks as the job has records, each with a standby, on 100 instances of 4 threads.
void assign(const Job& job) {
  ws::ApplicationState state{.config = {.num_standby_replicas = 1}};
  for (std::int32_t task = 0; task < static_cast<std::int32_t>(job.records); ++task) {
    const ws::TaskId id{task / 1'000, task % 1'000};
    state.tasks.push_back({id, {{std::to_string(id.subtopology), id.partition}}, true, true, 1'000'000});
  }
  for (int instance = 100; instance < 200; ++instance) {
    auto& threads = state.instances.emplace_back(ws::InstanceInfo{Uuid::random()}).threads;
    for (int thread = 0; thread < 4; ++thread) threads.push_back({std::to_string(instance * 10 + thread)});
  }
  std::ranges::sort(state.instances, {}, &ws::InstanceInfo::process_id);
  const Stopwatch stopwatch;
  Tally tally;
  const ws::TaskAssignment assignment = ws::default_task_assignor()->assign(state).value();
  for (const auto& [member, tasks] : assignment.threads) tally.records += tasks.size();
  if (tally.records != 2 * job.records) throw std::runtime_error("some task or standby was not assigned");
  stopwatch.stop(tally);
}

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) {
  using namespace weir::bench;
  const std::string version = WEIR_VERSION " on RocksDB " + rocksdb::GetRocksVersionAsString();
  return run_program(argc, argv, version.c_str(),
                     {{"streams", process}, {"restore", restore}, {"idle_streams", idle}, {"assign", assign}});
}
