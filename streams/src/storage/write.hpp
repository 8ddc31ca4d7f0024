#pragma once

#include <string_view>

#include <weir/streams/detail/store/byte_store.hpp>

namespace weir::streams {

/// A change of one key, in borrowed bytes.
struct Write {
  std::string_view key{};
  /// Null deletes.
  NullableBytes value{};
  Timestamp timestamp = no_timestamp;
  /// Of the entry that it replaces, if that is known.
  detail::Origin replaces{};
};

}  // namespace weir::streams
