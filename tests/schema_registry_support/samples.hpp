#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weir/schema_registry/json_schema.hpp>

namespace weir::test {

struct Category {
  std::string name{};
  std::vector<Category> children{};

  bool operator==(const Category&) const = default;
};
WEIR_JSON_SERDE(Category, name, children);

struct Article {
  std::int64_t id = 0;
  std::optional<std::string> note{};
  std::map<std::string, double> prices{};
  Category category{};

  bool operator==(const Article&) const = default;
};
WEIR_JSON_SERDE(Article, id, note, prices, category);

struct Count {
  std::int32_t n = 0;
};
WEIR_JSON_SERDE(Count, n);

}  // namespace weir::test
