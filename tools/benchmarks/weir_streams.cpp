// Weir's streams runtime. The commit interval, cache size and linger that Java is given are its defaults.

#include <algorithm>
#include <chrono>
#include <thread>

#include <rocksdb/version.h>

#include <weir/streams.hpp>

#include "tools/benchmarks/measurement.hpp"
#include "tools/benchmarks/progress.hpp"
#include "tools/benchmarks/weir_topologies.hpp"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;
namespace ws = weir::streams;
using Text = std::string;

ws::Config config_of(const Job& job) {
  ws::Config config{.client = {.bootstrap_servers = {job.bootstrap}}, .application_id = job.run};
  config.state_dir = job.state_dir;
  if (!job.exactly_once) config.processing_guarantee = ws::ProcessingGuarantee::at_least_once;
  config.num_stream_threads = std::max(job.threads, 1);
  config.num_standby_replicas = job.standbys;
  // The records' timestamps lie decades back, and the changelogs must last until they are checked.
  config.windowstore_changelog_additional_retention = std::chrono::years(1'000);
  return config;
}

ws::Application started(const ws::Builder& builder, const ws::Config& config) {
  auto application = ws::Application::open(builder.build(), config).value();
  application.start().value();
  return application;
}

/// A failure ends the wait.
void await(const ws::Application& application, const auto& is_done) {
  for (; !is_done(); std::this_thread::sleep_for(10ms)) {
    if (const auto error = application.error()) throw Exception(*error);
  }
}

void await_running(const ws::Application& application) {
  await(application, [&] { return application.state() == ws::State::running; });
}

void process(const Job& job) {
  Progress progress(job);
  ws::Builder builder;
  add_topology(job, builder, progress);
  ws::Application application = started(builder, config_of(job));
  if (job.gated) {
    await_running(application);
    await_rest();
    await_harness();
  }
  progress.open_gate();
  await(application, [&] { return progress.finished() >= job.records; });
  application.close().value();
  progress.report();
}

/// Runs until it is killed.
void serve(const Job& job) {
  Progress progress(job);
  progress.open_gate();
  ws::Builder builder;
  add_topology(job, builder, progress);
  ws::Config config = config_of(job);
  // The least that Kafka allows by default. The usual 45 seconds would hide all else in the pause after a crash.
  config.consumer.session_timeout = 6s;
  config.consumer.heartbeat_interval = 1s;
  const ws::Application application = started(builder, config);
  await_running(application);
  await_rest();
  await_harness();
}

void restore(const Job& job) {
  ws::Builder builder;
  builder.table<Text, Text>(job.output(), {}, {.name = "store"});
  Stopwatch stopwatch;
  const ws::Application application = started(builder, config_of(job));
  await_running(application);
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
  Progress progress(job);
  add_topology(job, builder, progress);
  const ws::Application application = started(builder, config_of(job));
  await_running(application);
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
  return run_program(
      argc, argv, version.c_str(),
      {{"streams", process}, {"serve", serve}, {"restore", restore}, {"idle_streams", idle}, {"assign", assign}});
}
