#include <chrono>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "tests/model/stage.hpp"

namespace weir::model {
namespace {

using namespace std::chrono_literals;

constexpr std::int32_t first_faults = 45;
constexpr std::int32_t later_faults = 5;

ws::Config draw_config(Trial& trial) {
  using std::chrono::milliseconds;
  ws::Config config;
  config.processing_guarantee = trial.guarantee;
  config.num_stream_threads = trial.pick<std::int32_t>({1, 1, 1, 2});
  config.commit_interval = trial.pick<milliseconds>({100ms, 100ms, 20ms, 500ms});
  config.statestore_cache_max_bytes = trial.pick<std::int64_t>({0, 400, 2'000, 1 << 20});
  config.num_standby_replicas = trial.pick<std::int32_t>({0, 1});
  config.repartition_purge_interval = trial.pick<milliseconds>({1s, 30s});
  config.state_cleanup_delay = trial.pick<milliseconds>({0s, 600s});
  config.consumer.max_poll_interval = trial.pick<milliseconds>({300s, 20s});
  // As by default, a session then outlasts a request.
  if (trial.percent(30)) config.consumer.session_timeout = 3500ms;
  if (trial.percent(20)) config.consumer.group_instance_id = "static";
  if (trial.percent(30)) config.consumer.max_poll_records = config.buffered_records_per_partition = 2;
  if (trial.percent(30)) config.producer.linger = 0ms;
  if (trial.percent(20)) {
    // So that tasks move only after a warm-up.
    config.acceptable_recovery_lag = 0;
    config.probing_rebalance_interval = 60s;
  }
  return config;
}

ws::SimulationOptions draw_options(Trial& trial) {
  ws::SimulationOptions options{.seed = static_cast<std::uint64_t>(trial.seed()), .config = draw_config(trial)};
  options.instances = trial.pick<std::int32_t>({1, 2, 2, 2, 3});
  options.partitions = trial.partitions;
  options.backlog = trial.is_backlog;
  // The model is the judge. Some seeds show that the default check agrees with it.
  options.compare = trial.percent(10) && trial.has_one_outcome;
  options.quiet_time = trial.has_time_limits ? 10s : 3s;
  options.trace_requests = std::getenv("WEIR_TRACE") != nullptr;
  if (trial.percent(25)) options.cluster.configs["transaction.version"] = "1";
  return options;
}

class SimulatedStage final : public Stage {
 public:
  SimulatedStage(Trial& trial, const ws::Topology& topology) : simulation_(topology, draw_options(trial)) {}

  ~SimulatedStage() override {
    std::int32_t faults = 0;
    for (const auto& [kind, count] : simulation_.faults()) faults += count;
    report_simulation(faults, simulation_.trace());
  }

  void run(const Events& events) override { process(events, first_faults); }
  void go_on(const Events& events) override { process(events, later_faults); }
  // The quiet time has seen to that.
  void let_time_limits_pass() override {}

  std::vector<Record> written(const std::string& topic) override {
    using Bytes = std::optional<std::string>;
    std::vector<Record>& records = written_[topic];
    for (auto& each : simulation_.output<Bytes, Bytes>(topic).read_records()) {
      records.push_back({.timestamp = *each.timestamp, .key = each.key, .value = each.value});
    }
    return records;
  }

  std::uint64_t dropped_records() override { return simulation_.dropped_records(); }

 private:
  void process(const Events& events, std::int32_t faults) {
    for (const Event& event : events) {
      simulation_.input<Key, std::optional<Value>>(event.topic).pipe({event.key, event.value, event.time});
    }
    simulation_.run({.count = faults});
  }

  ws::Simulation simulation_;
  std::map<std::string, std::vector<Record>> written_;
};

}  // namespace

std::unique_ptr<Stage> in_simulation(Trial& trial, const ws::Topology& topology) {
  return std::make_unique<SimulatedStage>(trial, topology);
}

void report_simulation(std::int32_t faults, const std::string& trace) {
  if (!is_simulating()) return;
  if (const char* path = std::getenv("WEIR_TRACE")) std::ofstream(path, std::ios::app) << trace;
  std::cout << "simulated " << faults << " faults, trace " << std::hash<std::string>()(trace) << '\n';
}

}  // namespace weir::model
