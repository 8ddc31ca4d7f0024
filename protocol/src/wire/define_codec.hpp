#pragma once

// The definitions behind codec.hpp. Only a message's own source file includes this.

#include <string_view>

#include "protocol/src/wire/codec.hpp"
#include "protocol/src/wire/decoder.hpp"
#include "protocol/src/wire/encoder.hpp"

namespace weir::protocol {

/// For errors. `WEIR_DEFINE_CODEC` sets it.
template <class Message>
inline constexpr std::string_view message_name{};

template <class Message>
Result<void> encode(const Message& message, Version version, Buffer& out) {
  MessageEncoder encoder(out, version, Message::versions, Message::flexible);
  encoder.write_struct(message);
  return encoder.finish(message_name<Message>);
}

template <class Message>
Result<Message> decode(std::string_view bytes, Version version, const ParseLimit& limit) {
  if constexpr (requires { &Message::body_version; }) version = Message::body_version(bytes, version);
  MessageDecoder decoder(bytes, version, Message::versions, Message::flexible, limit);
  Message message;
  decoder.read_struct(message);
  if (decoder.failed()) return decoder.error(message_name<Message>);
  return message;
}

}  // namespace weir::protocol

/// Instantiates `encode` and `decode` for one message. Use it inside namespace weir::protocol.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define WEIR_DEFINE_CODEC(Message)                                    \
  template <>                                                         \
  inline constexpr std::string_view message_name<Message> = #Message; \
  template Result<void> encode(const Message&, Version, Buffer&);     \
  template Result<Message> decode(std::string_view, Version, const ParseLimit&)
// NOLINTEND(bugprone-macro-parentheses)
