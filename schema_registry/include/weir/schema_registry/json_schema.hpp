#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include <weir/schema_registry/client.hpp>
#include <weir/schema_registry/detail/json_codec.hpp>
#include <weir/streams/json.hpp>

namespace weir::schema_registry {

/// `streams::JsonSerde<T, Limit>` with a JSON schema in the registry. Thread-safe. Copies share their caches.
template <class T, std::size_t Limit = weir::detail::default_json_limit>
class JsonSchemaSerde {
  static_assert(Limit <= std::size_t{1} << 31, "the limit of a JSON serde is at most 2 GiB");

 public:
  /// Sends nothing. Throws an `Exception` with `invalid_config` if the options' text is not JSON.
  explicit JsonSchemaSerde(const Client& registry, const JsonSchemaOptions& options = {})
      : codec_(registry, options, weir::detail::json_type<T>(), std::make_unique<T>().get(), Limit) {}

  /// What it registers or looks up.
  const Schema& schema() const { return codec_.schema(); }

  void serialize(const T& value, std::string& out, const SerdeContext& context) const {
    codec_.write(std::addressof(value), out, context);
  }

  Result<void> deserialize(std::string_view bytes, T& value, const SerdeContext& context) const {
    return codec_.read(bytes, std::addressof(value), context);
  }

 private:
  detail::JsonCodec codec_;
};

}  // namespace weir::schema_registry
