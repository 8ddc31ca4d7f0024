#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <absl/container/btree_set.h>

#include <weir/streams/detail/store/byte_store.hpp>

#include "streams/src/storage/write_buffer.hpp"

namespace weir::streams {

/// Reads a write buffer on top of the layer below it. It sorts the buffer's keys only when a scan needs them, and each
/// of them once. Several overlays may read one buffer at a time.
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
  /// Exclusive, and empty for none.
  using End = std::optional<std::string>;

  struct ByKey {
    using is_transparent = void;

    static std::string_view key_of(std::string_view key) { return key; }
    static std::string_view key_of(const Entry* entry) { return entry->key(); }
    bool operator()(const auto& one, const auto& other) const { return key_of(one) < key_of(other); }
  };

  void catch_up();
  std::optional<detail::StoredEntry> first_visible(detail::KeyRange range, const detail::ByteReader& below);
  std::optional<detail::StoredEntry> last_visible(detail::KeyRange range, const detail::ByteReader& below);
  void note_hidden(std::string_view from, std::optional<std::string_view> end);

  const WriteBuffer& buffer_;
  std::uint64_t generation_ = 0;
  std::size_t history_seen_ = 0;
  /// Without the deleted entries, so that no scan has to step over them.
  absl::btree_set<const Entry*, ByKey> live_;
  /// Disjoint ranges in which the buffer hides every key of the layer below. Without them, a store that is used as a
  /// queue would step over all that it has deleted to find each next head.
  std::map<std::string, End, std::less<>> hidden_;
  std::string from_;
  std::string probe_;
};

}  // namespace weir::streams
