#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/record.hpp>
#include <weir/result.hpp>
#include <weir/serde_context.hpp>
#include <weir/topic_partition.hpp>

namespace weir::streams {

/// Turns a `T` into bytes and back. Specialise it for your own types, with these two members, static or const:
///
///     void serialize(const T& value, std::string& out);            // appends to `out`, or throws
///     Result<void> deserialize(std::string_view bytes, T& value);  // overwrites `value`, which is reused
///
/// Both may take a `const SerdeContext&` as a third argument, for the topic and the headers.
///
/// Neither sees null: a type that may be null is `std::optional<T>`, which uses the serde of `T`. Several threads may
/// call a serde at once. `T` must be default-constructible.
///
/// The member name `window_bytes` is reserved for the serdes of windowed keys: it changes how a sink partitions.
template <class T>
struct Serde {};

/// A key or value that the topology does not look at. It may be null, and a sink writes the bytes that the source
/// read. Like a `std::string_view` it is valid only while its record is being processed.
struct Ignored {
  NullableBytes bytes{};
};

template <class T>
class AnySerde;
template <class K>
struct Windowed;

template <class S, class T, class... Context>
concept SerdeWith = requires(const S& serde, const T& value, T& target, std::string& out, std::string_view bytes,
                             const Context&... context) {
  serde.serialize(value, out, context...);
  { serde.deserialize(bytes, target, context...) } -> std::same_as<Result<void>>;
};

template <class S, class T>
concept SerdeOf = SerdeWith<S, T> || SerdeWith<S, T, SerdeContext>;

}  // namespace weir::streams

namespace weir::detail {

template <class T>
struct NonNullOf {
  using Type = T;
};
template <class T>
struct NonNullOf<std::optional<T>> {
  using Type = T;
  static_assert(std::is_same_v<T, typename NonNullOf<T>::Type>, "optionals do not nest: Kafka has one kind of null");
};

template <class T>
using NonNull = typename NonNullOf<T>::Type;
template <class T>
inline constexpr bool is_optional = !std::is_same_v<T, NonNull<T>>;
template <class T>
inline constexpr bool is_ignored = std::is_same_v<NonNull<T>, streams::Ignored>;

/// The value inside, or null.
template <class T>
const NonNull<T>* non_null(const T& value) {
  if constexpr (is_optional<T>) {
    return value ? &*value : nullptr;
  } else if constexpr (is_ignored<T>) {
    return value.bytes ? &value : nullptr;
  } else {
    return &value;
  }
}

/// A serde without its type. By default, the calls with a context are those without one.
class ErasedSerde {
 public:
  ErasedSerde(bool takes_context, std::size_t window_bytes)
      : takes_context_(takes_context), window_bytes_(window_bytes) {}
  virtual ~ErasedSerde() = default;

  virtual void serialize(const void* value, std::string& out) const = 0;
  virtual Result<void> deserialize(std::string_view bytes, void* value) const = 0;
  virtual void serialize_in(const SerdeContext& context, const void* value, std::string& out) const;
  virtual Result<void> deserialize_in(const SerdeContext& context, std::string_view bytes, void* value) const;

  bool takes_context() const { return takes_context_; }
  std::size_t window_bytes() const { return window_bytes_; }

 private:
  bool takes_context_;
  std::size_t window_bytes_;
};

template <class S>
constexpr std::size_t window_bytes_of() {
  if constexpr (requires { S::window_bytes; }) return S::window_bytes;
  return 0;
}

/// A serde that wraps another has a member that tells, since it learns that only at run time.
template <class T, class S>
bool takes_context(const S& serde) {
  if constexpr (requires { serde.wraps_serde_with_context(); }) return serde.wraps_serde_with_context();
  return streams::SerdeWith<S, T, SerdeContext>;
}

Error context_is_missing();

template <class T, class S>
class SerdeHolder : public ErasedSerde {
 public:
  explicit SerdeHolder(S serde)
      : ErasedSerde(detail::takes_context<T>(serde), window_bytes_of<S>()), serde_(std::move(serde)) {}

