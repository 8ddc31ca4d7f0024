#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include <weir/record.hpp>
#include <weir/result.hpp>

namespace weir::detail {

/// Where an engine has found an entry, in its own terms. A write that passes it back saves the engine a search.
struct Origin {
  std::uint32_t place = 0;
  /// 0 if nothing is known.
  std::uint32_t size = 0;
};

/// Valid until the next call to the store.
struct StoredEntry {
  std::string_view key{};
  std::string_view value{};
  Timestamp timestamp = no_timestamp;
  Origin origin{};
};

/// Its bytes must not be those of a StoredEntry.
struct KeyRange {
  std::string_view from{};
  /// Not included. Empty means no limit.
  std::optional<std::string_view> end{};

  bool contains(std::string_view key) const { return key >= from && (!end || key < *end); }
};

/// A layer of a store below its serdes. Keys sort as unsigned bytes.
class ByteReader {
 public:
  virtual ~ByteReader() = default;

  virtual std::optional<StoredEntry> get(std::string_view key) const = 0;
  virtual std::optional<StoredEntry> first_in(const KeyRange& range) const = 0;
  virtual std::optional<StoredEntry> last_in(const KeyRange& range) const = 0;
};

class ByteStore : public ByteReader {
 public:
  /// A null value deletes.
  virtual void put(std::string_view key, NullableBytes value, Timestamp timestamp) = 0;
  /// The same for a key that was read with this origin, however long ago.
  virtual void replace(std::string_view key, NullableBytes value, Timestamp timestamp, Origin /*origin*/) {
    put(key, value, timestamp);
  }
  /// The headers go only to the changelog.
  virtual void put_with_headers(std::string_view key, NullableBytes value, Timestamp timestamp,
                                std::span<const HeaderView> /*headers*/) {
    put(key, value, timestamp);
  }

  /// Throws unless a key or value of this store could be deserialized. No handler may skip that: it would drop good
  /// input for a fault of the state.
  void check_read(const Result<void>& read) const {
    if (!read) [[unlikely]] {
      throw Exception(on_unreadable(read.error()));
    }
  }

 private:
  /// Returns what to throw.
  virtual Error on_unreadable(const Error& error) const { return error; }
};

}  // namespace weir::detail
