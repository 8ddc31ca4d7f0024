#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <weir/admin.hpp>
#include <weir/streams.hpp>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test {

namespace ws = weir::streams;
using Configs = std::map<std::string, std::string>;

/// An application with an input of two partitions and an output, which is started and stopped many times.
struct Deployed {
  explicit Deployed(const ClientConfig& cluster = client_config(), const std::string& prefix = "identity");

  /// Counts the input by key into the store `store`, and writes the counts to the output.
  ws::Topology counting(const std::string& store = "counts") const;
  /// Counts equal values, through the repartition topic of the store "counts".
  ws::Topology counting_values() const;
  /// Copies the input to the output.
  ws::Topology copying() const;

  ws::Application start(const ws::Topology& topology) const;
  /// Returns once it has committed the ends of these topics, in turn. Without any, that is the input.
  void drain(const ws::Application& app, std::vector<std::string> topics = {});
  /// Starts, drains and closes it.
  void process(const ws::Topology& topology, const std::vector<std::string>& topics = {});
  /// The message with which it fails, after it has closed.
  static std::string failure_of(ws::Application& app);
  /// The same, for a start that must not get as far as RUNNING.
  std::string refusal_of(const ws::Topology& topology) const;

  /// Runs the `weir` command, and returns its output.
  std::string command(const std::string& line) const;
  /// Runs the first command that a refusal names.
  void follow(const std::string& refusal) const;

  void create(const std::string& topic, std::int32_t partitions, const Configs& configs = {});
  /// Deletes a topic and creates it again with two partitions.
  void replace(const std::string& topic, const Configs& configs = {});
  /// Makes it an application as Java and release 0.1 leave it.
  void drop_record() { admin.delete_topic(record).value(); }
  /// Writes to both partitions of the input: the key "a" to the first, and "b" to the second.
  void write(int each);
  void send(const ProducerRecord& one);
  /// The last count of each key in the output.
  Counts counts() const;
  std::string config_of(const std::string& topic, const std::string& key);

  std::string id;
  std::string input = id + ".in";
  std::string output = id + ".out";
  std::string changelog = id + "-counts-changelog";
  std::string repartition = id + "-counts-repartition";
  std::string record = id + "-weir-record-repartition";
  TemporaryDirectory directory;
  ws::Config config;
  Admin admin;
  Producer producer;
};

}  // namespace weir::test
