#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/result.hpp>
#include <weir/schema_registry/config.hpp>
#include <weir/schema_registry/schema.hpp>
#include <weir/serde_context.hpp>

// Confluent's wire format, for programs that learn their schemas only when they run. Serdes do all this themselves.

namespace weir::schema_registry {

/// The header that may hold the id of a key's or a value's schema.
constexpr std::string_view id_header_of(RecordPart part) {
  return part == RecordPart::key ? "__key_schema_id" : "__value_schema_id";
}

/// A key or value, taken apart. Its views point into the record.
struct Frame {
  SchemaId id{};
  bool is_in_header = false;
  /// What follows the id in the header.
  std::string_view rest_of_header{};
  /// With Protobuf and a prefix, it starts with the message indexes until they are taken.
  std::string_view payload{};
};

/// Looks in the header first, and then at the prefix. Either may hold an id or a GUID. Fails with
/// `deserialization_failed`.
Result<Frame> read_frame(std::string_view bytes, const SerdeContext& context);

/// Takes from a Protobuf record's frame the path to its message type: the index of a message in the file, then that of
/// a message nested in it, and so on. Fails with `deserialization_failed`.
Result<std::vector<std::int32_t>> take_message_indexes(Frame& frame);

/// Appends the prefix to `out` and removes a stale header, or sets the header. The payload goes after it.
/// `message_indexes` is empty except for Protobuf. Fails with `service_refused` if a header is due and the schema has
/// no GUID, or if the schema has rules for writing.
Result<void> write_frame(const RegisteredSchema& schema, std::span<const std::int32_t> message_indexes,
                         const SerdeConfig& config, std::string& out, const SerdeContext& context);

/// Fails with `service_refused` if the strategy needs a topic or a record name, and that is empty.
Result<std::string> subject_of(const SerdeConfig& config, const SerdeContext& context, std::string_view record_name);

}  // namespace weir::schema_registry
