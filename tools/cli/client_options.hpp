#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include <weir/client_config.hpp>
#include <weir/error.hpp>
#include <weir/log.hpp>
#include <weir/properties.hpp>

namespace weir::cli {

/// What every command takes.
struct ClientOptions {
  Properties properties{};
  /// How long to wait for the answer to one question.
  std::chrono::duration<double> timeout{5};
};

inline constexpr std::array log_keys{"log.level", "log_level", "debug"};

/// Warns of unknown keys, but then turns the log off unless it is asked for, so that a failure is one line.
template <class Config>
Config load_config(Properties properties) {
  // The commands move bytes, whatever an application that shares the file makes of them.
  for (const char* key : {"key.serializer", "value.serializer", "key.deserializer", "value.deserializer"}) {
    properties.set(key, "");
  }
  Config config = Config::from_properties(properties).value();
  for (const char* key : log_keys) {
    if (properties.find(key) != nullptr) return config;
  }
  if constexpr (requires { config.client; }) {
    config.client.log_level = LogLevel::off;
  } else {
    config.log_level = LogLevel::off;
  }
  return config;
}

/// Throws if a partition is chosen that the topic lacks.
inline void check_partition(const std::string& topic, std::optional<std::int32_t> partition, std::int64_t count) {
  if (partition < count) return;
  const std::string cause = "no such partition: the last is " + std::to_string(count - 1);
  throw Exception(Error(ErrorCode::unknown_topic_or_partition, cause).with_partition({topic, *partition}));
}

/// How long a command that is told to stop still waits for the brokers.
inline constexpr std::chrono::seconds grace_period{10};

}  // namespace weir::cli
