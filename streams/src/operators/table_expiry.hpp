#pragma once

#include <cstdint>

#include <weir/streams/detail/store/store_spec.hpp>

namespace weir::detail {

/// The store behind the TableExpiry of `table`. The time is in milliseconds.
StoreSpec expiry_store_spec(const StoreSpec& table, std::int64_t time_to_live);

}  // namespace weir::detail
