#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include <weir/result.hpp>
#include <weir/schema_registry/schema.hpp>

namespace weir::schema_registry {

/// Checks JSON text against a JSON schema. Thread-safe, and cheap to copy.
class JsonValidator {
 public:
  /// A `$ref` leads into the schema or one of its dependencies, and is never fetched. Fails with `service_refused` on
  /// an invalid schema, and on a keyword or a pattern that cannot be checked.
  static Result<JsonValidator> compile(const ResolvedSchema& schema);

  /// Fails with `deserialization_failed`, which names the place and quotes no value.
  Result<void> validate(std::string_view text) const;

 private:
  struct Compiled;

  explicit JsonValidator(std::shared_ptr<const Compiled> compiled) : compiled_(std::move(compiled)) {}

  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace weir::schema_registry
