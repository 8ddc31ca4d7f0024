#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/record.hpp>
#include <weir/result.hpp>
#include <weir/streams/processor.hpp>

#include "protocol/src/buffer.hpp"

// Version 3 of the changelog format of Java's suppression buffer.

namespace weir::detail {

/// The latest update of a key that is held back. It borrows everything.
struct HeldUpdate {
  Timestamp timestamp = no_timestamp;
  streams::RecordMetadata origin{};
  std::span<const HeaderView> headers{};
  /// The key's value before it was held back, before this update, and after it.
  NullableBytes prior{};
  NullableBytes old{};
  NullableBytes value{};
  /// What its wait counts from.
  Timestamp buffer_time = 0;

  /// What it counts against `max_bytes`, without its key.
  std::int64_t size() const;
};

void encode(const HeldUpdate& update, protocol::Buffer& out);
/// Fails for an update that could be encoded, but not decoded.
Result<void> check_holdable(const HeldUpdate& update);
/// The result points into both arguments.
Result<HeldUpdate> decode_held_update(std::string_view bytes, std::vector<HeaderView>& headers);

/// What each changelog record with a value carries.
Header suppress_version_header();
/// Fails unless the record is a delete, or a well-formed update in this version.
Result<void> check_suppress_record(const RecordView& record);

}  // namespace weir::detail
