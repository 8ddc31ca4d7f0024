#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <weir/avro.hpp>
#include <weir/result.hpp>
#include <weir/schema_registry/client.hpp>
#include <weir/streams/serde.hpp>

namespace weir::schema_registry {

struct AvroOptions {
  /// Versions in the registry that define named types of the schema. It is registered with only the names of those.
  std::vector<Reference> references{};
  /// Only for `avro::Value`. Without it, a value is read as it was written, and written with the schema that it has.
  std::optional<avro::Schema> schema{};
  avro::Limits limits{};
};

/// Parses an Avro schema of the registry. Fails with `service_refused`.
Result<avro::Schema> parse_avro(const ResolvedSchema& schema);

/// Whether a payload is the value itself, without the length that Avro puts before it. Confluent's serdes write a
/// schema that is only `bytes` that way.
inline bool has_raw_payload(const avro::Schema& schema) { return schema.type() == avro::Type::bytes; }

namespace detail {

/// All of `AvroSerde` that does not depend on its type.
class AvroCodec {
 public:
  /// `bound_schema` is null for `avro::Value`.
  AvroCodec(const Client& registry, const AvroOptions& options, const avro::detail::BoundType& type,
            const avro::Schema* bound_schema);

  void write(const void* value, std::string& out, const SerdeContext& context) const;
  Result<void> read(std::string_view bytes, void* value, const SerdeContext& context) const;

 private:
  class State;

  std::shared_ptr<State> state_;
};

}  // namespace detail

/// Avro with its schema in the registry. `T` is a bound struct, any other type that has a schema, such as
/// `std::string`, or `avro::Value`. Each record's schema is resolved against that of `T`. Thread-safe. Copies share
/// their caches.
template <class T>
  requires avro::HasSchema<T> || std::same_as<T, avro::Value>
class AvroSerde {
 public:
  /// Sends nothing. Throws `Exception` if `T` has no valid schema, or has one and the options give another.
  explicit AvroSerde(const Client& registry, const AvroOptions& options = {})
      : codec_(registry, options, avro::detail::bound_type<T>(), bound_schema()) {}

  void serialize(const T& value, std::string& out, const SerdeContext& context) const {
    codec_.write(std::addressof(value), out, context);
  }

  /// After a failure, `value` holds parts of the old value and of the new one.
  Result<void> deserialize(std::string_view bytes, T& value, const SerdeContext& context) const {
    return codec_.read(bytes, std::addressof(value), context);
  }

 private:
  static const avro::Schema* bound_schema() {
    if constexpr (avro::HasSchema<T>) return &avro::schema_of<T>();
    return nullptr;
  }

  detail::AvroCodec codec_;
};

}  // namespace weir::schema_registry

template <class T>
  requires std::same_as<T, weir::avro::Value> || requires { weir_detail_avro_list(std::type_identity<T>(), nullptr); }
inline constexpr bool weir::detail::has_serde_object<T> = true;
