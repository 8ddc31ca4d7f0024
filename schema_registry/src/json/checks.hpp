#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>
#include <re2/re2.h>

#include <weir/schema_registry/schema.hpp>

// valijson would follow a `$ref` in circles, match patterns with std::regex, whose stack a long string overflows, and
// compare all pairs for `uniqueItems`. So a schema is rewritten into parts of draft 7 that have none of those, and
// that name a check of Weir's own in their place.

namespace weir::schema_registry {

/// Its value is an index into `RewrittenSchema::checks`.
inline constexpr const char* check_keyword = "weir:check";

/// The keywords of one schema that are not left to valijson.
struct OwnCheck {
  struct PatternProperty {
    std::shared_ptr<const RE2> pattern;
    std::size_t part = 0;
  };

  /// How deep it stands in its part, as a measure of the stack in use.
  std::size_t depth = 0;
  std::optional<std::size_t> referred_part{};
  std::shared_ptr<const RE2> pattern{};
  bool wants_whole_number = false;
  bool wants_unique_items = false;

  std::vector<PatternProperty> pattern_properties{};
  /// For the members that match no pattern and are not among `named_properties`, which is sorted.
  std::optional<std::size_t> additional_part{};
  std::vector<std::string> named_properties{};
};

struct RewrittenSchema {
  /// The first is the whole schema.
  std::vector<nlohmann::json> parts{};
  std::vector<OwnCheck> checks{};
};

/// Throws an `Exception` with `service_refused`, or what nlohmann-json throws for a keyword of the wrong type.
RewrittenSchema rewrite_for_valijson(const ResolvedSchema& schema);

}  // namespace weir::schema_registry
