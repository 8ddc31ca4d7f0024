#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include <weir/record.hpp>

namespace weir::streams {

using ProcessorMetadata = std::map<std::string, std::int64_t, std::less<>>;

/// What a task commits beside an offset, in Java's format.
struct OffsetMetadata {
  Timestamp partition_time = no_timestamp;
  ProcessorMetadata processors{};

  friend bool operator==(const OffsetMetadata&, const OffsetMetadata&) = default;
};

std::string encode(const OffsetMetadata& metadata);

/// Anything unreadable, such as what a tool that resets offsets leaves, counts as no metadata.
OffsetMetadata decode_offset_metadata(std::string_view text);

}  // namespace weir::streams
