#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string_view>

#include <weir/compression.hpp>

#include "protocol/src/buffer.hpp"
#include "protocol/src/compression/codec.hpp"

namespace weir::protocol {

/// Compresses in the forms that Java writes. A codec's context is made on first use and then kept, so keep one of
/// these for each thread.
class Compressor {
 public:
  Compressor() = default;
  /// An empty level takes each codec's default.
  explicit Compressor(std::optional<int> level) : level_(level) {}

  /// The result is valid until the next call. Requires a codec other than `none`, and less than 2 GiB.
  std::string_view compress(Compression compression, std::string_view bytes);

 private:
  std::optional<int> level_;
  std::array<std::unique_ptr<Encoder>, codec_count> encoders_;
  Buffer output_;
};

}  // namespace weir::protocol
