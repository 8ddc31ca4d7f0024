#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weir/streams.hpp>
#include <weir/streams/testing.hpp>

#include "tests/streams/operators/joins/joining.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::timing {

using namespace std::chrono_literals;
using namespace joining;
using Words = ws::Stream<std::string, std::string>;
using WindowCounts = ws::Table<ws::Windowed<std::string>, std::int64_t>;

inline constexpr ws::TimeWindows ten_ms{.size = 10ms, .grace = 0ms};

inline Words words(ws::Builder& builder, const std::string& topic = "in") {
  return builder.stream<std::string, std::string>(topic);
}

inline auto by_value(const Words& stream) {
  return stream.group_by([](const std::string& /*key*/, const std::string& value) { return value; }, {.name = "by"});
}

/// Writes records such as "a/10" = "2" to the topic "out".
inline void write_counts(const WindowCounts& counts) {
  counts.to_stream()
      .map([](const ws::Windowed<std::string>& key, const std::optional<std::int64_t>& count) {
        return std::pair(key.key + "/" + std::to_string(key.window.start), std::to_string(count.value_or(0)));
      })
      .to("out");
}

/// Options whose log lines are kept.
struct Logged {
  explicit Logged(ws::TestDriverOptions base = {}) : options(std::move(base)) {
    options.config.client.log_sink = [this](const LogEvent& entry) {
      if (entry.level >= LogLevel::warn) warnings.emplace_back(entry.message);
    };
  }
  Logged(const Logged&) = delete;
  Logged& operator=(const Logged&) = delete;

  ws::TestDriverOptions options;
  Lines warnings;
};

inline std::string failure_in(const std::function<void()>& action) {
  try {
    action();
  } catch (const Exception& failure) {
    return failure.what();
  }
  return "no failure";
}

}  // namespace weir::test::timing
