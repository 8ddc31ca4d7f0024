#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <weir/record.hpp>

#include "protocol/src/big_endian.hpp"
#include "streams/src/storage/log/hashing.hpp"

// The bytes, all big-endian: checksum (4), replaced place (4), key size (4), value size (4), timestamp (8), key, value,
// and zeros up to a multiple of eight. The top bits of the two sizes are the kind. The checksum covers all that follows
// it and the record's address, so that no record passes for one from elsewhere.

namespace weir::streams {

/// How many bytes a log had ever taken before this one.
using Address = std::uint64_t;
/// An address in 32 bits. It tells apart the records of any 32 GiB of a log.
using Place = std::uint32_t;

struct LogRecord {
  enum class Kind : std::uint8_t {
    insert,
    update,
    erase,
    /// No entry of the store. Its key says what its value is.
    note,
  };

  static constexpr std::size_t header_size = 24;
  static constexpr std::size_t alignment = 8;
  static constexpr std::uint32_t largest_part = 0x7fff'ffff;

  Kind kind = Kind::insert;
  /// The key's record before an update or an erasure. With it, loading a log need not compare keys.
  Place replaces = 0;
  Timestamp timestamp = no_timestamp;
  std::string_view key{};
  std::string_view value{};

  static Place place_of(Address address) { return static_cast<Place>(address / alignment); }
  static std::size_t size_with(std::size_t payload) {
    return (header_size + payload + alignment - 1) & ~(alignment - 1);
  }
  /// Needs only the header.
  static std::size_t size_at(const char* bytes) {
    return size_with(std::size_t{word_at(bytes, 2) & largest_part} + (word_at(bytes, 3) & largest_part));
  }

  /// Needs `size_at()` bytes, as the next does.
  static LogRecord at(const char* bytes) {
    const std::uint32_t key_word = word_at(bytes, 2);
    const std::uint32_t value_word = word_at(bytes, 3);
    const std::string_view key_bytes(bytes + header_size, key_word & largest_part);
    return {static_cast<Kind>((key_word >> 31 << 1) | value_word >> 31),
            word_at(bytes, 1),
            protocol::load_big_endian<Timestamp>(bytes + 16),
            key_bytes,
            {key_bytes.data() + key_bytes.size(), value_word & largest_part}};
  }
  static bool is_intact(const char* bytes, Address address) { return word_at(bytes, 0) == checksum_of(bytes, address); }

  bool has_value() const { return kind == Kind::insert || kind == Kind::update; }
  std::size_t size() const { return size_with(key.size() + value.size()); }

  /// Fills `size()` bytes.
  void write_to(char* bytes, Address address) const {
    const auto bits = static_cast<std::uint32_t>(kind);
    std::fill_n(bytes + size() - alignment, alignment, 0);
    protocol::store_big_endian(bytes + 4, replaces);
    protocol::store_big_endian(bytes + 8, static_cast<std::uint32_t>(key.size()) | bits >> 1 << 31);
    protocol::store_big_endian(bytes + 12, static_cast<std::uint32_t>(value.size()) | bits << 31);
    protocol::store_big_endian(bytes + 16, timestamp);
    std::ranges::copy(value, std::ranges::copy(key, bytes + header_size).out);
    protocol::store_big_endian(bytes, checksum_of(bytes, address));
  }

 private:
  static std::uint32_t word_at(const char* bytes, std::size_t number) {
    return protocol::load_big_endian<std::uint32_t>(bytes + 4 * number);
  }
  static std::uint32_t checksum_of(const char* bytes, Address address) {
    return static_cast<std::uint32_t>(stable_hash({bytes + 4, size_at(bytes) - 4}, address));
  }
};

}  // namespace weir::streams
