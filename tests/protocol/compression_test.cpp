#include <random>
#include <string>

#include "protocol/src/big_endian.hpp"
#include "protocol/src/compression/checksum.hpp"
#include "protocol/src/compression/compressor.hpp"
#include "protocol/src/compression/decompressor.hpp"
#include "tests/support/catch.hpp"

namespace weir::protocol {
namespace {

using namespace std::string_literals;
using enum Compression;
using test::mentions;

constexpr std::size_t xerial_header_size = 16;

std::string compressed(Compression codec, std::string_view bytes) {
  return std::string(Compressor().compress(codec, bytes));
}

std::string decompressed(Compression codec, std::string_view bytes, std::size_t limit = 1 << 24) {
  return std::string(Decompressor(BufferPool(0), limit).decompress(codec, bytes).value()->view());
}

/// Runs of equal bytes. Runs of one cannot be compressed.
std::string runs(std::mt19937_64& random, std::size_t size, std::size_t longest_run) {
  std::string bytes;
  while (bytes.size() < size) bytes.append(1 + random() % longest_run, static_cast<char>(random()));
  return bytes.substr(0, size);
}

TEST_CASE("the checksums give their standard check values") {
  CHECK(crc32c("123456789") == 0xe3069283);
  CHECK(crc32("123456789") == 0xcbf43926);
  CHECK(crc32c("") == 0);
}

TEST_CASE("one compressor and one decompressor serve any mix of codecs and sizes") {
  std::mt19937_64 random(1);
  Compressor compressor;
  Decompressor decompressor(BufferPool(1 << 22), 1 << 24);
  for (const std::size_t size : {1, 0, 255, 256, 257, 32'768, 32'769, 65'535, 65'536, 65'537, 1'500'000, 7}) {
    for (const std::size_t longest_run : {1, 20, 1'000'000}) {
      const std::string bytes = runs(random, size, longest_run);
      for (const Compression codec : {gzip, snappy, lz4, zstd}) {
        CAPTURE(size, longest_run, codec);
        const std::string_view packed = compressor.compress(codec, bytes);
        if (size > 1000 && longest_run > 1) CHECK(packed.size() < size / 2);
        CHECK((decompressor.decompress(codec, packed).value()->view() == bytes));
      }
    }
  }
}

TEST_CASE("concatenated streams are read to the end") {
  const Compression codec = GENERATE(gzip, snappy, lz4, zstd);
  const std::string large(200'000, 'b');
  const std::string streams =
      compressed(codec, "a") + compressed(codec, "") + compressed(codec, large) + compressed(codec, "c");
  CHECK((decompressed(codec, streams) == "a" + large + "c"));
}

TEST_CASE("the limit on decompressed size is exact") {
  const Compression codec = GENERATE(gzip, snappy, lz4, zstd);
  const std::size_t size = GENERATE(1000, 65'536, 3'000'000);
  const std::string bytes = compressed(codec, std::string(size, 'x'));
  CHECK(decompressed(codec, bytes, size).size() == size);
  CHECK_THROWS_WITH(decompressed(codec, bytes, size - 1), mentions("more than the limit"));
  CHECK_THROWS_WITH(decompressed(codec, bytes, 10), mentions("more than the limit of 10 bytes"));
}

TEST_CASE("a stream that is cut off fails, and does not affect the next") {
  const Compression codec = GENERATE(gzip, snappy, lz4, zstd);
  std::mt19937_64 random(2);
  const std::string plain = runs(random, 2000, 20);
  const std::string whole = compressed(codec, plain);
  Decompressor decompressor(BufferPool(1 << 20), 1 << 20);
  for (std::size_t size = 0; size < whole.size(); ++size) {
    // The xerial format has no end mark, so its header alone is an empty stream.
    if (codec == snappy && size == xerial_header_size) continue;
    CAPTURE(codec, size);
    const auto result = decompressor.decompress(codec, whole.substr(0, size));
    REQUIRE_FALSE(result);
    REQUIRE(result.error().code() == ErrorCode::corrupt_batch);
    REQUIRE(decompressor.decompress(codec, whole).value()->view() == plain);
  }
}

TEST_CASE("padding after a stream is passed over, and so is other rubbish where a broker accepts it") {
  const Compression codec = GENERATE(gzip, snappy, lz4, zstd);
  CAPTURE(codec);
  const std::string plain(100'000, 'p');
  const std::string whole = compressed(codec, plain) + compressed(codec, "end");
  Decompressor decompressor(BufferPool(0), plain.size() + 3);
  const auto is_read = [&](const std::string& rest) {
    const auto result = decompressor.decompress(codec, whole + rest);
    return result && (*result)->view() == plain + "end";
  };
  for (const std::size_t size : {1, 2, 3, 4, 7, 8, 9, 10, 11, 19, 512, 70'000}) {
    CAPTURE(size);
    CHECK(is_read(std::string(size, '\0')));
  }
  CHECK(is_read("?") == (codec != zstd));
  CHECK(is_read("rubbish that is longer than any header") == (codec == gzip || codec == lz4));
  CHECK_FALSE(is_read(compressed(codec, "a third stream that is cut off").substr(0, 22)));
  CHECK_FALSE(decompressor.decompress(codec, std::string(64, '\0')));
}

TEST_CASE("gzip's optional header fields are skipped and its checksum is verified") {
  std::string member = compressed(gzip, "payload");
  constexpr char has_name = 0x08;
  member[3] = has_name;
  member.insert(10, "name.txt\0"s);
  CHECK(decompressed(gzip, member) == "payload");
  member[member.size() - 5] ^= 1;
  CHECK_THROWS_WITH(decompressed(gzip, member), mentions("gzip data: it fails its own checksum"));
}

TEST_CASE("snappy is written with xerial framing, and read with or without") {
  const std::string block = "\x05\x10hello";
  const std::string header = "\x82SNAPPY\0\0\0\0\1\0\0\0\1"s;
  const std::string chunk = "\0\0\0\7"s + block;
  CHECK(compressed(snappy, "hello") == header + chunk);
  CHECK(decompressed(snappy, block) == "hello");
  CHECK(decompressed(snappy, header + chunk + chunk) == "hellohello");
  CHECK_THROWS_WITH(decompressed(snappy, "\xff\xff\xff\x07\x10hello"), mentions("impossible length"));
  CHECK_THROWS_WITH(decompressed(snappy, header + "\xff\xff\xff\xff" + block), mentions("ends too soon"));
}

TEST_CASE("lz4 is written as a frame of independent blocks") {
  const std::string frame = compressed(lz4, std::string(200'000, 'x'));
  CHECK(load_big_endian<std::uint32_t>(frame.data()) == 0x04224d18);
  CHECK((frame[4] & 0x20) != 0);
}

TEST_CASE("lz4 frames may have stored blocks, a content size and checksums") {
  // What `lz4 -BX --content-size` makes of "hello".
  const std::string frame =
      "\x04\x22\x4d\x18\x7c\x40\x05\x00\x00\x00\x00\x00\x00\x00\x03\x05\x00\x00\x80"
      "\x68\x65\x6c\x6c\x6f\xf9\x77\x00\xfb\x00\x00\x00\x00\xf9\x77\x00\xfb"s;
  CHECK(decompressed(lz4, frame) == "hello");

  std::string wrong_header_checksum = frame;
  wrong_header_checksum[14] ^= 1;
  CHECK_THROWS_WITH(decompressed(lz4, wrong_header_checksum), mentions("lz4"));
  CHECK(decompressed(lz4, repair_lz4_header(wrong_header_checksum)) == "hello");
  for (std::size_t size = 0; size < frame.size(); ++size) {
    CHECK_THROWS_AS(decompressed(lz4, repair_lz4_header(frame.substr(0, size))), Exception);
  }

  Decompressor decompressor(BufferPool(0), 1 << 20);
  CHECK_FALSE(decompressor.decompress(lz4, frame.substr(0, 20)));
  CHECK(decompressor.decompress(lz4, compressed(lz4, "no stated size")).value()->view() == "no stated size");
}

TEST_CASE("a zstd frame need not state its size") {
  // A header with only a window size, then one last block of 100,000 times 'x'.
  CHECK((decompressed(zstd, "\x28\xb5\x2f\xfd\x00\x58\x03\x35\x0cx"s) == std::string(100'000, 'x')));
}

}  // namespace
}  // namespace weir::protocol
