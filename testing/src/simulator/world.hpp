#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>

#include <weir/testing/simulator.hpp>

#include "testing/src/simulator/machine.hpp"

namespace weir::testing {

/// One simulation: its time, its network, its cluster and its machines. It stands still unless the thread that made it
/// is inside, which it must be for all calls but `enter`, `trace` and the destructor.
class World {
 public:
  explicit World(const SimulatorOptions& options);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  /// Crashes what still runs.
  ~World();

  /// Throws if the thread is in another simulation.
  void enter();
  void leave();

  const Surroundings& around() const { return around_; }
  Trace& trace() { return trace_; }
  Cluster& cluster() { return *cluster_; }
  ClientConfig client_config();
  std::list<Machine>& machines() { return machines_; }
  void add_machine(const std::string& name, Machine::Main main);

  // These three throw once a process has failed.
  void pass(client::Duration duration);
  void run_until(const std::string& what, const std::function<bool()>& is_done, client::Millis limit);
  void check();

  void stop_processes();
  [[noreturn]] void fail(const std::string& reason);

  /// How many of each kind have hit.
  std::map<Fault, std::int32_t>& faults() { return faults_; }

 private:
  void end_all_threads();

  client::Host& system_ = client::host();
  Dice dice_;
  Scheduler scheduler_;
  Trace trace_;
  Network network_;
  Surroundings around_;
  MemoryDisk own_disk_{"test"};
  /// The test's thread and the cluster belong to it. No fault strikes it.
  Process own_process_;
  std::optional<Cluster> cluster_;
  std::list<Machine> machines_;
  std::map<Fault, std::int32_t> faults_;
};

}  // namespace weir::testing
