#include "tests/conformance/differential/runs.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <sstream>

#include <fmt/format.h>
#include <re2/re2.h>

#include <weir/streams/testing.hpp>

#include "tests/conformance/differential/generated/calls.hpp"
#include "tests/support/process.hpp"

namespace weir::differential {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view indent = "    ";

std::string setting(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? fallback : value;
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

ws::Topology topology_of(const Scenario& scenario, const Script& script) {
  if (scenario.topology != nullptr) return scenario.topology();
  ws::Builder builder;
  if (scenario.build != nullptr) {
    scenario.build(builder);
  } else {
    make_calls(builder, script.calls);
  }
  return builder.build();
}

/// Differential.java has the same settings.
ws::TestDriverOptions options_for(const Scenario& scenario, const Script& script, std::int32_t partitions) {
  ws::TestDriverOptions options{.partitions = partitions, .wall_clock_time = script.wall_clock_start};
  for (const InputTopic& topic : scenario.inputs.topics) options.topics[topic.name] = partitions;
  options.config.statestore_cache_max_bytes = 0;
  options.config.emit_interval = 0ms;
  options.config.processing_guarantee = ws::ProcessingGuarantee::at_least_once;
  options.config.application_id = "app";
  options.config.client.log_level = LogLevel::error;
  return options;
}

void take(const Step& step, ws::TestDriver& driver) {
  const Record& record = step.record;
  if (record.topic.empty()) {
    driver.advance_wall_clock(std::chrono::milliseconds(step.advance));
  } else {
    driver.input<Text, Text>(record.topic).pipe({record.key, record.value, record.timestamp, record.headers});
  }
}

std::string java_input(const std::vector<Scenario>& scenarios, const std::vector<int>& seeds) {
  std::string input;
  for (const Scenario& scenario : scenarios) {
    for (const int seed : seeds) {
      const Script script = make_script(scenario, seed);
      input += fmt::format("run {} {} {}\n", scenario.name, seed, script.wall_clock_start);
      for (const std::string& call : script.calls) input += "call " + call + "\n";
      for (const Step& step : script.steps) input += to_line(step) + "\n";
    }
  }
  return input;
}

}  // namespace

std::vector<Scenario> selected_scenarios() {
  const RE2 pattern(setting("WEIR_TOPOLOGY", ""));
  std::vector<Scenario> selected = all_scenarios();
  std::erase_if(selected, [&](const Scenario& scenario) { return !RE2::PartialMatch(scenario.name, pattern); });
  return selected;
}

std::vector<int> selected_seeds() {
  if (const auto only = setting("WEIR_SEED", ""); !only.empty()) return {std::stoi(only)};
  std::vector<int> seeds(std::max(1, std::stoi(setting("WEIR_SEEDS", "20"))));
  std::iota(seeds.begin(), seeds.end(), 1);
  return seeds;
}

Transcript run_in_weir(const Scenario& scenario, int seed) {
  const Script script = make_script(scenario, seed);
  Transcript transcript;
  try {
    const ws::Topology topology = topology_of(scenario, script);
    transcript = lines_of(topology.describe());
    ws::TestDriver driver(topology, options_for(scenario, script, 1));
    std::size_t shown = 0;
    for (const Step& step : script.steps) {
      transcript.push_back(to_line(step));
      take(step, driver);
      while (shown < driver.written().size())
        transcript.push_back(std::string(indent) + to_line(driver.written()[shown++]));
    }
  } catch (const std::exception& error) {
    transcript.push_back(fmt::format("Weir failed: {}", error.what()));
  }
  return transcript;
}

JavaResults run_in_java(const std::vector<Scenario>& scenarios, const std::vector<int>& seeds) {
  const auto command = test::java("differential/Differential", {}, java_input(scenarios, seeds));
  JavaResults results;
  Transcript* current = nullptr;
  for (std::string& line : lines_of(test::output_of(command, 14min))) {
    std::istringstream words(line);
    std::string verb;
    std::string name;
    int seed = 0;
    if (line.starts_with("has ") && words >> verb >> name) {
      results.names.push_back(name);
    } else if (line.starts_with("run ") && words >> verb >> name >> seed) {
      current = &results.transcripts[name][seed];
    } else if (current != nullptr) {
      current->push_back(std::move(line));
    }
  }
  return results;
}

std::optional<std::string> first_difference(const Transcript& weir, const Transcript& java) {
  constexpr std::ptrdiff_t following = 6;
  const auto [ours, theirs] = std::ranges::mismatch(weir, java);
  if (ours == weir.end() && theirs == java.end()) return std::nullopt;
  const std::ptrdiff_t common = ours - weir.begin();
  const std::ptrdiff_t context = std::min<std::ptrdiff_t>(common, std::stoi(setting("WEIR_CONTEXT", "15")));
  std::string text = fmt::format("line {} differs; records are: topic timestamp key value headers\n", common + 1);
  const auto add = [&](const char* side, auto from, auto to) {
    if (from == to) text += fmt::format("{} | (nothing)\n", side);
    for (; from != to; ++from) text += fmt::format("{} | {}\n", side, *from);
  };
  add("both", ours - context, ours);
  add("Weir", ours, ours + std::min(following, weir.end() - ours));
  add("Java", theirs, theirs + std::min(following, java.end() - theirs));
  return text;
}

bool has_output(const Transcript& transcript) {
  static const RE2 record(std::string(indent) + R"((\S+) \d+ (?:null|").*)");
  return std::ranges::any_of(transcript, [](const std::string& line) {
    std::string topic;
    return RE2::FullMatch(line, record, &topic) && !topic.starts_with("app-");
  });
}

std::vector<std::string> final_tables(const Scenario& scenario, int seed, bool disturbed) {
  const Script script = make_script(scenario, seed);
  Random random(seed);
  auto options = options_for(scenario, script, 3);
  if (disturbed) options.config.statestore_cache_max_bytes = random.pick<std::int64_t>({1, 300, 1'000, 3'000, 1 << 20});
  options.commit_each_record = !disturbed;

  ws::TestDriver driver(topology_of(scenario, script), options);
  const int commits = random.pick<int>({0, 5, 20});
  for (const Step& step : script.steps) {
    take(step, driver);
    if (disturbed && random.percent(commits)) driver.commit();
    if (disturbed && scenario.restarts && random.percent(4)) driver.restart();
  }
  driver.commit();

  std::vector<std::string> rows;
  for (const std::string& topic : scenario.tables) {
    for (const auto& [key, value] : driver.output<Text, Text>(topic).read_table()) {
      rows.push_back(fmt::format("{} {} {}", topic, to_word(key), to_word(value)));
    }
  }
  std::ranges::sort(rows);
  return rows;
}

}  // namespace weir::differential
