#pragma once

#include <chrono>
#include <compare>
#include <concepts>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include <weir/streams/serde.hpp>

namespace weir::streams {

/// Tumbling and hopping windows leave out their end. Sliding windows and sessions include it.
struct Window {
  Timestamp start = 0;
  Timestamp end = 0;

  friend auto operator<=>(const Window&, const Window&) = default;
};

/// The key of a windowed table.
template <class K>
struct Windowed {
  K key{};
  Window window{};

  friend auto operator<=>(const Windowed&, const Windowed&) = default;
};

}  // namespace weir::streams

namespace weir::detail {

/// Its end stops at the highest timestamp.
streams::Window window_from(Timestamp start, std::int64_t size);

/// Takes the time off the end of `bytes`.
Result<Timestamp> take_last_time(std::string_view& bytes);

template <class K, class... Context>
void append_key(const streams::AnySerde<K>& serde, const K& key, std::string& out, const Context&... context) {
  if (out.empty()) {
    serde.write(key, out, context...);
  } else {
    std::string buffer;
    out.append(*serde.write(key, buffer, context...));
  }
}

}  // namespace weir::detail

namespace weir::streams {

/// Java's bytes for the key of a time window: the key and the window's start. A reader must know the size.
template <class K>
class TimeWindowedSerde {
 public:
  /// How many bytes follow the key. A sink leaves them out when it chooses a partition.
  static constexpr std::size_t window_bytes = 8;

  explicit TimeWindowedSerde(std::chrono::milliseconds size, AnySerde<K> key_serde = {})
      : size_(size), key_serde_(std::move(key_serde)) {}

  bool wraps_serde_with_context() const { return key_serde_.takes_context(); }

  template <std::same_as<SerdeContext>... Context>
  void serialize(const Windowed<K>& value, std::string& out, const Context&... context) const {
    detail::append_key(key_serde_, value.key, out, context...);
    Serde<Timestamp>::serialize(value.window.start, out);
  }

  template <std::same_as<SerdeContext>... Context>
  Result<void> deserialize(std::string_view bytes, Windowed<K>& value, const Context&... context) const {
    const auto start = detail::take_last_time(bytes);
    if (!start) return start.error();
    value.window = detail::window_from(*start, size_.count());
    return key_serde_.read(bytes, value.key, context...);
  }

 private:
  std::chrono::milliseconds size_;
  AnySerde<K> key_serde_;
};

/// Java's bytes for the key of a session: the key, the session's end and its start.
template <class K>
class SessionWindowedSerde {
 public:
  /// How many bytes follow the key. A sink leaves them out when it chooses a partition.
  static constexpr std::size_t window_bytes = 16;

  explicit SessionWindowedSerde(AnySerde<K> key_serde = {}) : key_serde_(std::move(key_serde)) {}

  bool wraps_serde_with_context() const { return key_serde_.takes_context(); }

  template <std::same_as<SerdeContext>... Context>
  void serialize(const Windowed<K>& value, std::string& out, const Context&... context) const {
    detail::append_key(key_serde_, value.key, out, context...);
    Serde<Timestamp>::serialize(value.window.end, out);
    Serde<Timestamp>::serialize(value.window.start, out);
  }

  template <std::same_as<SerdeContext>... Context>
  Result<void> deserialize(std::string_view bytes, Windowed<K>& value, const Context&... context) const {
    for (Timestamp* time : {&value.window.start, &value.window.end}) {
      const auto taken = detail::take_last_time(bytes);
      if (!taken) return taken.error();
      *time = *taken;
    }
    return key_serde_.read(bytes, value.key, context...);
  }

 private:
  AnySerde<K> key_serde_;
};

}  // namespace weir::streams
