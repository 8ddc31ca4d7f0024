#include <utility>

#include <weir/testing/simulator.hpp>

#include "client/src/host/condition.hpp"
#include "testing/src/simulator/nemesis.hpp"
#include "testing/src/simulator/world.hpp"

namespace weir::testing {

Simulator::Simulator(const SimulatorOptions& options) : world_(std::make_unique<World>(options)) { world_->enter(); }

Simulator::~Simulator() = default;

Cluster& Simulator::cluster() { return world_->cluster(); }
ClientConfig Simulator::client_config() { return world_->client_config(); }
void Simulator::note(const std::string& text) {
  if (!has_crashed()) world_->trace().tell(text);
}

void Simulator::add_process(const std::string& name, std::function<void(const std::stop_token&)> main) {
  if (!main) throw Exception({ErrorCode::invalid_argument, "a process needs a function to run"});
  world_->add_machine(name, std::move(main));
}

std::int32_t Simulator::inject(const Faults& faults) {
  return testing::inject(*world_, faults, [](std::int32_t /*hits*/) {});
}

void Simulator::run_until(const std::string& what, const std::function<bool()>& is_done,
                          std::chrono::milliseconds limit) {
  if (!is_done) throw Exception({ErrorCode::invalid_argument, "run_until needs a function to ask"});
  world_->run_until(what, is_done, limit);
}

void Simulator::stop_processes() { world_->stop_processes(); }
void Simulator::fail(const std::string& reason) { world_->fail(reason); }
std::string Simulator::trace() const { return world_->trace().text(); }

std::chrono::steady_clock::time_point now() { return client::host().now(); }

void sleep_for(std::chrono::milliseconds duration, const std::stop_token& stop) { client::pause_for(duration, stop); }

bool has_crashed() {
  const Process* process = Process::current();
  return process != nullptr && process->has_crashed();
}

}  // namespace weir::testing
