#include "protocol/src/compression/compressor.hpp"

namespace weir::protocol {

std::string_view Compressor::compress(Compression compression, std::string_view bytes) {
  const Codec& codec = codec_for(compression);
  auto& encoder = encoders_[static_cast<std::size_t>(compression)];
  if (!encoder) {
    encoder = codec.make_encoder();
    if (level_) encoder->set_level(*level_);
  }
  output_.clear();
  encoder->encode(bytes, output_);
  return output_.view();
}

}  // namespace weir::protocol
