#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <weir/result.hpp>

namespace weir::cli {

/// Cuts one input into records, as it arrives.
class RecordSplitter {
 public:
  /// With an empty `delimiter`, records are lines of UTF-8 text, with any line ends and without byte order marks.
  /// Otherwise they are any bytes.
  explicit RecordSplitter(std::string delimiter) : delimiter_(std::move(delimiter)) {}

  /// Ends the life of the records taken so far.
  void append(std::string_view bytes);
  /// Makes a record of what follows the last delimiter.
  void end() { has_ended_ = true; }

  /// Empty if no whole record is left. It skips empty ones, and fails at a line that is not text.
  Result<std::optional<std::string_view>> take();

  /// The number of the line that was taken last.
  std::int64_t line() const { return line_; }

  /// The bytes of a record whose end is still to come.
  std::size_t pending() const { return buffer_.size() - start_; }

 private:
  std::optional<std::string_view> cut();

  std::string delimiter_;
  std::string buffer_;
  std::size_t start_ = 0;
  /// No delimiter starts between `start_` and this.
  std::size_t searched_ = 0;
  bool has_ended_ = false;
  std::int64_t line_ = 0;
  bool follows_carriage_return_ = false;
};

}  // namespace weir::cli
