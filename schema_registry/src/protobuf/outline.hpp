#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/result.hpp>

// As much of a .proto file as framing needs, read without Protobuf.

namespace weir::schema_registry {

struct ProtoField {
  std::string name{};
  /// A scalar type, or the last part of the name of a message or an enum.
  std::string type{};
};

/// A message, or a file: that has its package as its name, and no fields.
struct ProtoOutline {
  std::string name{};
  std::map<std::int64_t, ProtoField> fields{};
  std::vector<ProtoOutline> messages{};
  /// The entry type of a field that text declares as `map<K, V>`.
  bool is_implied = false;
};

inline constexpr std::size_t max_proto_nesting = 100;

// These three fail with `service_refused`.
Result<ProtoOutline> outline_of_descriptor(std::string_view bytes);
Result<ProtoOutline> outline_of_text(std::string_view text);
/// For a schema of the registry, which is text or a descriptor in Base64.
Result<ProtoOutline> outline_of(std::string_view schema);

/// A descriptor numbers a map's entry type among the nested messages. Java, when it has the text, does not.
enum class Numbering : std::uint8_t { of_descriptors, of_text };

/// The full name of the message at these indexes, if there is one.
std::optional<std::string> message_at(const ProtoOutline& file, std::span<const std::int32_t> indexes,
                                      Numbering numbering);

/// Empty if the file has no message with this full name. Implied messages are not counted.
std::vector<std::int32_t> indexes_of(const ProtoOutline& file, std::string_view full_name);

/// Names a field that both files have under one number, with types that do not read each other's bytes.
std::optional<std::string> find_conflict(const ProtoOutline& own, const ProtoOutline& other);

}  // namespace weir::schema_registry
