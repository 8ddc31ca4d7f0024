#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include <weir/record.hpp>

// What the two sides of a foreign-key join send each other. The views point into the bytes that were read.

namespace weir::detail {

/// Tells which value of a left row an answer is for.
using RowHash = std::array<std::uint64_t, 2>;

/// The 128-bit Murmur3 for x64, with Kafka's seed. Empty for null.
std::optional<RowHash> hash_of(NullableBytes value);

/// The value of a record whose key is a foreign key.
struct Subscription {
  enum class Request : std::int8_t {
    cancel = 0,
    cancel_and_answer_null = 1,
    answer_always = 2,
    answer_if_present = 3,
  };

  Request request = Request::cancel;
  /// Empty if the left row was deleted.
  std::optional<RowHash> hash{};
  std::string_view left_key{};
  /// Empty in version 0 of the format.
  std::optional<std::int32_t> left_partition{};
};

/// The value of a record whose key is that of a left row.
struct Answer {
  std::optional<RowHash> hash{};
  /// The format cannot tell empty from null, so an empty value is read as null.
  NullableBytes right_value{};
  /// Where it goes. It is not serialized.
  std::optional<std::int32_t> left_partition{};
};

}  // namespace weir::detail
