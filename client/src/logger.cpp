#include "client/src/logger.hpp"

#include <array>
#include <chrono>
#include <cstdio>
#include <utility>

#include <fmt/chrono.h>

#include <weir/text.hpp>

#include "client/src/host/host.hpp"

namespace weir::client {
namespace {

void write_to_stderr(const LogEvent& event) {
  constexpr std::array names{"DEBUG", "INFO", "WARN", "ERROR"};
  const Timestamp now = host().wall_time();
  const std::string line = fmt::format("{:%FT%T}.{:03}Z {} [{}] {}\n", fmt::gmtime(now / 1000), now % 1000,
                                       names.at(static_cast<std::size_t>(event.level)), event.source, event.message);
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace

Logger::Logger(const ClientConfig& config, std::string source)
    : level_(config.log_level),
      sink_(config.log_sink ? config.log_sink : write_to_stderr),
      source_(std::move(source)) {}

void Logger::write(LogLevel level, fmt::string_view format, fmt::format_args args) const {
  if (level < level_) return;
  // Names and causes may come from records, which must not forge a line or steer a terminal.
  const std::string message = printable(fmt::vformat(format, args));
  const std::string source = printable(source_);
  try {
    sink_({.level = level, .source = source, .message = message});
  } catch (...) {
    // A sink that throws must not take down the thread that happened to log.
    write_to_stderr({.level = level, .source = source, .message = message});
  }
}

}  // namespace weir::client
