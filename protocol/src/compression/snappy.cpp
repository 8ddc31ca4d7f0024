#include <cstdint>

#include <snappy.h>

#include "protocol/src/big_endian.hpp"
#include "protocol/src/compression/codec.hpp"

namespace weir::protocol {
namespace {

using namespace std::string_view_literals;

// Java frames its blocks in the xerial format: a magic, two versions, then each block after its length.
// Other clients write a single bare block.
constexpr std::string_view xerial_header = "\x82SNAPPY\0\0\0\0\1\0\0\0\1"sv;
constexpr std::string_view xerial_magic = xerial_header.substr(0, 8);
constexpr std::size_t xerial_block_size = 32 << 10;
constexpr std::size_t length_size = sizeof(std::uint32_t);

class SnappyEncoder final : public Encoder {
 public:
  void encode(std::string_view bytes, Buffer& out) override {
    out.append(xerial_header);
    for (std::size_t start = 0; start < bytes.size(); start += xerial_block_size) {
      const std::string_view block = bytes.substr(start, xerial_block_size);
      const std::size_t size_before = out.size();
      char* chunk = out.extend(length_size + snappy::MaxCompressedLength(block.size()));
      std::size_t length = 0;
      snappy::RawCompress(block.data(), block.size(), chunk + length_size, &length);
      store_big_endian(chunk, static_cast<std::uint32_t>(length));
      out.resize(size_before + length_size + length);
    }
  }
};

class SnappyDecoder final : public Decoder {
 public:
  Result<void> decode(std::string_view bytes, BoundedOutput& out) override {
    if (!bytes.starts_with(xerial_magic)) return decode_block(bytes, out);
    while (!bytes.empty()) {
      // Streams may be concatenated, so a header can stand wherever a chunk can.
      if (bytes.starts_with(xerial_magic)) {
        if (bytes.size() < xerial_header.size()) return cut_off_stream();
        bytes.remove_prefix(xerial_header.size());
        continue;
      }
      if (bytes.size() < length_size) return cut_off_stream();
      const auto length = load_big_endian<std::uint32_t>(bytes.data());
      bytes.remove_prefix(length_size);
      if (length > bytes.size()) return cut_off_stream();
      if (auto decoded = decode_block(bytes.substr(0, length), out); !decoded) return decoded;
      bytes.remove_prefix(length);
      // Brokers and Java take a rest that is too short for a length as the end.
      if (bytes.size() < length_size || is_padding(bytes)) break;
    }
    return {};
  }

 private:
  static Result<void> decode_block(std::string_view block, BoundedOutput& out) {
    // At best 3 bytes stand for 64, which bounds what a false length can make us allocate.
    constexpr std::size_t max_ratio = 22;
    std::size_t length = 0;
    if (!snappy::GetUncompressedLength(block.data(), block.size(), &length) || length > max_ratio * block.size()) {
      return undecodable("a block states an impossible length");
    }
    const auto room = out.room(length);
    if (!room) return room.error();
    if (!snappy::RawUncompress(block.data(), block.size(), room->data())) return undecodable("a block is invalid");
    out.advance(length);
    return {};
  }
};

}  // namespace

constinit const Codec snappy_codec = Codec::of<SnappyEncoder, SnappyDecoder>("snappy");

}  // namespace weir::protocol
