#include "testing/src/simulator/world.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include <weir/text.hpp>

#include "client/src/host/condition.hpp"

namespace weir::testing {
namespace {

constexpr client::Millis look_interval{50};
constexpr std::chrono::minutes time_to_stop{5};

/// Unlike an Error, it keeps the lines of the story.
class SimulationFailure final : public Exception {
 public:
  SimulationFailure(const std::string& headline, const std::string& report)
      : Exception({ErrorCode::simulation_failed, headline}), report_(report) {}

  const char* what() const noexcept override { return report_.what(); }

 private:
  std::runtime_error report_;
};

}  // namespace

World::World(const SimulatorOptions& options)
    : dice_(options.seed),
      scheduler_(options.seed, dice_, [this](const std::string& reason) { return trace_.explain(reason); }),
      trace_(options.seed, scheduler_),
      network_(scheduler_, dice_, trace_, options.trace_requests),
      around_{scheduler_, network_, dice_,
              client::Millis(options.wall_clock_time) -
                  std::chrono::floor<client::Millis>(scheduler_.now().time_since_epoch())},
      own_process_(around_, "the test", own_disk_.mount([] {})) {
  constexpr Timestamp latest_start = Timestamp{1} << 62;
  if (options.wall_clock_time < 0 || options.wall_clock_time > latest_start) {
    throw Exception(
        {ErrorCode::invalid_argument, fmt::format("the wall clock cannot start at {}", options.wall_clock_time)});
  }
  enter();
  const absl::Cleanup outside_again = [this] { leave(); };
  cluster_.emplace(Cluster::start(options.cluster).value());
}

World::~World() {
  client::Host* const outside = std::exchange(client::host_of_this_thread, &own_process_);
  end_all_threads();
  client::host_of_this_thread = outside == &own_process_ ? &system_ : outside;
}

void World::end_all_threads() {
  const client::Time limit = scheduler_.now() + time_to_stop;
  while (std::ranges::any_of(machines_, &Machine::has_threads)) {
    for (Machine& machine : machines_) machine.crash();
    if (scheduler_.now() >= limit) scheduler_.give_up("a process does not end, although it was asked to stop");
    client::pause_for(look_interval);
  }
  cluster_.reset();
  // For those that were detached.
  client::pause_for(look_interval);
  if (own_process_.live_threads > 0) scheduler_.give_up("a client outlives the simulation in which it was opened");
}

void World::enter() {
  if (Process::current() != nullptr) {
    throw Exception({ErrorCode::illegal_state, "this thread is already part of a simulation"});
  }
  client::host_of_this_thread = &own_process_;
}

void World::leave() { client::host_of_this_thread = &system_; }

ClientConfig World::client_config() {
  ClientConfig config = cluster_->client_config();
  config.log_level = LogLevel::info;
  config.log_sink = [this](const LogEvent& event) {
    constexpr std::array levels{"DEBUG", "INFO", "WARN", "ERROR"};
    const Process* process = Process::current();
    if (process == nullptr || process->has_crashed()) return;
    trace_.record(fmt::format("{} {} [{}] {}", process->name, levels.at(static_cast<std::size_t>(event.level)),
                              event.source, event.message));
  };
  return config;
}

void World::add_machine(const std::string& name, Machine::Main main) {
  if (std::ranges::count(machines_, name, &Machine::name) > 0) {
    throw Exception({ErrorCode::invalid_argument, fmt::format("there is already a process '{}'", name)});
  }
  machines_.emplace_back(around_, trace_, name, std::move(main)).start();
}

void World::pass(client::Duration duration) {
  client::pause_until(scheduler_.now() + duration);
  check();
}

void World::run_until(const std::string& what, const std::function<bool()>& is_done, client::Millis limit) {
  const client::Time deadline = client::after(scheduler_.now(), limit);
  for (check(); !is_done(); pass(look_interval)) {
    if (scheduler_.now() >= deadline) fail(fmt::format("{} passed, waiting until {}", in_seconds(limit), what));
  }
}

void World::check() {
  for (const Machine& machine : machines_) {
    if (machine.failure()) fail(*machine.failure());
  }
}

void World::stop_processes() {
  trace_.tell("all processes are asked to stop");
  for (Machine& machine : machines_) machine.ask_to_stop();
  run_until(
      "all processes have stopped", [&] { return std::ranges::none_of(machines_, &Machine::has_threads); },
      time_to_stop);
}

void World::fail(const std::string& reason) {
  const std::string report = trace_.explain(printable(reason));
  throw SimulationFailure(report.substr(0, report.find('\n')), report);
}

}  // namespace weir::testing
