#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include <weir/schema_registry/framing.hpp>

#include "protocol/src/big_endian.hpp"
#include "schema_registry/src/client/rules.hpp"
#include "schema_registry/src/errors.hpp"
#include "schema_registry/src/framing/wire.hpp"

namespace weir::schema_registry {
namespace {

constexpr std::int32_t max_message_nesting = 100;

/// Takes a zigzag varint from `bytes`. It is negative if there is none, or if it is no index or count.
std::int32_t take_index(std::string_view& bytes) {
  std::uint64_t bits = 0;
  for (int shift = 0; shift < 35 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    bits |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return bits % 2 == 0 && bits >> 32 == 0 ? static_cast<std::int32_t>(bits / 2) : -1;
  }
  return -1;
}

void append_index(std::size_t index, std::string& out) {
  std::size_t bits = index * 2;
  for (; bits >= 0x80; bits >>= 7) out += static_cast<char>(bits | 0x80);
  out += static_cast<char>(bits);
}

std::string message_index_bytes(std::span<const std::int32_t> indexes) {
  std::string bytes;
  if (indexes.empty()) return bytes;
  // The first message of a file is written as the empty path.
  if (indexes.size() == 1 && indexes[0] == 0) indexes = {};
  append_index(indexes.size(), bytes);
  for (const std::int32_t index : indexes) append_index(static_cast<std::uint32_t>(index), bytes);
  return bytes;
}

std::string why_no_id(std::string_view bytes) {
  if (bytes.empty()) return "is empty";
  if (bytes[0] == id_magic || bytes[0] == guid_magic) return "ends inside its schema's id";
  return fmt::format("starts with the byte {}, and not with the 0 or 1 of a schema's id",
                     static_cast<unsigned>(static_cast<std::uint8_t>(bytes[0])));
}

}  // namespace

std::size_t message_indexes_size_in(std::string_view bytes) {
  std::string_view rest = bytes;
  std::int32_t count = take_index(rest);
  if (count < 0 || count > max_message_nesting) return 0;
  for (; count > 0; --count) {
    if (take_index(rest) < 0) return 0;
  }
  return bytes.size() - rest.size();
}

Result<Frame> read_frame(std::string_view bytes, const SerdeContext& context) {
  const std::optional<std::string_view> header = id_header_in(context);
  const std::string_view source = header.value_or(bytes);
  const std::size_t size = id_size_in(source);
  if (size == 0) {
    const std::string place = header ? fmt::format("the header {}", id_header_of(context.part)) : "it";
    return bad_record(fmt::format("{} {}", place, why_no_id(source)));
  }
  Frame frame{.is_in_header = header.has_value(), .payload = bytes};
  (header ? frame.rest_of_header : frame.payload) = source.substr(size);
  if (size == id_frame_size) {
    frame.id = protocol::load_big_endian<std::int32_t>(source.data() + 1);
  } else {
    std::memcpy(frame.id.emplace<Uuid>().bytes.data(), source.data() + 1, size - 1);
  }
  return frame;
}

Result<std::vector<std::int32_t>> take_message_indexes(Frame& frame) {
  std::string_view& bytes = frame.is_in_header ? frame.rest_of_header : frame.payload;
  if (message_indexes_size_in(bytes) == 0) return bad_record("no valid message indexes follow its schema's id");
  std::vector<std::int32_t> indexes(static_cast<std::size_t>(take_index(bytes)));
  for (std::int32_t& index : indexes) index = take_index(bytes);
  if (indexes.empty()) indexes.push_back(0);
  return indexes;
}

Result<FrameBytes> FrameBytes::of(const RegisteredSchema& schema, std::span<const std::int32_t> message_indexes,
                                  const SerdeConfig& config, RecordPart part) {
  if (auto allowed = check_rules_for_writing(schema); !allowed) return allowed.error();
  FrameBytes frame;
  frame.location_ = part == RecordPart::key ? config.key_schema_id_location : config.value_schema_id_location;
  const std::string indexes = message_index_bytes(message_indexes);
  if (schema.guid) {
    frame.header_ = guid_magic + std::string(schema.guid->bytes.begin(), schema.guid->bytes.end()) + indexes;
  }
  frame.prefix_ = std::string(id_frame_size, id_magic) + indexes;
  protocol::store_big_endian(frame.prefix_.data() + 1, schema.id);
  // The answer for a GUID need not have the id.
  if (schema.id == 0 && schema.guid) frame.prefix_ = frame.header_;
  return frame;
}

void FrameBytes::set_header(const SerdeContext& context) const {
  if (header_.empty()) {
    throw Exception(
        refusal(fmt::format("this registry has no GUIDs, so {}.schema.id.serializer must be {}",
                            context.part == RecordPart::key ? "key" : "value", "PrefixSchemaIdSerializer")));
  }
  context.headers->set(id_header_of(context.part), header_);
}

Result<void> write_frame(const RegisteredSchema& schema, std::span<const std::int32_t> message_indexes,
                         const SerdeConfig& config, std::string& out, const SerdeContext& context) {
  if (message_indexes.empty() == (schema.schema.type == SchemaType::protobuf) ||
      std::ranges::any_of(message_indexes, [](std::int32_t index) { return index < 0; })) {
    return refusal("a Protobuf record needs message indexes from 0 up, and no other record has any");
  }
  try {
    FrameBytes::of(schema, message_indexes, config, context.part)->write(out, context);
    return {};
  } catch (const Exception& refused) {
    return refused.error();
  }
}

Result<std::string> subject_of(const SerdeConfig& config, const SerdeContext& context, std::string_view record_name) {
  const bool is_key = context.part == RecordPart::key;
  const std::string_view part = is_key ? "key" : "value";
  const SubjectNameStrategy strategy = is_key ? config.key_subject_name_strategy : config.value_subject_name_strategy;
  if (strategy != SubjectNameStrategy::record_name && context.topic.empty()) {
    return refusal(fmt::format("{}.subject.name.strategy needs a topic, and the serde was given none", part));
  }
  if (strategy == SubjectNameStrategy::topic_name) return fmt::format("{}-{}", context.topic, part);
  if (record_name.empty()) {
    return refusal(fmt::format("{}.subject.name.strategy needs a schema with a name or a title", part));
  }
  if (strategy == SubjectNameStrategy::record_name) return std::string(record_name);
  return fmt::format("{}-{}", context.topic, record_name);
}

}  // namespace weir::schema_registry
