#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <weir/result.hpp>

#include "protocol/src/buffer_pool.hpp"
#include "protocol/src/compression/decompressor.hpp"
#include "protocol/src/limits.hpp"
#include "protocol/src/records/batch_cursor.hpp"
#include "protocol/src/records/batch_header.hpp"

namespace weir::protocol {

struct BatchReaderOptions {
  bool check_crcs = true;
  /// A batch that decompresses to more is an error.
  std::size_t max_decompressed_bytes = 256 << 20;
  /// So is a record with more headers. At least 64: smaller counts are not checked.
  std::int32_t max_headers = default_record_headers;
};

/// Opens batches of any magic, keeping codec contexts from one to the next. For one thread at a time.
class BatchReader {
 public:
  /// Compressed and legacy batches are unpacked into buffers from `pool`. Copies of a pool share their buffers.
  explicit BatchReader(BufferPool pool, const BatchReaderOptions& options = {});

  /// Verifies and unpacks the batch at the start of `bytes`, for which `read_batch_header` gave `header`.
  /// Fails with `corrupt_batch`; the caller adds the partition and offset.
  Result<BatchCursor> open(const BatchHeader& header, std::string_view bytes);

 private:
  Result<BatchCursor> open_v2(const BatchHeader& header, std::string_view batch);
  Result<BatchCursor> open_legacy(const BatchHeader& header, std::string_view message);
  Result<SharedBuffer> unwrap(const BatchHeader& header, std::string_view message);

  BufferPool pool_;
  bool check_crcs_;
  std::int32_t max_headers_;
  Decompressor decompressor_;
};

}  // namespace weir::protocol