  void serialize([[maybe_unused]] const void* value, [[maybe_unused]] std::string& out) const final {
    if constexpr (streams::SerdeWith<S, T>) {
      serde_.serialize(*static_cast<const T*>(value), out);
    } else {
      throw Exception(context_is_missing());
    }
  }

  Result<void> deserialize([[maybe_unused]] std::string_view bytes, [[maybe_unused]] void* value) const final {
    if constexpr (streams::SerdeWith<S, T>) {
      return serde_.deserialize(bytes, *static_cast<T*>(value));
    } else {
      return context_is_missing();
    }
  }

 protected:
  const S& serde() const { return serde_; }

 private:
  S serde_;
};

template <class T, class S>
class ContextSerdeHolder final : public SerdeHolder<T, S> {
 public:
  using SerdeHolder<T, S>::SerdeHolder;

  void serialize_in(const SerdeContext& context, const void* value, std::string& out) const override {
    this->serde().serialize(*static_cast<const T*>(value), out, context);
  }
  Result<void> deserialize_in(const SerdeContext& context, std::string_view bytes, void* value) const override {
    return this->serde().deserialize(bytes, *static_cast<T*>(value), context);
  }
};

/// Big-endian.
template <class T>
struct NumberSerde {
  static void serialize(T value, std::string& out);
  static Result<void> deserialize(std::string_view bytes, T& value);
};

Error unexpected_null();
[[noreturn]] void throw_missing_serde();

/// Asks for `Serde<T>` only if there is one: the data may never be serialized, or have a serde from upstream.
struct IfAny {};
inline constexpr IfAny if_any{};

/// A windowed key has no serde of its own, but inherits one from its aggregation.
template <class T>
inline constexpr bool is_windowed = false;
template <class K>
inline constexpr bool is_windowed<streams::Windowed<K>> = true;

/// Whether the type's serde is an object that a program makes, such as one with a registry. The DSL hands that on
/// downstream, and so its lack shows only when the topology is checked.
template <class T>
inline constexpr bool has_serde_object = is_windowed<T>;

/// What Weir itself does with an AnySerde.
template <class T>
class NullableSerde {
  using Value = NonNull<T>;

 public:
  // Each of these three may be given a SerdeContext last.

  /// The bytes of `value`, which live in `buffer`, or null.
  template <class... Context>
  NullableBytes write(const T& value, std::string& buffer, const Context&... context) const {
    const Value* present = non_null(value);
    if (present == nullptr) return std::nullopt;
    buffer.clear();
    append(*present, buffer, context...);
    return buffer;
  }

  void append(const Value& value, std::string& out) const { serde().serialize(std::addressof(value), out); }
  void append(const Value& value, std::string& out, const SerdeContext& context) const {
    serde().serialize_in(context, std::addressof(value), out);
  }

  /// Fails on null unless `T` is an optional or `Ignored`.
  template <class... Context>
  Result<void> read(NullableBytes bytes, T& value, const Context&... context) const {
    if constexpr (is_optional<T>) {
      if (bytes) return read_present(*bytes, value ? *value : value.emplace(), context...);
    } else if (bytes) {
      return read_present(*bytes, value, context...);
    }
    if constexpr (is_optional<T> || is_ignored<T>) {
      value = T{};
      return {};
    } else {
      return unexpected_null();
    }
  }

  /// This serde if it was chosen explicitly, and otherwise `fallback`.
  streams::AnySerde<T> or_else(const streams::AnySerde<T>& fallback) const {
    return chosen_ || !fallback.chosen_ ? static_cast<const streams::AnySerde<T>&>(*this) : fallback;
  }

  bool is_missing() const { return serde_ == nullptr; }
  bool takes_context() const { return !is_missing() && serde_->takes_context(); }
  /// For wrapping it in another one of the same type.
  std::shared_ptr<const ErasedSerde>& erased() { return serde_; }
  const std::shared_ptr<const ErasedSerde>& erased() const { return serde_; }
  /// How many bytes at the end of a key are its window.
  std::size_t window_bytes() const { return is_missing() ? 0 : serde_->window_bytes(); }

 private:
  template <class>
  friend class streams::AnySerde;
  template <class>
  friend class NullableSerde;

