#include <array>

#include "schema_registry/src/errors.hpp"
#include "schema_registry/src/protobuf/outline.hpp"

// The numbers of the fields are those of google/protobuf/descriptor.proto.

namespace weir::schema_registry {
namespace {

[[noreturn]] void refuse_descriptor() { throw Exception(refusal("it is not a valid Protobuf descriptor")); }

/// Steps through the fields of one serialized message.
class WireFields {
 public:
  explicit WireFields(std::string_view bytes) : rest_(bytes) {}

  bool next() {
    if (rest_.empty()) return false;
    const std::uint64_t tag = take_varint();
    number_ = tag >> 3;
    integer_ = 0;
    bytes_ = {};
    switch (tag & 7) {
      case 0:
        integer_ = take_varint();
        break;
      case 1:
        take(8);
        break;
      case 2:
        bytes_ = take(take_varint());
        break;
      case 5:
        take(4);
        break;
      default:
        refuse_descriptor();
    }
    return true;
  }

  std::uint64_t number() const { return number_; }
  std::uint64_t integer() const { return integer_; }
  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view take(std::uint64_t size) {
    if (size > rest_.size()) refuse_descriptor();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::uint64_t take_varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(take(1).front());
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    refuse_descriptor();
  }

  std::string_view rest_;
  std::uint64_t number_ = 0;
  std::uint64_t integer_ = 0;
  std::string_view bytes_;
};

void add_described_field(std::string_view bytes, ProtoOutline& message) {
  enum : std::uint8_t { name = 1, number = 3, type = 5, type_name = 6 };
  static constexpr std::array<std::string_view, 19> scalars{
      "", "double", "float", "int64",  "uint64", "int32",    "fixed64",  "fixed32", "bool",  "string",
      "", "",       "bytes", "uint32", "",       "sfixed32", "sfixed64", "sint32",  "sint64"};
  ProtoField field;
  std::int64_t field_number = 0;
  for (WireFields part(bytes); part.next();) {
    if (part.number() == name) field.name = part.bytes();
    if (part.number() == number) field_number = static_cast<std::int64_t>(part.integer());
    if (part.number() == type && part.integer() < scalars.size() && field.type.empty())
      field.type = scalars[part.integer()];
    if (part.number() == type_name) field.type = part.bytes().substr(part.bytes().rfind('.') + 1);
  }
  message.fields[field_number] = std::move(field);
}

ProtoOutline described_message(std::string_view bytes, std::size_t depth) {
  enum : std::uint8_t { name = 1, field = 2, nested_type = 3 };
  if (depth > max_proto_nesting) throw Exception(refusal("its messages are nested more than 100 deep"));
  ProtoOutline message;
  for (WireFields part(bytes); part.next();) {
    if (part.number() == name) message.name = part.bytes();
    if (part.number() == field) add_described_field(part.bytes(), message);
    if (part.number() == nested_type) message.messages.push_back(described_message(part.bytes(), depth + 1));
  }
  return message;
}

}  // namespace

Result<ProtoOutline> outline_of_descriptor(std::string_view bytes) {
  enum : std::uint8_t { package = 2, message_type = 4 };
  try {
    ProtoOutline file;
    for (WireFields part(bytes); part.next();) {
      if (part.number() == package) file.name = part.bytes();
      if (part.number() == message_type) file.messages.push_back(described_message(part.bytes(), 1));
    }
    return file;
  } catch (const Exception& refused) {
    return refused.error();
  }
}

}  // namespace weir::schema_registry
