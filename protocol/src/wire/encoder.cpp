#include "protocol/src/wire/encoder.hpp"

namespace weir::protocol {

MessageEncoder::MessageEncoder(Buffer& out, Version version, Versions supported, Versions flexible)
    : buffer_(&out),
      message_start_(out.size()),
      version_(version),
      flexible_(flexible.contains(version)),
      out_(out, lengths_for(flexible_)) {
  if (!supported.contains(version)) out_.fail("there is no such version");
}

Result<void> MessageEncoder::finish(std::string_view message) {
  if (!out_.failed()) return {};
  buffer_->resize(message_start_);
  return Error(ErrorCode::invalid_argument, "cannot write " + path_.describe(message, version_, out_.problem()));
}

void MessageEncoder::move_to_section(std::uint32_t tag, std::size_t start, std::size_t default_start,
                                     TagSection& tags) {
  const std::string_view value = buffer_->view().substr(start, default_start - start);
  if (value != buffer_->view().substr(default_start)) {
    Writer section(tags.fields);
    section.write_unsigned_varint(tag);
    section.write_unsigned_varint(static_cast<std::uint32_t>(value.size()));
    section.write_raw(value);
    ++tags.count;
  }
  buffer_->resize(start);
}

void MessageEncoder::write_section(const TagSection& tags) {
  out_.write_unsigned_varint(tags.count);
  out_.write_raw(tags.fields.view());
}

}  // namespace weir::protocol
