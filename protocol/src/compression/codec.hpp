#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include <weir/compression.hpp>
#include <weir/result.hpp>

#include "protocol/src/buffer.hpp"
#include "protocol/src/compression/bounded_output.hpp"

namespace weir::protocol {

inline constexpr std::size_t codec_count = 5;

class Encoder {
 public:
  virtual ~Encoder() = default;

  /// On the codec's own scale, and beyond it the nearest. It holds for later calls.
  virtual void set_level(int /*level*/) {}

  /// `out` starts empty.
  virtual void encode(std::string_view bytes, Buffer& out) = 0;
};

class Decoder {
 public:
  virtual ~Decoder() = default;

  /// Decodes all of `bytes`. A failure does not affect the next call.
  virtual Result<void> decode(std::string_view bytes, BoundedOutput& out) = 0;
};

struct Codec {
  std::string_view name;
  std::unique_ptr<Encoder> (*make_encoder)();
  std::unique_ptr<Decoder> (*make_decoder)();

  template <class E, class D>
  static constexpr Codec of(std::string_view name) {
    return {name, []() -> std::unique_ptr<Encoder> { return std::make_unique<E>(); },
            []() -> std::unique_ptr<Decoder> { return std::make_unique<D>(); }};
  }
};

extern const Codec gzip_codec;
extern const Codec snappy_codec;
extern const Codec lz4_codec;
extern const Codec zstd_codec;

/// Requires a codec other than `none`.
const Codec& codec_for(Compression compression);

/// What a decoder returns for bad bytes.
Error undecodable(std::string_view cause);
Error cut_off_stream();

/// A copy of an LZ4 frame with a correct header checksum. Under magic 0, Kafka computed it over the wrong bytes.
std::string repair_lz4_header(std::string_view frame);

/// Whether what follows a stream is nothing, or zeros that a producer has left in its buffer.
inline bool is_padding(std::string_view rest) { return rest.find_first_not_of('\0') == std::string_view::npos; }

}  // namespace weir::protocol
