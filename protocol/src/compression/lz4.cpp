#include <cstdint>
#include <new>
#include <string_view>

#include <lz4frame.h>

#include "protocol/src/compression/codec.hpp"
#include "protocol/src/invariant.hpp"

namespace weir::protocol {
namespace {

constexpr std::string_view lz4_frame_magic = "\x04\x22\x4d\x18";

class Lz4Encoder final : public Encoder {
 public:
  Lz4Encoder() {
    LZ4F_cctx* context = nullptr;
    if (LZ4F_isError(LZ4F_createCompressionContext(&context, LZ4F_VERSION))) throw std::bad_alloc();
    context_.reset(context);
  }

  void set_level(int level) override { level_ = level; }

  void encode(std::string_view bytes, Buffer& out) override {
    LZ4F_preferences_t preferences{};
    preferences.frameInfo.blockSizeID = LZ4F_max64KB;
    // Java and the broker refuse linked blocks, which are the library's default.
    preferences.frameInfo.blockMode = LZ4F_blockIndependent;
    preferences.autoFlush = 1;
    preferences.compressionLevel = level_;

    out.resize(LZ4F_HEADER_SIZE_MAX + LZ4F_compressBound(bytes.size(), &preferences));
    std::size_t size = begin_frame(preferences, out.data());
    size += checked(
        LZ4F_compressUpdate(context_.get(), out.data() + size, out.size() - size, bytes.data(), bytes.size(), nullptr));
    size += checked(LZ4F_compressEnd(context_.get(), out.data() + size, out.size() - size, nullptr));
    out.resize(size);
  }

  /// Writes a frame header of at most `LZ4F_HEADER_SIZE_MAX` bytes, and returns its size.
  std::size_t begin_frame(const LZ4F_preferences_t& preferences, char* out) {
    const std::size_t size = LZ4F_compressBegin(context_.get(), out, LZ4F_HEADER_SIZE_MAX, &preferences);
    if (LZ4F_isError(size)) throw std::bad_alloc();
    return size;
  }

 private:
  static std::size_t checked(std::size_t size) {
    invariant(!LZ4F_isError(size), "lz4 output fits its bound");
    return size;
  }

  int level_ = 0;
  std::unique_ptr<LZ4F_cctx, decltype(&LZ4F_freeCompressionContext)> context_{nullptr, LZ4F_freeCompressionContext};
};

class Lz4Decoder final : public Decoder {
 public:
  Result<void> decode(std::string_view bytes, BoundedOutput& out) override {
    if (!context_) create_context();
    Result<void> decoded = decode_frames(bytes, out);
    // Resetting is not enough: the library would hold the next frame to the content size of the one that failed.
    if (!decoded) context_.reset();
    return decoded;
  }

 private:
  void create_context() {
    LZ4F_dctx* context = nullptr;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION))) throw std::bad_alloc();
    context_.reset(context);
  }

  Result<void> decode_frames(std::string_view bytes, BoundedOutput& out) {
    while (true) {
      const auto room = out.room();
      if (!room) return room.error();
      std::size_t written = room->size();
      std::size_t taken = bytes.size();
      const std::size_t wanted = LZ4F_decompress(context_.get(), room->data(), &written, bytes.data(), &taken, nullptr);
      if (LZ4F_isError(wanted)) return undecodable(LZ4F_getErrorName(wanted));
      out.advance(written);
      bytes.remove_prefix(taken);
      // Brokers and Java do not look at what follows a frame.
      if (wanted == 0 && !bytes.starts_with(lz4_frame_magic)) return {};
      if (written == 0 && taken == 0) return cut_off_stream();
    }
  }

  std::unique_ptr<LZ4F_dctx, decltype(&LZ4F_freeDecompressionContext)> context_{nullptr, LZ4F_freeDecompressionContext};
};

}  // namespace

constinit const Codec lz4_codec = Codec::of<Lz4Encoder, Lz4Decoder>("lz4");

// The library exports no hash function, so it is asked to write the header of a frame with the same options.
std::string repair_lz4_header(std::string_view frame) {
  constexpr std::size_t magic_size = 4;
  constexpr std::uint8_t independent_blocks = 0x20, block_checksums = 0x10, content_checksum = 0x04;
  const std::size_t header_size = LZ4F_headerSize(frame.data(), frame.size());
  if (LZ4F_isError(header_size) || header_size > frame.size()) return std::string(frame);
  const auto flags = static_cast<std::uint8_t>(frame[magic_size]);
  const int block_size_id = (frame[magic_size + 1] >> 4) & 0x07;
  if (block_size_id < LZ4F_max64KB) return std::string(frame);

  LZ4F_preferences_t preferences{};
  preferences.autoFlush = 1;
  LZ4F_frameInfo_t& info = preferences.frameInfo;
  info.blockSizeID = static_cast<LZ4F_blockSizeID_t>(block_size_id);
  info.blockMode = (flags & independent_blocks) != 0 ? LZ4F_blockIndependent : LZ4F_blockLinked;
  info.blockChecksumFlag = (flags & block_checksums) != 0 ? LZ4F_blockChecksumEnabled : LZ4F_noBlockChecksum;
  info.contentChecksumFlag = (flags & content_checksum) != 0 ? LZ4F_contentChecksumEnabled : LZ4F_noContentChecksum;

  std::string repaired(LZ4F_HEADER_SIZE_MAX, '\0');
  repaired.resize(Lz4Encoder().begin_frame(preferences, repaired.data()));
  return repaired.append(frame.substr(header_size));
}

}  // namespace weir::protocol
