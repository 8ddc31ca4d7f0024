#include "tests/conformance/identity/deployed.hpp"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <sstream>
#include <stdexcept>

#include "tests/support/process.hpp"

namespace weir::test {

using namespace std::chrono_literals;

Deployed::Deployed(const ClientConfig& cluster, const std::string& prefix)
    : id(unique_name(prefix)),
      config{.client = cluster,
             .application_id = id,
             .processing_guarantee = ws::ProcessingGuarantee::exactly_once_v2,
             .commit_interval = 50ms,
             .state_dir = directory.path(),
             .consumer = {.heartbeat_interval = 200ms, .fetch_max_wait = 50ms}},
      admin(Admin::open(cluster).value()),
      producer(Producer::open({.client = cluster, .allow_auto_create_topics = false}).value()) {
  config.restore_consumer.fetch_max_wait = 50ms;
  create(input, 2);
  create(output, 1);
}

ws::Topology Deployed::counting(const std::string& store) const {
  ws::Builder builder;
  builder.stream<std::string, std::string>(input).group_by_key().count({.name = store}).to_stream().to(output);
  return builder.build();
}

ws::Topology Deployed::counting_values() const {
  ws::Builder builder;
  builder.stream<std::string, std::string>(input)
      .group_by([](const std::string& /*key*/, const std::string& value) { return value; })
      .count({.name = "counts"})
      .to_stream()
      .to(output);
  return builder.build();
}

ws::Topology Deployed::copying() const {
  ws::Builder builder;
  builder.stream<std::string, std::string>(input).to(output);
  return builder.build();
}

ws::Application Deployed::start(const ws::Topology& topology) const {
  auto app = ws::Application::open(topology, config).value();
  app.start().value();
  return app;
}

void Deployed::drain(const ws::Application& app, std::vector<std::string> topics) {
  const auto await_unless_failed = [&](const std::string& what, const std::function<bool()>& condition) {
    await(what, [&] {
      if (const auto error = app.error()) throw Exception(*error);
      return condition();
    });
  };
  await_unless_failed("RUNNING", [&] { return app.state() == ws::State::running; });
  if (topics.empty()) topics = {input};
  for (const std::string& topic : topics) {
    const TopicDescription description = admin.describe_topic(topic).value();
    std::vector<TopicPartition> partitions;
    partitions.reserve(description.partitions.size());
    for (const auto& each : description.partitions) partitions.push_back({topic, each.partition});
    const PartitionOffsets ends = admin.end_offsets(partitions).value();
    await_unless_failed("the end of " + topic + " to be committed", [&] {
      const Offsets committed = admin.list_group_offsets(id).value();
      return std::ranges::all_of(ends, [&](const auto& end) {
        return committed.contains(end.first) && committed.at(end.first).offset >= end.second;
      });
    });
  }
}

void Deployed::process(const ws::Topology& topology, const std::vector<std::string>& topics) {
  auto app = start(topology);
  drain(app, topics);
  app.close().value();
}

std::string Deployed::failure_of(ws::Application& app) {
  await("a failure", [&] { return app.state() == ws::State::error; });
  app.close().value();
  return app.error().value().message();
}

std::string Deployed::refusal_of(const ws::Topology& topology) const {
  auto app = start(topology);
  await("a start or a refusal", [&] { return app.error() || app.state() == ws::State::running; });
  if (!app.error()) throw std::runtime_error("the application runs");
  return failure_of(app);
}

std::string Deployed::command(const std::string& line) const {
  Command command{{build_path("bin/weir")}};
  std::istringstream words(line + " -b " + config.client.bootstrap_servers.front());
  std::copy(std::istream_iterator<std::string>(words), {}, std::back_inserter(command.arguments));
  return output_of(command);
}

void Deployed::follow(const std::string& refusal) const {
  const std::string opening = "`weir ";
  if (refusal.find(opening) == std::string::npos) throw std::runtime_error("there is no command in: " + refusal);
  const std::size_t start = refusal.find(opening) + opening.size();
  command(refusal.substr(start, refusal.find('`', start) - start));
}

void Deployed::create(const std::string& topic, std::int32_t partitions, const Configs& configs) {
  admin.create_topic({.name = topic, .partitions = partitions, .configs = configs}).value();
}

void Deployed::replace(const std::string& topic, const Configs& configs) {
  admin.delete_topic(topic).value();
  create(topic, 2, configs);
  producer = Producer::open({.client = config.client, .allow_auto_create_topics = false}).value();
}

void Deployed::write(int each) {
  for (int i = 0; i < each; ++i) {
    producer.send({.topic = input, .partition = 0, .key = "a", .value = "v"}).value();
    producer.send({.topic = input, .partition = 1, .key = "b", .value = "v"}).value();
  }
  producer.flush().value();
}

void Deployed::send(const ProducerRecord& one) {
  producer.send(one).value();
  producer.flush().value();
}

Counts Deployed::counts() const {
  Counts latest;
  // The markers of the last transaction may still be on their way, and the last count is a committed one.
  for (const Record& each : read_all(output, IsolationLevel::read_uncommitted)) {
    ws::Serde<std::int64_t>::deserialize(each.value.value(), latest[each.key.value()]).value();
  }
  return latest;
}

std::string Deployed::config_of(const std::string& topic, const std::string& key) {
  return admin.describe_topic_configs(topic).value().at(key).value.value();
}

}  // namespace weir::test
