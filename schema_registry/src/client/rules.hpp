#pragma once

#include <fmt/core.h>

#include <weir/result.hpp>
#include <weir/schema_registry/config.hpp>
#include <weir/schema_registry/schema.hpp>

#include "schema_registry/src/errors.hpp"

// To pass over a rule would write in the clear what should be encrypted, or hand on ciphertext as a field's value.

namespace weir::schema_registry {

inline bool is_migration(const Rule& rule) {
  return rule.mode == "UPGRADE" || rule.mode == "DOWNGRADE" || rule.mode == "UPDOWN";
}

inline Error refusal_of(const Rule& rule) {
  return refusal(
      fmt::format("the schema has the {:.40} rule \"{:.100}\", and Weir runs no rules", rule.type, rule.name));
}

inline Result<void> check_rules_for_writing(const RegisteredSchema& schema) {
  for (const Rule& rule : schema.rules) {
    if (rule.mode != "READ" && !is_migration(rule)) return refusal_of(rule);
  }
  return {};
}

/// Confluent's readers migrate only to a version that they were told to use.
inline Result<void> check_rules_for_reading(const RegisteredSchema& schema, const SerdeConfig& config) {
  for (const Rule& rule : schema.rules) {
    if (is_migration(rule) ? config.use_latest_version : rule.mode != "WRITE") return refusal_of(rule);
  }
  return {};
}

}  // namespace weir::schema_registry
