#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <weir/result.hpp>
#include <weir/schema_registry/client.hpp>
#include <weir/serde_context.hpp>
#include <weir/streams/detail/json_type.hpp>

namespace weir::schema_registry {

struct JsonSchemaOptions {
  /// The schema. If this is empty, it is derived from the type's members.
  std::string text{};
  /// For each `$ref` in `text` that leads to another schema of the registry.
  std::vector<Reference> references{};
  /// The title of a derived schema. The strategies that use a record's name need one.
  std::string title{};
};

namespace detail {

/// All of `JsonSchemaSerde` that does not depend on its type.
class JsonCodec {
 public:
  /// `scratch` is a value of the type, which is changed to find the members.
  JsonCodec(const Client& registry, const JsonSchemaOptions& options, const weir::detail::JsonType& type, void* scratch,
            std::size_t limit);

  const Schema& schema() const;
  void write(const void* value, std::string& out, const SerdeContext& context) const;
  Result<void> read(std::string_view bytes, void* value, const SerdeContext& context) const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace detail
}  // namespace weir::schema_registry
