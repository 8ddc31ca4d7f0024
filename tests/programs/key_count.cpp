// Counts the records of each key, for the tests that kill, freeze and add real processes. It runs until its standard
// input ends. Each argument is a `key=value` for Streams, or one of these:
//
//     --input=TOPIC    required
//     --output=TOPIC   gets the counts as Java Longs
//     --repartition    passes the input through a repartition topic
//     --dump=FILE      gets a line "KEY COUNT" for each entry of the store before the instance closes
//     --watch-standbys keeps the group rebalancing, so that its leader hears how far the standbys are
//
// Standard output has a line for each event:
//
//     state STATE
//     started TASK
//     stopped TASK
//     restored TASK START_OFFSET RECORDS
//     standby TASK OFFSET

#include <cstdio>
#include <fstream>
#include <iostream>
#include <limits>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>

#include <weir/streams.hpp>

namespace ws = weir::streams;

namespace {

using Options = std::map<std::string, std::string>;

void report(const std::string& event) {
  std::fputs((event + "\n").c_str(), stdout);
  std::fflush(stdout);
}

class TaskReporter final : public ws::Processor<std::string, std::string> {
 public:
  void init() override { report("started " + to_string(context().task_id())); }
  void process(const ws::Record<std::string, std::string>& /*record*/) override {}
  void close() override { report("stopped " + to_string(context().task_id())); }
};

class StandbyReporter final : public ws::TaskAssignor {
 public:
  weir::Result<ws::TaskAssignment> assign(const ws::ApplicationState& state) const override {
    for (const ws::InstanceInfo& instance : state.instances) {
      for (const auto& [task, role] : instance.threads.front().previous_tasks) {
        if (!state.lags_known || role != ws::TaskRole::standby || !instance.lags.contains(task)) continue;
        const auto offset = state.tasks.at(task.partition).changelog_size - instance.lags.at(task);
        report("standby " + to_string(task) + " " + std::to_string(offset));
      }
    }
    auto assignment = ws::default_task_assignor()->assign(state);
    if (assignment) assignment->probing_rebalance = true;
    return assignment;
  }
};

ws::Topology count_keys(const Options& options) {
  const auto reporter = [] { return std::make_unique<TaskReporter>(); };
  ws::Builder builder;
  auto records = builder.stream<std::string, std::string>(options.at("--input"));
  if (options.contains("--repartition")) {
    records.process(reporter);
    records = records.repartition();
  }
  records.process(reporter);
  const auto counts = records.group_by_key().count({.name = "counts"});
  if (options.contains("--output")) counts.to_stream().to(options.at("--output"));
  return builder.build();
}

void report_restore(const ws::RestoreProgress& progress) {
  if (progress.stage != ws::RestoreProgress::Stage::finished) return;
  report("restored " + to_string(progress.task) + " " + std::to_string(progress.start_offset) + " " +
         std::to_string(progress.records));
}

void dump(const ws::Application& application, const std::string& path) {
  const auto store = application.store<std::string, std::int64_t>("counts").value();
  std::ofstream file(path);
  ws::PageOptions options{.limit = 10'000};
  do {
    const auto page = store.all(options).value();
    if (!page.missing.empty()) throw std::runtime_error("a part of the store is not here");
    for (const auto& entry : page.entries) file << entry.key << ' ' << entry.value << '\n';
    options.after = page.next;
  } while (!options.after.empty());
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  weir::Properties properties;
  for (int i = 1; i < argc; ++i) {
    const std::string argument = argv[i];
    const std::size_t equals = argument.find('=');
    const std::string key = argument.substr(0, equals);
    const std::string value = equals == std::string::npos ? "" : argument.substr(equals + 1);
    if (key.starts_with("--")) {
      options[key] = value;
    } else {
      properties.set(key, value);
    }
  }
  auto config = ws::Config::from_properties(properties).value();
  if (options.contains("--watch-standbys")) config.task_assignor = std::make_shared<StandbyReporter>();

  const ws::Listeners listeners{.state_changed = [](ws::State, ws::State to) { report("state " + to_string(to)); },
                                .restore_progress = report_restore};
  auto application = ws::Application::open(count_keys(options), config, listeners).value();
  application.start().value();
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
  if (options.contains("--dump")) dump(application, options.at("--dump"));
  application.close().value();
  return application.error() ? 1 : 0;
} catch (const std::exception& failure) {
  std::cerr << "key_count: " << failure.what() << '\n';
  return 1;
}
