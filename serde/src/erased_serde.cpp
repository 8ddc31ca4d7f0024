#include <weir/streams/serde.hpp>

namespace weir::detail {

void ErasedSerde::serialize_in(const SerdeContext& /*context*/, const void* value, std::string& out) const {
  serialize(value, out);
}

Result<void> ErasedSerde::deserialize_in(const SerdeContext& /*context*/, std::string_view bytes, void* value) const {
  return deserialize(bytes, value);
}

Error context_is_missing() { return {ErrorCode::invalid_argument, "this serde must be given a SerdeContext"}; }

}  // namespace weir::detail