  Result<void> read_present(std::string_view bytes, Value& value) const {
    return serde().deserialize(bytes, std::addressof(value));
  }
  Result<void> read_present(std::string_view bytes, Value& value, const SerdeContext& context) const {
    return serde().deserialize_in(context, bytes, std::addressof(value));
  }

  const ErasedSerde& serde() const {
    if (is_missing()) [[unlikely]] {
      throw_missing_serde();
    }
    return *serde_;
  }

  std::shared_ptr<const ErasedSerde> serde_;
  bool chosen_ = false;
};

}  // namespace weir::detail

namespace weir::streams {

/// The serde of one topic or store: `Serde<T>`, or any object with the same two members. Copies share that object,
/// and so do all tasks and threads. The members that it inherits from `detail` are not API.
template <class T>
class AnySerde : public detail::NullableSerde<T> {
  using Value = detail::NonNull<T>;

 public:
  /// Takes `Serde<T>`. In the DSL, a serde that was given further upstream for the same data comes first.
  AnySerde() : AnySerde(detail::if_any) {
    static_assert(SerdeOf<Serde<Value>, Value> || detail::has_serde_object<Value>,
                  "no serde for this type: specialise weir::streams::Serde<T>, or pass one in the options");
  }

  template <SerdeOf<Value> S>
  AnySerde(S serde) {
    hold(std::move(serde));
    this->chosen_ = true;
  }

  /// The same serde for `T` and `std::optional<T>`.
  template <class U>
    requires std::same_as<detail::NonNull<U>, Value>
  AnySerde(const AnySerde<U>& other) {
    this->serde_ = other.serde_;
    this->chosen_ = other.chosen_;
  }

  explicit AnySerde(detail::IfAny /*tag*/) {
    if constexpr (SerdeOf<Serde<Value>, Value>) hold(Serde<Value>{});
  }

 private:
  template <class S>
  void hold(S serde) {
    using Holder = std::conditional_t<SerdeWith<S, Value, SerdeContext>, detail::ContextSerdeHolder<Value, S>,
                                      detail::SerdeHolder<Value, S>>;
    this->serde_ = std::make_shared<Holder>(std::move(serde));
  }
};

// The built-in serdes have the bytes of Java's.

template <class T>
  requires std::same_as<T, std::string> || std::same_as<T, std::string_view>
struct Serde<T> {
  static void serialize(const T& value, std::string& out) { out.append(value); }
  static Result<void> deserialize(std::string_view bytes, T& value) {
    value = bytes;
    return {};
  }
};

template <class Byte>
  requires std::same_as<Byte, std::byte> || std::same_as<Byte, std::uint8_t>
struct Serde<std::vector<Byte>> {
  static void serialize(const std::vector<Byte>& value, std::string& out) {
    out.append(reinterpret_cast<const char*>(value.data()), value.size());
  }
  static Result<void> deserialize(std::string_view bytes, std::vector<Byte>& value) {
    const auto* first = reinterpret_cast<const Byte*>(bytes.data());
    value.assign(first, first + bytes.size());
    return {};
  }
};

template <>
struct Serde<Ignored> {
  static void serialize(const Ignored& value, std::string& out) { out.append(value.bytes.value_or("")); }
  static Result<void> deserialize(std::string_view bytes, Ignored& value) {
    value.bytes = bytes;
    return {};
  }
};

template <>
struct Serde<std::int16_t> : detail::NumberSerde<std::int16_t> {};
template <>
struct Serde<std::int32_t> : detail::NumberSerde<std::int32_t> {};
template <>
struct Serde<std::int64_t> : detail::NumberSerde<std::int64_t> {};
template <>
struct Serde<float> : detail::NumberSerde<float> {};
template <>
struct Serde<double> : detail::NumberSerde<double> {};

template <>
struct Serde<bool> {
  static void serialize(bool value, std::string& out);
  static Result<void> deserialize(std::string_view bytes, bool& value);
};

/// As text, such as "123e4567-e89b-12d3-a456-426614174000".
template <>
struct Serde<Uuid> {
  static void serialize(const Uuid& value, std::string& out);
  static Result<void> deserialize(std::string_view bytes, Uuid& value);
};

}  // namespace weir::streams
