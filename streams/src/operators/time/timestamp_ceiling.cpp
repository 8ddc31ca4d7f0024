#include "streams/src/operators/time/timestamp_ceiling.hpp"

#include <fmt/core.h>

namespace weir::streams {

Error TimestampCeiling::refusal(Timestamp timestamp) const {
  return {ErrorCode::invalid_timestamp,
          fmt::format("the timestamp {} is in the future, as milliseconds since 1970: max.timestamp.ahead.ms allows "
                      "none after {}. Raise that, or go past the record with the handler `skip` or `dead-letter`",
                      timestamp, latest_)};
}

}  // namespace weir::streams
