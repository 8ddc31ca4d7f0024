#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include <weir/record.hpp>
#include <weir/result.hpp>

#include "protocol/src/buffer.hpp"
#include "protocol/src/records/batch_header.hpp"

namespace weir::protocol {

/// What a control batch marks. A broker may send a type that is not listed.
enum class ControlType : std::int16_t { abort = 0, commit = 1 };

/// Which records to read, and what to label them with.
struct RecordSource {
  /// Every record gets this view, so its bytes must live as long as they do.
  std::string_view topic{};
  std::int32_t partition = 0;
  /// Records below this offset are passed over.
  std::int64_t min_offset = 0;
};

/// A place in an opened batch. It does not depend on its reader, but the batch's bytes must outlive it.
class BatchCursor {
 public:
  /// A cursor that is done.
  BatchCursor() = default;

  const BatchHeader& header() const { return header_; }

  /// What the records' views point into. Null if they point into the bytes that were opened.
  const SharedBuffer& buffer() const { return buffer_; }

  /// Empty unless this is a control batch that still has its record.
  std::optional<ControlType> control_type() const { return control_type_; }

  /// Whether all of the batch has been read and found sound; the position is then `header().next_offset()`.
  /// A control batch is done from the start.
  bool done() const { return remaining_ == 0 && next_ == end_; }

  /// How many records are left, if the header is to be believed.
  std::size_t remaining() const { return static_cast<std::size_t>(remaining_); }

  /// Fills the start of `out` with the next records, without allocating, and returns how many. That is 0 only if `out`
  /// is empty or the cursor is now done. It stops short of a malformed record, and from then on fails with
  /// `corrupt_batch`. The rest of `out` may be overwritten too.
  Result<std::size_t> read(const RecordSource& source, std::span<RecordView> out);

 private:
  friend class BatchReader;

  BatchCursor(const BatchHeader& header, std::string_view records, SharedBuffer buffer, std::int32_t max_headers);

  Result<void> read_control_record();
  Error failure(const char* defect) const;

  BatchHeader header_;
  SharedBuffer buffer_;
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  std::int32_t remaining_ = 0;
  std::int32_t max_headers_ = 0;
  std::int64_t previous_offset_delta_ = -1;
  std::optional<ControlType> control_type_;
};

}  // namespace weir::protocol
