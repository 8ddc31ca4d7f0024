#include "protocol/src/messages/consumer_protocol.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "protocol/src/wire/define_codec.hpp"
#include "protocol/src/wire/reader.hpp"
#include "protocol/src/wire/writer.hpp"

namespace weir::protocol {

WEIR_DEFINE_CODEC(ConsumerProtocolSubscription);
WEIR_DEFINE_CODEC(ConsumerProtocolAssignment);

namespace {

template <class Message>
Result<std::string> write_versioned(const Message& message, Version version) {
  Buffer out;
  Writer(out).write_int16(version);
  if (auto encoded = encode(message, version, out); !encoded) return encoded.error();
  return std::string(out.view());
}

template <class Message>
Result<Message> read_versioned(std::string_view bytes, const ParseLimit& limit) {
  Reader in(bytes);
  const Version version = in.read_int16();
  if (in.failed()) return Error(ErrorCode::malformed_response, std::string(message_name<Message>) + " has no version");
  return decode<Message>(in.rest(), std::min(version, Message::versions.max), limit);
}

}  // namespace

Result<std::string> write_subscription(const ConsumerProtocolSubscription& subscription, Version version) {
  return write_versioned(subscription, version);
}

Result<std::string> write_assignment(const ConsumerProtocolAssignment& assignment, Version version) {
  return write_versioned(assignment, version);
}

Result<ConsumerProtocolSubscription> read_subscription(std::string_view bytes, const ParseLimit& limit) {
  return read_versioned<ConsumerProtocolSubscription>(bytes, limit);
}

Result<ConsumerProtocolAssignment> read_assignment(std::string_view bytes, const ParseLimit& limit) {
  if (bytes.empty()) return ConsumerProtocolAssignment{};
  return read_versioned<ConsumerProtocolAssignment>(bytes, limit);
}

Error oversized_assignment(const ParseLimit& limit) {
  return {
      ErrorCode::malformed_response,
      fmt::format("in memory, the assignment would take more than the limit of {} bytes ({})", limit.bytes, limit.key)};
}

}  // namespace weir::protocol
