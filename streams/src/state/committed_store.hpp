#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <absl/container/btree_map.h>
#include <absl/strings/string_view.h>

#include <weir/streams/detail/byte_store.hpp>

namespace weir::streams {

/// Looks a key up in one of Abseil's maps. Some builds of Abseil have a string view of their own.
inline absl::string_view lookup_key(std::string_view key) { return {key.data(), key.size()}; }

/// The lowest layer of a store: what has been committed or restored.
class CommittedStore final : public detail::ByteStore {
 public:
  std::optional<detail::StoredEntry> get(std::string_view key) const override;
  std::optional<detail::StoredEntry> first_in(const detail::KeyRange& range) const override;
  std::optional<detail::StoredEntry> last_in(const detail::KeyRange& range) const override;
  void put(std::string_view key, NullableBytes value, Timestamp timestamp) override;

  /// The store holds everything that its changelog has before this offset.
  std::int64_t changelog_offset() const { return changelog_offset_; }
  void set_changelog_offset(std::int64_t offset) { changelog_offset_ = offset; }

  /// The latest window start or session end that the store has held.
  Timestamp highest_time() const { return highest_time_; }

  void clear();

 private:
  struct Value {
    std::string bytes;
    Timestamp timestamp = no_timestamp;
  };
  using Entries = absl::btree_map<std::string, Value>;

  std::optional<detail::StoredEntry> entry_at(Entries::const_iterator place) const;

  Entries entries_;
  std::int64_t changelog_offset_ = 0;
  Timestamp highest_time_ = no_timestamp;
};

}  // namespace weir::streams
