#include <mutex>
#include <utility>

#include "streams/src/config/streams_config.hpp"
#include "tests/streams/support/fake_kafka.hpp"

namespace weir::test {

streams::Config ThreadRig::default_config() {
  return {.client = {.client_id = "test", .retry_backoff = {}, .retry_backoff_max = {}, .log_level = LogLevel::off},
          .application_id = "app",
          .processing_guarantee = streams::ProcessingGuarantee::at_least_once,
          .statestore_cache_max_bytes = 0};
}

ThreadRig::ThreadRig(const streams::Topology& topology, streams::Config settings)
    : config(std::move(settings)),
      plan(streams::make_plan(topology, config.application_id).value()),
      restorer(kafka.open_restore_consumer("").value(), config.task_timeout, {}),
      services{config, plan, kafka, registry, restorer, Uuid::random(), {}, {}},
      thread(services, 1, [this](streams::ThreadState state) { states.push_back(state); }) {
  std::vector<streams::TaskId> first_tasks(plan.subtopologies.size());
  for (std::int32_t i = 0; i < std::ssize(first_tasks); ++i) first_tasks[i].subtopology = i;
  assign(first_tasks);
  thread.start();
}

void ThreadRig::run() {
  for (int turn = 0; turn < 8; ++turn) {
    restorer.run_once(kafka.now().steady, {});
    thread.run_once();
  }
}

void ThreadRig::commit() {
  run();
  {
    const std::lock_guard lock(kafka.mutex);
    kafka.elapsed += commit_interval_of(config);
  }
  run();
}

std::vector<std::string> ThreadRig::read(const std::string& topic) {
  std::vector<std::string> lines;
  for (const auto& record : kafka.logs[{topic, 0}].records) {
    lines.push_back(record.key.value_or("null") + "=" + record.value.value_or("null"));
  }
  return lines;
}

streams::Topology counting_topology() {
  streams::Builder builder;
  builder.stream<std::optional<std::string>, std::optional<std::string>>("in")
      .group_by_key()
      .count({.name = "counts"})
      .to_stream()
      .map_values([](std::optional<std::int64_t> count) { return std::to_string(*count); })
      .to("out");
  return builder.build();
}

streams::Topology scripted_topology(Scripted<>::Script script, std::vector<std::string> topics) {
  streams::Topology topology;
  topology.add_store<std::string, std::string>({.name = "store"});
  const auto source = topology.add_source<std::string, std::string>("source", std::move(topics));
  const auto script_node =
      topology.add_processor("script", Scripted<>::supplier(std::move(script)), {source}, {"store"});
  topology.add_sink("sink", "out", {script_node});
  return topology;
}

}  // namespace weir::test
