#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>

#include <weir/streams.hpp>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test {

/// Counts keys in windows of a second. A value is a number, and a negative one has no time.
struct WatchedApplication {
  streams::Application open(streams::Listeners listeners = {}) const {
    const auto time_of = [](const auto& /*key*/, const std::string& value, const auto&...) {
      return std::stoll(value);
    };
    streams::Builder builder;
    builder.stream<std::optional<std::string>, std::string>(input, {.timestamp_extractor = time_of}, "source")
        .group_by_key()
        .windowed_by(streams::TimeWindows{.size = std::chrono::seconds{1}, .grace = std::chrono::seconds{0}})
        .count({.name = "counts", .storage = streams::Storage::in_memory()}, "count");
    return streams::Application::open(builder.build(), config, std::move(listeners)).value();
  }

  void send(NullableBytes key, const std::string& value) {
    producer.send({.topic = input, .key = key, .value = value}).value();
    producer.flush().value();
  }

  std::string input = create_topic(1);
  streams::Config config{.client = client_config(),
                         .application_id = unique_name("metrics"),
                         .commit_interval = std::chrono::milliseconds{100}};
  Producer producer = Producer::open({.client = client_config()}).value();
};

/// Waits until a sum in the client's metrics has this value, and returns that snapshot.
Metrics await_sum(const auto& client, const std::string& name, double value, const Metric::Labels& labels = {}) {
  Metrics metrics;
  await(name + " to be " + std::to_string(value),
        [&] { return (metrics = client.metrics()).sum(name, labels) == value; });
  return metrics;
}

}  // namespace weir::test
