#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <weir/streams/detail/store/byte_store.hpp>

#include "streams/src/storage/gaps.hpp"
#include "streams/src/storage/key_order.hpp"
#include "streams/src/storage/write_buffer.hpp"

namespace weir::streams {

/// Reads a write buffer on top of the layer below it. It sorts the buffer's keys only when a scan needs them, and each
/// of them once. Several overlays may read one buffer at a time.
///
/// A scan's far bound reaches the layer below unchanged, so that its cursors can keep their place too.
///
/// `below` is null if there is nothing. Within a generation of the buffer, it may gain only keys that the buffer has.
class Overlay {
 public:
  explicit Overlay(const WriteBuffer& buffer) : buffer_(buffer) {}

  std::optional<detail::StoredEntry> get(std::string_view key, const detail::ByteReader* below) const;
  std::optional<detail::StoredEntry> first_in(detail::KeyRange range, const detail::ByteReader* below);
  std::optional<detail::StoredEntry> last_in(detail::KeyRange range, const detail::ByteReader* below);

  /// Frees the order now. Otherwise the first scan in the buffer's next generation does.
  void forget();

 private:
  using Entry = WriteBuffer::Entry;

  void catch_up();
  /// The first or last key of `below` that the buffer does not hide. The search may give up at `own`, if that is set.
  std::optional<detail::StoredEntry> first_visible(const detail::KeyRange& range, const Entry* own,
                                                   const detail::ByteReader& below);
  std::optional<detail::StoredEntry> last_visible(const detail::KeyRange& range, const Entry* own,
                                                  const detail::ByteReader& below);

  const WriteBuffer& buffer_;
  std::uint64_t generation_ = 0;
  std::size_t history_seen_ = 0;
  /// Without the deleted entries, so that no scan has to step over them.
  KeyOrder<Entry> live_;
  bool has_deletes_ = false;
  /// Where the buffer hides every key of the layer below.
  Gaps hidden_;
  std::string probe_;
};

}  // namespace weir::streams
