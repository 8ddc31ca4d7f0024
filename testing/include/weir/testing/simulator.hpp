#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include <weir/testing/cluster.hpp>
#include <weir/testing/faults.hpp>

namespace weir::testing {

class World;

struct SimulatorOptions {
  /// Decides all that is left to chance: which thread runs next, how long a packet takes, and every fault.
  std::uint64_t seed = 1;
  ClusterOptions cluster{};
  /// Where the wall clock starts. The default is the first moment of 2025.
  Timestamp wall_clock_time = 1'735'689'600'000;
  /// Gives each request a line in the trace.
  bool trace_requests = false;
};

/// A model cluster and the processes around it, in virtual time. While it lives, the thread that made it is part of the
/// simulation, and so is every client that is opened there. Those must be destroyed first. Only that thread may call
/// it, except where a method says otherwise.
///
/// One thread runs at a time, until it blocks in Weir or in `sleep_for`. So simulated code needs no locks, and must not
/// wait in any other way. A failure is thrown as `Exception`, with the seed and the story so far. Only where threads
/// cannot be unwound, as when one ignores its stop or a client outlives the simulator, it prints those and aborts.
class Simulator {
 public:
  explicit Simulator(const SimulatorOptions& options = {});
  Simulator(const Simulator&) = delete;
  Simulator& operator=(const Simulator&) = delete;
  /// Crashes the processes that still run, and waits until they have unwound.
  ~Simulator();

  /// For any simulated thread, as are the next two.
  Cluster& cluster();
  /// The cluster's, with a log that goes into the trace.
  ClientConfig client_config();
  /// Adds a line to the story.
  void note(const std::string& text);

  /// Starts a process with a disk of its own. `main` must return soon after the stop, and runs again after each crash
  /// and deploy. If it throws, the simulation fails. What it refers to must outlive the simulator, or `stop_processes`.
  void add_process(const std::string& name, std::function<void(const std::stop_token&)> main);

  /// Strikes the processes and the cluster, and returns once all has healed. Returns how many faults hit, which is
  /// fewer than asked only if these kinds found nothing to hit.
  std::int32_t inject(const Faults& faults = {});

  /// Lets time pass until `is_done`, and fails if that takes longer than `limit`. `what` continues "waiting until".
  void run_until(const std::string& what, const std::function<bool()>& is_done,
                 std::chrono::milliseconds limit = std::chrono::minutes(10));

  /// Asks all processes to stop, and waits for that.
  void stop_processes();

  /// Throws, with the seed and the story.
  [[noreturn]] void fail(const std::string& reason);

  /// The faults, notes and logs so far, and a digest of all bytes on the wire. The same program and seed give the same.
  std::string trace() const;

 private:
  std::unique_ptr<World> world_;
};

/// The time and the sleep of the calling thread: virtual in a simulation, and real outside of one.
std::chrono::steady_clock::time_point now();
void sleep_for(std::chrono::milliseconds duration, const std::stop_token& stop = {});

/// Whether the calling thread's process has crashed. No thread can be killed, so such a process is cut off from the
/// network and its disk, and then asked to stop. Whatever else it does from then on would never have happened.
bool has_crashed();

}  // namespace weir::testing
