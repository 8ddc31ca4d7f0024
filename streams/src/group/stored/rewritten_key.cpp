#include "streams/src/group/stored/rewritten_key.hpp"

#include "streams/src/base/failure.hpp"
#include "streams/src/serde/service_wait.hpp"

namespace weir::streams {

std::optional<std::string> rewritten_key(const FoundKey& key, const detail::KeyCodec& reader,
                                         const detail::KeyCodec& writer, std::string_view topic) try {
  const auto read = reader.read(key.bytes, detail::serde_context(key.topic, RecordPart::key, key.headers)).value();
  if (!read) return std::nullopt;
  SerdeHeaders headers;
  std::string written;
  writer.write(read.get(), written,
               detail::serde_context(topic, RecordPart::key, key.headers != nullptr ? &headers : nullptr));
  return written;
} catch (...) {
  if (is_service_failure(current_error())) throw;
  return std::nullopt;
}

}  // namespace weir::streams
