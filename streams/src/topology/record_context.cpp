#include <weir/streams/detail/graph/endpoints.hpp>

namespace weir::detail {

RecordContext::RecordContext() : context_(serde_context({}, RecordPart::value, &headers_)) {}

RecordContext::~RecordContext() = default;

const SerdeContext& RecordContext::of(const RecordView& record, RecordPart part) {
  headers_.reset(record.headers);
  context_.topic = record.topic;
  return of(part);
}

void RecordContext::start(std::string_view topic, std::span<const HeaderView> headers) {
  headers_.reset(headers);
  context_.topic = topic;
}

const SerdeContext& RecordContext::of(RecordPart part) {
  context_.part = part;
  return context_;
}

}  // namespace weir::detail
