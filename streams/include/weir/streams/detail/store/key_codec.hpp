#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <typeinfo>

#include <weir/streams/detail/store/placed_serde.hpp>

namespace weir::detail {

/// A key serde without its type, for checking the keys that are found in topics. Its functions may throw.
struct KeyCodec {
  /// Of a key that is not null. If this is null, there is no serde.
  const std::type_info* type = nullptr;
  bool takes_context = false;
  /// The key may point into the bytes.
  std::function<Result<std::shared_ptr<const void>>(std::string_view bytes, const SerdeContext&)> read{};
  /// Appends a key of `type`.
  std::function<void(const void* key, std::string& out, const SerdeContext&)> write{};
};

template <class K>
KeyCodec key_codec_of(streams::AnySerde<K> serde) {
  if (serde.is_missing()) return {};
  make_patient(serde.erased());
  return {&typeid(NonNull<K>), serde.takes_context(),
          [serde](std::string_view bytes, const SerdeContext& context) -> Result<std::shared_ptr<const void>> {
            const auto key = std::make_shared<K>();
            if (auto read = serde.read(bytes, *key, context); !read) return read.error();
            return std::shared_ptr<const void>(key, non_null(*key));
          },
          [serde](const void* key, std::string& out, const SerdeContext& context) {
            serde.append(*static_cast<const NonNull<K>*>(key), out, context);
          }};
}

}  // namespace weir::detail
