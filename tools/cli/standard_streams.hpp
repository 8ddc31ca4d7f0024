#pragma once

#include <chrono>
#include <stop_token>
#include <string>
#include <string_view>

namespace weir::cli {

// Input and standard output, such that a stop request is never kept waiting. Failures throw.

/// How long the commands block at a time.
inline constexpr std::chrono::milliseconds tick{100};

/// A file to read, or standard input if its path is "-".
class Input {
 public:
  explicit Input(const std::string& path);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input();

  /// Throws unless `path` could be read now. It opens nothing, since that would disturb a named pipe.
  static void check(const std::string& path);

  const std::string& name() const { return name_; }

  /// Appends what arrives within a tick, if anything. False at the end of the input.
  bool read(std::string& out) const;

 private:
  std::string name_;
  int descriptor_;
};

/// False if nobody reads the output any more, or if a stop is requested while it is full.
bool write_output(std::string_view bytes, const std::stop_token& stop);

}  // namespace weir::cli
