#pragma once

#include <functional>
#include <string_view>

namespace weir {

/// As a setting, the lowest level that is logged. No event has the level `off`.
enum class LogLevel { debug, info, warn, error, off };

/// Valid only during the call to the sink. Its texts are UTF-8 on one line, with control characters as `\xNN`.
struct LogEvent {
  LogLevel level = LogLevel::info;
  /// The client or thread that speaks.
  std::string_view source{};
  std::string_view message{};
};

/// Called from any of Weir's threads, several at once. It must be quick and must not call into Weir. If it
/// throws, that line goes to standard error. What it refers to must outlive the client, and the client's
/// `NetworkThread` if that is shared.
using LogSink = std::function<void(const LogEvent&)>;

}  // namespace weir
