#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "streams/src/config/streams_config.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::configs {

using Lines = std::vector<std::string>;

inline Properties file(std::string_view text) { return Properties::parse(text, "app.properties").value(); }

template <class Config>
Config read(std::string_view text) {
  return Config::from_properties(file(text)).value();
}

template <class T>
std::string problem(const Result<T>& result) {
  REQUIRE(!result);
  CHECK(result.error().code() == ErrorCode::invalid_config);
  return result.error().cause();
}

template <class Config>
std::string refusal(std::string_view text) {
  return problem(Config::from_properties(file(text)));
}

template <class Config>
Lines warnings(std::string_view text) {
  Lines lines;
  Config::from_properties(file(text), [&](const LogEvent& event) { lines.emplace_back(event.message); }).value();
  return lines;
}

inline ClientConfig some_cluster() { return {.bootstrap_servers = {"kafka:9092"}}; }

inline ConsumerConfig main_consumer(const streams::Config& config) {
  return main_consumer_config(config, "thread", 2, cooperative_sticky_assignor);
}

inline streams::Config application(const std::string& text) {
  return read<streams::Config>("bootstrap.servers=a\napplication.id=app\n" + text);
}

}  // namespace weir::test::configs
