#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>

#include <weir/error_code.hpp>
#include <weir/topic_partition.hpp>

namespace weir {

/// What the application can do about an error. It concerns the call, not the client: after `fatal` the client is still
/// usable, except for a transactional producer, whose rules are in <weir/producer.hpp>.
enum class Recovery {
  retry,              ///< The same call may succeed later.
  abort_transaction,  ///< Abort the open transaction, then go on.
  fatal,              ///< Repeating the call will not help.
};

/// A failure, with its cause and whatever it concerns.
class Error {
 public:
  /// `cause` says in plain words what went wrong, and is kept in `printable` form. The recovery follows from the code.
  Error(ErrorCode code, std::string cause);

  ErrorCode code() const { return code_; }
  Recovery recovery() const { return recovery_; }
  const std::string& cause() const { return cause_; }
  const std::optional<std::int32_t>& broker() const { return broker_; }
  const std::optional<std::string>& topic() const { return topic_; }
  const std::optional<std::int32_t>& partition() const { return partition_; }
  const std::optional<std::int64_t>& offset() const { return offset_; }

  /// All of the above on one printable line:
  /// "checksum mismatch (CORRUPT_BATCH, partition orders-3, offset 17, broker 1)".
  std::string message() const;

  /// Each of these returns a copy that says more.
  [[nodiscard]] Error with_recovery(Recovery recovery) const;
  [[nodiscard]] Error with_broker(std::int32_t broker) const;
  [[nodiscard]] Error with_topic(std::string topic) const;
  [[nodiscard]] Error with_partition(const TopicPartition& partition) const;
  [[nodiscard]] Error with_offset(std::int64_t offset) const;
  /// Puts "`context`: " before the cause.
  [[nodiscard]] Error with_context(const std::string& context) const;

 private:
  ErrorCode code_;
  Recovery recovery_;
  std::string cause_;
  std::optional<std::int32_t> broker_;
  std::optional<std::string> topic_;
  std::optional<std::int32_t> partition_;
  std::optional<std::int64_t> offset_;
};

/// What `Result::value()` throws. `what()` is the error's full message.
class Exception : public std::runtime_error {
 public:
  explicit Exception(Error error);

  const Error& error() const { return error_; }

 private:
  Error error_;
};

}  // namespace weir
