#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <string>
#include <string_view>

#include <weir/text.hpp>

#include "avro/src/codec/failure.hpp"

// The pieces of Avro's binary encoding.

namespace weir::avro::detail {

static_assert(std::endian::native == std::endian::little, "floats and durations are copied as they are in memory");

template <class T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
void store(void* to, T value) {
  std::memcpy(to, &value, sizeof(T));
}

/// Copies `text`, and says whether it is ASCII. Most strings are so short that a call of memcpy would take longer.
[[gnu::always_inline]] inline bool copy_ascii(char* to, std::string_view text) {
  const char* from = text.data();
  const std::size_t size = text.size();
  std::uint64_t seen = 0;
  const auto copy = [&]<class Word>(Word word, std::size_t offset) {
    word = load<Word>(from + offset);
    store(to + offset, word);
    seen |= word;
  };
  if (size >= 8) {
    for (std::size_t offset = 0; offset + 8 < size; offset += 8) copy(std::uint64_t(), offset);
    copy(std::uint64_t(), size - 8);
  } else if (size >= 4) {
    copy(std::uint32_t(), 0);
    copy(std::uint32_t(), size - 4);
  } else if (size > 0) {
    copy(std::uint8_t(), 0);
    copy(std::uint8_t(), size / 2);
    copy(std::uint8_t(), size - 1);
  }
  return (seen & 0x8080808080808080) == 0;
}

inline constexpr std::size_t short_text = 48;

/// Whether the first `size` bytes are ASCII. It reads `short_text` bytes, which `size` must not exceed.
[[gnu::always_inline]] inline bool starts_with_ascii(const char* bytes, std::size_t size) {
  static constexpr auto high_bits = [] {
    std::array<std::uint8_t, 2 * short_text> bits{};
    std::fill_n(bits.begin(), short_text, 0x80);
    return bits;
  }();
  using Block [[gnu::vector_size(16)]] = std::uint64_t;
  const std::uint8_t* mask = high_bits.data() + short_text - size;
  const auto seen_at = [&](std::size_t offset) { return load<Block>(bytes + offset) & load<Block>(mask + offset); };
  const Block seen = seen_at(0) | seen_at(16) | seen_at(32);
  return (seen[0] | seen[1]) == 0;
}

inline void check_utf8(std::string_view text, const char* at = nullptr) {
  if (!is_utf8(text)) fail("is not UTF-8", at);
}

struct Varint {
  std::uint64_t value;
  const char* next;
};

Varint read_any_varint(const char* at, const char* end);

/// Bytes that are being read. It is small, so that a copy can live in registers. Failures throw.
struct Input {
  const char* at;
  const char* end;

  explicit Input(std::string_view bytes) : at(bytes.data()), end(bytes.data() + bytes.size()) {}
  Input(const char* first, const char* last) : at(first), end(last) {}

  std::size_t left() const { return end - at; }

  [[gnu::always_inline]] std::uint64_t varint() {
    if (at != end && static_cast<std::uint8_t>(*at) < 0x80) [[likely]] {
      return static_cast<std::uint8_t>(*at++);
    }
    if (left() >= 8) [[likely]] {
      auto word = load<std::uint64_t>(at);
      const std::uint64_t stops = ~word & 0x8080808080808080;
      const int size = std::countr_zero(stops) / 8 + 1;
      if (stops != 0 && at[size - 1] != 0) [[likely]] {
        at += size;
        word &= stops ^ (stops - 1);
        // Closes the gaps between the groups of seven bits.
        word = (word & 0x007f007f007f007f) | (word & 0x7f007f007f007f00) >> 1;
        word = (word & 0x00003fff00003fff) | (word & 0x3fff00003fff0000) >> 2;
        return (word & 0x000000000fffffff) | (word & 0x0fffffff00000000) >> 4;
      }
    }
    const Varint read = read_any_varint(at, end);
    at = read.next;
    return read.value;
  }

  [[gnu::always_inline]] std::int64_t int64() {
    const std::uint64_t zigzag = varint();
    return static_cast<std::int64_t>(zigzag >> 1 ^ -(zigzag & 1));
  }

  [[gnu::always_inline]] std::int32_t int32() {
    const char* start = at;
    const std::int64_t value = int64();
    if (value != static_cast<std::int32_t>(value)) fail("does not fit an int", start);
    return static_cast<std::int32_t>(value);
  }

