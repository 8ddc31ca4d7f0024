#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include <weir/error.hpp>
#include <weir/record.hpp>
#include <weir/task_assignor.hpp>

namespace weir::streams {

/// What to do about one record that could not be read, processed or written.
enum class Handling {
  fail,         ///< Discard the thread's uncommitted work and call `Listeners::uncaught_error`.
  skip,         ///< Log a warning and go on. The record's offset is committed like any other.
  dead_letter,  ///< As `skip`, after sending the record to `Config::errors_dead_letter_queue_topic_name`.
};

/// What a handler is told. All of it is borrowed for the call.
struct Failure {
  const Error& error;
  TaskId task{};
  /// The source, processor or sink that failed.
  std::string_view node{};

  /// The input record that was being processed, as it was read. A punctuator has none, and nor has an update that a
  /// cache forwards: then the topic is empty, and the key and value are null.
  std::string_view topic{};
  std::int32_t partition = -1;
  std::int64_t offset = -1;
  Timestamp timestamp = no_timestamp;
  NullableBytes key{};
  NullableBytes value{};
  std::span<const HeaderView> headers{};
};

/// Either the same `Handling` for every failure, or a function that chooses. The function runs on the stream threads,
/// so maybe on several at once. If it throws, that counts as `fail`.
class ErrorHandler {
 public:
  ErrorHandler(Handling always = Handling::fail) : always_(always) {}

  template <class Choose>
    requires(!std::same_as<Choose, ErrorHandler> && std::is_invocable_r_v<Handling, Choose&, const Failure&>)
  ErrorHandler(Choose choose) : choose_(std::move(choose)) {}

  Handling operator()(const Failure& failure) const { return choose_ ? choose_(failure) : always_; }

  /// Empty for a function.
  std::optional<Handling> always() const { return choose_ ? std::nullopt : std::optional(always_); }

 private:
  Handling always_ = Handling::fail;
  std::function<Handling(const Failure&)> choose_;
};

}  // namespace weir::streams
