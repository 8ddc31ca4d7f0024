// Runs a query of Nexmark on Weir's defaults.

#include <cstdint>
#include <future>
#include <mutex>
#include <optional>

#include <weir/streams.hpp>

#include "tools/benchmarks/measurement.hpp"
#include "tools/benchmarks/nexmark/queries.hpp"

namespace weir::bench::nexmark {
namespace {

namespace ws = weir::streams;

/// Measures from the first event until every event is read, every result that the model asks for is out, and closing
/// has committed them. Windows close in order, so those results are the first to come.
void process(const Job& job) {
  Tally events;
  std::uint64_t results = 0;
  std::optional<Stopwatch> stopwatch;
  std::once_flag once;
  std::promise<void> ended;
  const auto end = [&] { std::call_once(once, [&] { ended.set_value(); }); };
  const auto end_if_done = [&] {
    if (events.records == job.records && results >= job.results) end();
  };
  const auto on_event = [&] {
    if (events.records++ == 0) stopwatch.emplace();
    end_if_done();
  };
  const auto on_result = [&] {
    ++results;
    end_if_done();
  };
  const auto on_state = [&](ws::State, ws::State to) {
    if (to == ws::State::error) end();
  };
  ws::Config config{.client = {.bootstrap_servers = {job.bootstrap}}, .application_id = job.run};
  config.state_dir = job.state_dir;
  auto application = ws::Application::open(topology_of(job.topology, {job.topic, job.output(), on_event, on_result}),
                                           config, {.state_changed = on_state})
                         .value();
  application.start().value();
  ended.get_future().wait();
  if (const auto error = application.error()) throw Exception(*error);
  application.close().value();
  stopwatch.value().stop(events);
}

}  // namespace
}  // namespace weir::bench::nexmark

int main(int argc, char** argv) {
  return weir::bench::run_program(argc, argv, WEIR_VERSION, {{"nexmark", weir::bench::nexmark::process}});
}
