#include <utility>

#include <fmt/core.h>

#include <weir/error.hpp>
#include <weir/result.hpp>
#include <weir/text.hpp>

#include "protocol/src/topic_name.hpp"

namespace weir {

Error::Error(ErrorCode code, std::string cause)
    : code_(code), recovery_(is_retriable(code) ? Recovery::retry : Recovery::fatal), cause_(std::move(cause)) {
  cause_ = printable(cause_);
}

std::string Error::message() const {
  std::string details = to_string(code_);
  if (topic_) {
    // A name that is longer than Kafka allows, or not printable, may have been computed from a record.
    const std::string name = printable(std::string_view(*topic_).substr(0, protocol::max_topic_name_length));
    details += partition_ ? fmt::format(", partition {}-{}", name, *partition_) : ", topic " + name;
  }
  if (offset_) details += fmt::format(", offset {}", *offset_);
  if (broker_) details += fmt::format(", broker {}", *broker_);
  return fmt::format("{} ({})", cause_, details);
}

Error Error::with_recovery(Recovery recovery) const {
  Error copy = *this;
  copy.recovery_ = recovery;
  return copy;
}

Error Error::with_broker(std::int32_t broker) const {
  Error copy = *this;
  copy.broker_ = broker;
  return copy;
}

Error Error::with_topic(std::string topic) const {
  Error copy = *this;
  copy.topic_ = std::move(topic);
  return copy;
}

Error Error::with_partition(const TopicPartition& partition) const {
  Error copy = with_topic(partition.topic);
  copy.partition_ = partition.partition;
  return copy;
}

Error Error::with_offset(std::int64_t offset) const {
  Error copy = *this;
  copy.offset_ = offset;
  return copy;
}

Error Error::with_context(const std::string& context) const {
  Error copy = *this;
  copy.cause_ = fmt::format("{}: {}", printable(context), cause_);
  return copy;
}

Exception::Exception(Error error) : std::runtime_error(error.message()), error_(std::move(error)) {}

void detail::throw_error(const Error& error) { throw Exception(error); }

}  // namespace weir
