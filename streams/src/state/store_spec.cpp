#include <fmt/core.h>

#include <weir/streams/detail/store/store_spec.hpp>

namespace weir::detail {

Result<void> check_times(const StoreSpec& store) {
  const auto invalid = [&](std::string_view what) {
    return Error(ErrorCode::invalid_topology, fmt::format("the store '{}' {}", store.name, what));
  };
  const StoreKind kind = store.layout.kind;
  const std::int64_t retention = store.layout.retention;
  if (kind == StoreKind::key_value) {
    if (retention != 0) return invalid("has a retention, which only window and session stores can have");
    return {};
  }
  if (retention < 0) return invalid("needs a retention that is not negative");
  if (store.window_size < 0) return invalid("has a negative window size");
  if (retention < store.window_size) {
    return invalid(
        fmt::format("has a retention of {} ms, less than its window size of {} ms", retention, store.window_size));
  }
  return {};
}

}  // namespace weir::detail
