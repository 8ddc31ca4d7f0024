#pragma once

#include <concepts>
#include <limits>
#include <string>
#include <string_view>

#include <google/protobuf/message_lite.h>

#include <weir/streams/serde.hpp>

namespace weir::streams {

/// Makes Protobuf's own encoding the serde of every generated message. Copy this file into your project.
///
/// Equal messages may have different bytes in another language or release, so use them as values and not as keys.
template <std::derived_from<google::protobuf::MessageLite> Message>
struct Serde<Message> {
  static void serialize(const Message& message, std::string& out) {
    if (message.IsInitialized() && message.AppendToString(&out)) return;
    throw Exception(
        {ErrorCode::serialization_failed, "a " + name_of(message) + " lacks a required field or is too large"});
  }

  /// Parsing clears `message` first, and reuses its memory.
  static Result<void> deserialize(std::string_view bytes, Message& message) {
    constexpr std::size_t largest = std::numeric_limits<int>::max();
    if (bytes.size() <= largest && message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return {};
    return Error(ErrorCode::deserialization_failed, "it is not a valid " + name_of(message));
  }

 private:
  static std::string name_of(const Message& message) { return std::string(message.GetTypeName()); }
};

}  // namespace weir::streams
