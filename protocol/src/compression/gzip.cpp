#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include <isa-l/igzip_lib.h>

#include "protocol/src/compression/codec.hpp"
#include "protocol/src/compression/isal_bytes.hpp"
#include "protocol/src/invariant.hpp"

namespace weir::protocol {
namespace {

class GzipEncoder final : public Encoder {
 public:
  /// ISA-L has the levels 0 to 3 for gzip's 0 to 9.
  void set_level(int level) override { level_ = static_cast<std::uint32_t>(std::clamp(level, 0, 9) + 2) / 3; }

  void encode(std::string_view bytes, Buffer& out) override {
    // Incompressible bytes are stored, at 5 bytes for each 64 KiB, between a header and a trailer.
    out.resize(bytes.size() + bytes.size() / 1024 + 1024);
    isal_deflate_stateless_init(&stream_);
    stream_.gzip_flag = IGZIP_GZIP;
    stream_.level = level_;
    stream_.level_buf = workspace_.data();
    stream_.level_buf_size = static_cast<std::uint32_t>(workspace_.size());
    stream_.end_of_stream = 1;
    stream_.next_in = isal_bytes(bytes.data());
    stream_.avail_in = static_cast<std::uint32_t>(bytes.size());
    stream_.next_out = isal_bytes(out.data());
    stream_.avail_out = static_cast<std::uint32_t>(out.size());
    invariant(isal_deflate_stateless(&stream_) == COMP_OK, "gzip output fits its bound");
    out.resize(stream_.total_out);
  }

 private:
  std::uint32_t level_ = 2;
  isal_zstream stream_{};
  alignas(64) std::array<std::uint8_t, ISAL_DEF_LVL3_DEFAULT> workspace_{};
};

class GzipDecoder final : public Decoder {
 public:
  Result<void> decode(std::string_view bytes, BoundedOutput& out) override {
    if (const int status = start_member(bytes); status != ISAL_DECOMP_OK) return failure(status);
    // Brokers and Java pass over whatever follows a member and is not another one.
    do {
      if (auto decoded = finish_member(bytes, out); !decoded) return decoded;
    } while (!bytes.empty() && start_member(bytes) == ISAL_DECOMP_OK);
    return {};
  }

 private:
  int start_member(std::string_view bytes) {
    isal_inflate_init(&state_);
    state_.next_in = isal_bytes(bytes.data());
    state_.avail_in = static_cast<std::uint32_t>(bytes.size());
    // Read apart from the data, because isal_inflate() cannot resume inside a header's optional fields.
    isal_gzip_header header{};
    isal_gzip_header_init(&header);
    return isal_read_gzip_header(&state_, &header);
  }

  /// Takes the member that has been started off the front of `bytes`.
  Result<void> finish_member(std::string_view& bytes, BoundedOutput& out) {
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    while (state_.block_state != ISAL_BLOCK_FINISH) {
      const auto room = out.room();
      if (!room) return room.error();
      const std::size_t offered = std::min<std::size_t>(room->size(), std::numeric_limits<std::int32_t>::max());
      state_.next_out = isal_bytes(room->data());
      state_.avail_out = static_cast<std::uint32_t>(offered);
      if (const int status = isal_inflate(&state_); status != ISAL_DECOMP_OK) return failure(status);
      out.advance(offered - state_.avail_out);
      if (state_.block_state != ISAL_BLOCK_FINISH && state_.avail_out > 0) return cut_off_stream();
    }
    bytes.remove_prefix(bytes.size() - state_.avail_in);
    return {};
  }

  static Error failure(int status) {
    switch (status) {
      case ISAL_END_INPUT:
        return cut_off_stream();
      case ISAL_INVALID_WRAPPER:
      case ISAL_UNSUPPORTED_METHOD:
        return undecodable("it has no gzip header");
      case ISAL_INCORRECT_CHECKSUM:
        return undecodable("it fails its own checksum");
      default:
        return undecodable("it has an invalid deflate block");
    }
  }

  inflate_state state_{};
};

}  // namespace

constinit const Codec gzip_codec = Codec::of<GzipEncoder, GzipDecoder>("gzip");

}  // namespace weir::protocol
