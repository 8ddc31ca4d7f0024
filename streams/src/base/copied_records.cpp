#include "streams/src/base/copied_records.hpp"

#include <cstddef>
#include <string_view>

#include "protocol/src/records/record_format.hpp"

namespace weir::streams {
namespace {

using detail::HeadersAccess;

std::size_t size_of(const RecordView& record) {
  return record.topic.size() + record.key.value_or("").size() + record.value.value_or("").size() +
         HeadersAccess::bytes(record.headers).size();
}

}  // namespace

CopiedRecords::CopiedRecords(std::span<const RecordView> records) : views_(records.begin(), records.end()) {
  std::size_t size = 0;
  for (const RecordView& record : records) size += size_of(record);
  // Exactly, so that no copy moves an earlier one.
  bytes_.reserve(size);
  const auto copy = [this](std::string_view bytes) {
    const std::size_t start = bytes_.size();
    bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
    return std::string_view(bytes_.data() + start, bytes.size());
  };
  for (RecordView& record : views_) {
    record.topic = copy(record.topic);
    if (record.key) record.key = copy(*record.key);
    if (record.value) record.value = copy(*record.value);
    const std::string_view headers = copy(HeadersAccess::bytes(record.headers));
    record.headers = HeadersAccess::view(headers.data(), headers.data() + headers.size(),
                                         static_cast<std::uint32_t>(record.headers.size()));
  }
}

}  // namespace weir::streams
