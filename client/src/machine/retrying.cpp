#include "client/src/machine/retrying.hpp"

#include <fmt/core.h>

namespace weir::client {

Error Retrying::timeout(std::string_view what) const {
  return {ErrorCode::timed_out,
          fmt::format("{} timed out: {}", what, obstacle_ ? obstacle_->message() : "no broker has answered")};
}

}  // namespace weir::client
