#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <typeinfo>

#include <weir/streams/serde.hpp>

namespace weir::detail {

/// A key serde without its type, for checking the keys that are found in topics. Its functions may throw.
struct KeyCodec {
  /// Of a key that is not null. If this is null, there is no serde.
  const std::type_info* type = nullptr;
  /// Null if the bytes cannot be read. The key may point into them.
  std::function<std::shared_ptr<const void>(std::string_view bytes)> read{};
  /// Appends a key of `type`.
  std::function<void(const void* key, std::string& out)> write{};
};

template <class K>
KeyCodec key_codec_of(const streams::AnySerde<K>& serde) {
  if (serde.is_missing()) return {};
  return {&typeid(NonNull<K>),
          [serde](std::string_view bytes) {
            const auto key = std::make_shared<K>();
            return std::shared_ptr<const void>(key, serde.read(bytes, *key) ? non_null(*key) : nullptr);
          },
          [serde](const void* key, std::string& out) { serde.append(*static_cast<const NonNull<K>*>(key), out); }};
}

}  // namespace weir::detail
