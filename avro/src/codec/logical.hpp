#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include <weir/avro/types.hpp>
#include <weir/topic_partition.hpp>

#include "avro/src/codec/wire.hpp"
#include "avro/src/schema/node.hpp"

// The values of logical types. What cannot be done exactly throws a `Failure`.

namespace weir::avro::detail {

/// Whether a value of `from` can mean the same in `to`, as far as their logical types go.
bool logical_types_agree(const Node& from, const Node& to);

/// Whether values have to be converted on the way. Requires `logical_types_agree`, as do the next two.
bool needs_conversion(const Node& from, const Node& to);
std::int64_t convert_time(std::int64_t value, const Node& from, const Node& to);
/// Also checks the precision of `to`.
Int128 convert_decimal(Int128 unscaled, const Node& from, const Node& to);

/// Two's complement, big-endian.
Int128 decimal_from_bytes(std::string_view bytes);
/// As few bytes as it takes, or as many as `type` is fixed to.
std::string decimal_to_bytes(Int128 unscaled, const Node& type);

/// These write a value of `from` as `to`, with any promotion and conversion.
void write_integer(Output& out, std::int64_t value, const Node& from, const Node& to);
void write_bytes(Output& out, std::string_view bytes, const Node& from, const Node& to);

Uuid uuid_from_text(std::string_view text);
std::array<char, 36> uuid_to_text(const Uuid& uuid);

}  // namespace weir::avro::detail
