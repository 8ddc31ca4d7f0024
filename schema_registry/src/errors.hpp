#pragma once

#include <string>
#include <utility>

#include <weir/error.hpp>

namespace weir::schema_registry {

/// Stops an application, which never skips a record for it.
inline Error refusal(std::string cause) { return {ErrorCode::service_refused, std::move(cause)}; }

/// Only for what is wrong with one record, since an application may skip that.
inline Error bad_record(std::string cause) { return {ErrorCode::deserialization_failed, std::move(cause)}; }

}  // namespace weir::schema_registry
