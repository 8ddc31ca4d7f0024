#include <new>

#include <zstd.h>

#include "protocol/src/compression/codec.hpp"

namespace weir::protocol {
namespace {

class ZstdEncoder final : public Encoder {
 public:
  ZstdEncoder() {
    if (!context_) throw std::bad_alloc();
  }

  void set_level(int level) override { level_ = level; }

  void encode(std::string_view bytes, Buffer& out) override {
    out.resize(ZSTD_compressBound(bytes.size()));
    const std::size_t size =
        ZSTD_compressCCtx(context_.get(), out.data(), out.size(), bytes.data(), bytes.size(), level_);
    // With room for the worst case, only its workspace can fail it.
    if (ZSTD_isError(size)) throw std::bad_alloc();
    out.resize(size);
  }

 private:
  int level_ = ZSTD_CLEVEL_DEFAULT;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
};

/// Streams, because Java's frames do not state their content size.
class ZstdDecoder final : public Decoder {
 public:
  ZstdDecoder() {
    if (!context_) throw std::bad_alloc();
  }

  Result<void> decode(std::string_view bytes, BoundedOutput& out) override {
    ZSTD_DCtx_reset(context_.get(), ZSTD_reset_session_only);
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    while (true) {
      const auto room = out.room();
      if (!room) return room.error();
      ZSTD_outBuffer output{room->data(), room->size(), 0};
      const std::size_t wanted = ZSTD_decompressStream(context_.get(), &output, &input);
      if (ZSTD_isError(wanted)) return undecodable(ZSTD_getErrorName(wanted));
      out.advance(output.pos);
      if (wanted == 0 && is_padding(bytes.substr(input.pos))) return {};
      if (input.pos < input.size) continue;
      if (output.pos < output.size) return cut_off_stream();
    }
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

}  // namespace

constinit const Codec zstd_codec = Codec::of<ZstdEncoder, ZstdDecoder>("zstd");

}  // namespace weir::protocol
