#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/record.hpp>
#include <weir/result.hpp>

// A value together with the headers that its serde needs. One without headers is just its own bytes, so what was stored
// before a serde took a context stays readable. Any other is a mark, the count of headers, each key and value after its
// length (-1 for null), and then the value's own bytes. Counts and lengths have four bytes, big-endian.

namespace weir::streams {

/// `out` holds a value's own bytes from `start` on.
void pack_headers(std::span<const HeaderView> headers, std::string& out, std::size_t start);

/// The value of a record with its headers. The result lies in the record or in `buffer`.
NullableBytes packed_value(const RecordView& record, std::string& buffer);

/// Overwrites `headers`, and returns the value's own bytes.
Result<std::string_view> unpack_headers(std::string_view packed, std::vector<HeaderView>& headers);

}  // namespace weir::streams
