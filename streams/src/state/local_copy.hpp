#pragma once

#include <cstdint>

#include "streams/src/storage/checkpoint.hpp"

namespace weir::streams {

/// What an instance has of a store.
struct LocalCopy {
  ChangelogIdentity identity{};
  /// 0 if it has nothing.
  std::int64_t offset = 0;
  /// Whether it has read records that the changelog has since dropped, wherever that ends by now.
  bool has_diverged = false;
};

}  // namespace weir::streams
