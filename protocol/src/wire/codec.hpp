#pragma once

#include <string_view>

#include <weir/result.hpp>

#include "protocol/src/buffer.hpp"
#include "protocol/src/limits.hpp"
#include "protocol/src/wire/versions.hpp"

namespace weir::protocol {

// Only declared here: each message's source file instantiates them, which keeps the templates out of other files.

/// Appends the body of `message`, leaving out the fields that `version` lacks.
/// Fails, appending nothing, if a value does not fit its wire type, such as a string of over 32,767 bytes.
template <class Message>
Result<void> encode(const Message& message, Version version, Buffer& out);

/// Parses a body and, as Java does, ignores any bytes after it. A failure is a `malformed_response` that names the
/// field. Fields of records are views into `bytes`; everything else is copied, and counts towards `limit`.
template <class Message>
Result<Message> decode(std::string_view bytes, Version version, const ParseLimit& limit = {});

}  // namespace weir::protocol
