#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <weir/streams/detail/store/key_codec.hpp>

namespace weir::streams {

/// A key as it was found in a topic.
struct FoundKey {
  std::string_view topic{};
  std::string_view bytes{};
  /// Null in a changelog, whose keys are a store's and so stand alone.
  SerdeHeaders* headers = nullptr;
};

/// The bytes that `writer` gives, in `topic`, to the key that `reader` reads. Empty if either fails, but the failure of
/// a service says nothing about the key, and is thrown.
std::optional<std::string> rewritten_key(const FoundKey& key, const detail::KeyCodec& reader,
                                         const detail::KeyCodec& writer, std::string_view topic);

}  // namespace weir::streams
