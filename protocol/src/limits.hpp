#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// Bounds on what untrusted bytes may unpack to. docs/guarantees.md lists them all.

namespace weir::protocol {

/// For one member's subscription or assignment. A broker stores a whole group in one record, by default of 1 MiB.
inline constexpr std::int32_t default_member_bytes = 64 << 20;

/// A header takes 2 bytes in a batch but 72 in a `Record`. A batch of Kafka's default size holds half as many.
inline constexpr std::int32_t default_record_headers = 1'000'000;

/// The most memory that one parsed message may take.
struct ParseLimit {
  std::size_t bytes = default_member_bytes;
  /// The config key that sets it, if one does.
  std::string_view key{};
};

constexpr ParseLimit member_limit(std::int32_t bytes = default_member_bytes) {
  return {static_cast<std::size_t>(bytes), "group.member.max.bytes"};
}

}  // namespace weir::protocol
