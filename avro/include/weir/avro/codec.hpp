#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <weir/avro/binding.hpp>
#include <weir/avro/schema.hpp>
#include <weir/result.hpp>

namespace weir::avro {

/// How deep records, arrays and maps may nest in a value. Reading, writing and destroying one all recurse.
inline constexpr int max_depth = 256;

/// The limits of one value. A writer keeps to them too, so that what is stored can be read again.
struct Limits {
  std::size_t bytes = std::size_t{32} << 20;
  /// Of the containers that it fills. A few bytes can stand for many large elements, so `bytes` does not bound this.
  std::size_t memory = std::size_t{128} << 20;
};

namespace detail {

struct Plan;
using SharedPlan = std::shared_ptr<const Plan>;

Result<SharedPlan> plan_reading(const Schema& writer, const Schema& reader, const BoundType& type, Limits limits);
Result<SharedPlan> plan_writing(const Schema& own, const Schema& writer, const BoundType& type, Limits limits);
Result<void> read(const Plan& plan, std::string_view bytes, void* value);
Result<void> write(const Plan& plan, const void* value, std::string& out);

template <class T>
Result<Schema> checked_schema_of() {
  try {
    return schema_of<T>();
  } catch (const Exception& exception) {
    return exception.error();
  }
}

}  // namespace detail

/// Reads the binary encoding of one schema into a `T`. Creating one takes microseconds, so keep it. It is immutable,
/// thread-safe and cheap to copy.
template <class T>
class Reader {
 public:
  /// Resolves `writer` against the schema of `T`; a `Value` takes `writer` as it is. Fails with
  /// `deserialization_failed`, and names the field.
  static Result<Reader> create(const Schema& writer, Limits limits = {}) {
    if constexpr (std::same_as<T, Value>) {
      return create(writer, writer, limits);
    } else {
      const Result<Schema> own = detail::checked_schema_of<T>();
      if (!own) return own.error();
      return create(writer, *own, limits);
    }
  }

  /// Resolves `writer` against `reader`, which must fit `T`.
  static Result<Reader> create(const Schema& writer, const Schema& reader, Limits limits = {}) {
    Result<detail::SharedPlan> plan = detail::plan_reading(writer, reader, detail::bound_type<T>(), limits);
    if (!plan) return plan.error();
    return Reader(std::move(*plan));
  }

  /// Overwrites every bound member of `value`, and reuses their memory. `bytes` must be one whole value. An error names
  /// the field and the byte, and quotes no content; `value` then holds parts of the old value and of the new one.
  Result<void> read(std::string_view bytes, T& value) const {
    return detail::read(*plan_, bytes, std::addressof(value));
  }

 private:
  explicit Reader(detail::SharedPlan plan) : plan_(std::move(plan)) {}

  detail::SharedPlan plan_;
};

/// Writes a `T` in the binary encoding of one schema. Equal values give equal bytes. It is immutable, thread-safe and
/// cheap to copy.
template <class T>
class Writer {
 public:
  /// `schema` is `schema_of<T>()`, or one that resolves with it: it may order the fields differently, and have more if
  /// they have defaults. It may not lack one. Fails with `serialization_failed`, and names the field.
  static Result<Writer> create(const Schema& schema, Limits limits = {}) {
    Result<Schema> own = schema;
    if constexpr (!std::same_as<T, Value>) own = detail::checked_schema_of<T>();
    if (!own) return own.error();
    Result<detail::SharedPlan> plan = detail::plan_writing(*own, schema, detail::bound_type<T>(), limits);
    if (!plan) return plan.error();
    return Writer(std::move(*plan));
  }

  /// Appends to `out`. It fails on what could not be read back, and then leaves `out` as it was.
  Result<void> write(const T& value, std::string& out) const {
    return detail::write(*plan_, std::addressof(value), out);
  }

 private:
  explicit Writer(detail::SharedPlan plan) : plan_(std::move(plan)) {}

  detail::SharedPlan plan_;
};

/// The bytes of `value` in its own schema.
template <HasSchema T>
Result<std::string> encode(const T& value) {
  // Never destroyed, since threads may outlive `main`.
  static const auto& writer = *new Result<Writer<T>>([]() -> Result<Writer<T>> {
    const Result<Schema> own = detail::checked_schema_of<T>();
    return own ? Writer<T>::create(*own) : own.error();
  }());
  if (!writer) return writer.error();
  std::string bytes;
  if (const Result<void> written = writer->write(value, bytes); !written) return written.error();
  return bytes;
}

/// Reads what was written in the schema of `T` itself.
template <HasSchema T>
Result<T> decode(std::string_view bytes) {
  static const auto& reader = *new Result<Reader<T>>([]() -> Result<Reader<T>> {
    const Result<Schema> own = detail::checked_schema_of<T>();
    return own ? Reader<T>::create(*own) : own.error();
  }());
  if (!reader) return reader.error();
  T value{};
  if (const Result<void> read = reader->read(bytes, value); !read) return read.error();
  return value;
}

}  // namespace weir::avro
