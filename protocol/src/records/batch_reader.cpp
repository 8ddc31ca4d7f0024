#include "protocol/src/records/batch_reader.hpp"

#include <utility>

#include "protocol/src/compression/checksum.hpp"
#include "protocol/src/invariant.hpp"
#include "protocol/src/records/layout.hpp"
#include "protocol/src/records/legacy_messages.hpp"

namespace weir::protocol {

BatchReader::BatchReader(BufferPool pool, const BatchReaderOptions& options)
    : pool_(std::move(pool)),
      check_crcs_(options.check_crcs),
      max_headers_(options.max_headers),
      decompressor_(pool_, options.max_decompressed_bytes) {}

Result<BatchCursor> BatchReader::open(const BatchHeader& header, std::string_view bytes) {
  invariant(header.size <= bytes.size(), "a batch is opened with its own header");
  const std::string_view batch = bytes.substr(0, header.size);
  Result<BatchCursor> cursor = header.magic == 2 ? open_v2(header, batch) : open_legacy(header, batch);
  if (cursor && header.is_control()) {
    if (auto read = cursor->read_control_record(); !read) return read.error();
  }
  return cursor;
}

Result<BatchCursor> BatchReader::open_v2(const BatchHeader& header, std::string_view batch) {
  if (check_crcs_) {
    auto verified = verify_checksum(v2::Crc::load(batch.data()), crc32c(batch.substr(v2::Crc::end)));
    if (!verified) return verified.error();
  }
  const std::string_view records = batch.substr(batch_header_size);
  if (header.compression() == Compression::none || records.empty())
    return BatchCursor(header, records, nullptr, max_headers_);

  auto buffer = decompressor_.decompress(header.compression(), records);
  if (!buffer) return buffer.error();
  const std::string_view decompressed = (*buffer)->view();
  return BatchCursor(header, decompressed, std::move(*buffer), max_headers_);
}

Result<BatchCursor> BatchReader::open_legacy(const BatchHeader& header, std::string_view message) {
  std::string_view messages = message;
  SharedBuffer unwrapped;
  if (header.compression() != Compression::none) {
    auto buffer = unwrap(header, message);
    if (!buffer) return buffer.error();
    unwrapped = std::move(*buffer);
    messages = unwrapped->view();
  }

  const auto records = pool_.acquire(messages.size());
  const auto converted = convert_legacy_messages(header, messages, check_crcs_, *records);
  if (!converted) return converted.error();
  return BatchCursor(*converted, records->view(), records, max_headers_);
}

Result<SharedBuffer> BatchReader::unwrap(const BatchHeader& header, std::string_view message) {
  const auto wrapper = read_legacy_message(header, message, check_crcs_);
  if (!wrapper) return wrapper.error();
  if (!wrapper->value) return corrupt_batch("a compressed message has a null value");
  if (header.magic == 0 && header.compression() == Compression::lz4) {
    return decompressor_.decompress(Compression::lz4, repair_lz4_header(*wrapper->value));
  }
  return decompressor_.decompress(header.compression(), *wrapper->value);
}

}  // namespace weir::protocol