  [[gnu::always_inline]] std::string_view take(std::size_t size) {
    if (size > left()) fail("is cut short", at);
    at += size;
    return {at - size, size};
  }

  /// Bytes or a string.
  [[gnu::always_inline]] std::string_view sized() {
    const char* start = at;
    const std::int64_t size = int64();
    if (size < 0) fail("has a negative length", start);
    return take(size);
  }

  std::string_view text() {
    const std::string_view bytes = sized();
    check_utf8(bytes, bytes.data());
    return bytes;
  }

  [[gnu::always_inline]] bool boolean() {
    const auto byte = static_cast<std::uint8_t>(take(1)[0]);
    if (byte > 1) fail("is a boolean that is neither 0 nor 1", at - 1);
    return byte == 1;
  }

  template <class Real>
  [[gnu::always_inline]] Real real() {
    return load<Real>(take(sizeof(Real)).data());
  }

  /// Of a union's branch or an enum's symbol.
  [[gnu::always_inline]] std::size_t index(std::size_t count) {
    const char* start = at;
    const auto value = static_cast<std::uint64_t>(int64());
    if (value >= count) fail("selects a branch or symbol that its schema does not have", start);
    return value;
  }

  void expect_end() const {
    if (at != end) fail("is followed by more bytes", at);
  }
};

/// The blocks of one array or map.
class Blocks {
 public:
  /// The count of the next block, or 0 after the last.
  [[gnu::always_inline]] std::size_t next(Input& in, bool are_empty) {
    if (stated_end_ && stated_end_ != in.at) fail("has a block that is not as long as it says", in.at);
    stated_end_ = nullptr;
    const char* start = in.at;
    const std::int64_t stated = in.int64();
    auto count = static_cast<std::uint64_t>(stated);
    if (stated < 0) [[unlikely]] {
      count = -count;
      const std::string_view block = in.sized();
      stated_end_ = in.at;
      in.at = block.data();
    }
    if (count > in.left() && !are_empty) fail("is cut short: it has more elements than bytes", start);
    return count;
  }

 private:
  const char* stated_end_ = nullptr;
};

/// Appends to a string through a buffer, which spares most pieces a call. Nothing is complete before `flush`.
class Output {
 public:
  Output(std::string& out, std::size_t limit) : out_(out), start_(out.size()), limit_(limit) {}
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;

  [[gnu::always_inline]] void integer(std::int64_t value) {
    char* at = room(10);
    std::uint64_t zigzag = static_cast<std::uint64_t>(value) << 1 ^ static_cast<std::uint64_t>(value >> 63);
    for (; zigzag >= 0x80; zigzag >>= 7) *at++ = static_cast<char>(zigzag | 0x80);
    *at++ = static_cast<char>(zigzag);
    at_ = at;
  }
  [[gnu::always_inline]] void count(std::size_t value) { integer(static_cast<std::int64_t>(value)); }

  template <class T>
  [[gnu::always_inline]] void plain(T value) {
    char* at = room(sizeof(T));
    store(at, value);
    at_ = at + sizeof(T);
  }

  /// All NaNs are written alike.
  template <class Real>
  [[gnu::always_inline]] void real(Real value) {
    plain(std::isnan(value) ? std::numeric_limits<Real>::quiet_NaN() : value);
  }

  void raw(std::string_view bytes) { append(bytes); }

  void sized(std::string_view bytes) {
    count(bytes.size());
    append(bytes);
  }

  [[gnu::always_inline]] void text(std::string_view bytes) {
    count(bytes.size());
    if (!append(bytes)) check_utf8(bytes);
  }

  void flush() {
    pass_on({buffer_.data(), at_});
    at_ = buffer_.data();
  }

 private:
  [[gnu::always_inline]] char* room(std::size_t size) {
    if (static_cast<std::size_t>(buffer_.data() + buffer_.size() - at_) < size) [[unlikely]] {
      flush();
    }
    return at_;
  }

  /// True only if the bytes are ASCII.
  [[gnu::always_inline]] bool append(std::string_view bytes) {
    if (bytes.size() > buffer_.size()) [[unlikely]] {
      flush();
      pass_on(bytes);
      return false;
    }
    char* at = room(bytes.size());
    at_ = at + bytes.size();
    return copy_ascii(at, bytes);
  }

  void pass_on(std::string_view bytes);

  std::string& out_;
  std::size_t start_;
  std::size_t limit_;
  std::array<char, 1024> buffer_;
  char* at_ = buffer_.data();
};

}  // namespace weir::avro::detail
