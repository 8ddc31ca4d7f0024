#include "serde/src/json/limits.hpp"

#include <fmt/core.h>

#include "serde/src/json/failure.hpp"

namespace weir::detail {

void JsonLimits::take_tree(std::string_view text) {
  constexpr std::size_t node_memory = 64;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char next = text[i];
    if (next == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (next == '\\') ++i;
    } else if (next == '[' || next == '{') {
      descend();
      take_memory(node_memory);
    } else if (next == ']' || next == '}') {
      ascend();
    } else if (next == ',' || next == ':') {
      take_memory(next == ',' ? node_memory : entry_memory);
    }
  }
}

void JsonLimits::refuse_size() const {
  throw JsonFailure(JsonFailure::Subject::document,
                    fmt::format("is longer than {} bytes, the Limit of its JsonSerde", longest_text_));
}

void JsonLimits::refuse_depth() {
  throw JsonFailure(JsonFailure::Subject::document, fmt::format("is nested more than {} levels deep", deepest));
}

void JsonLimits::refuse_memory() const {
  throw JsonFailure(JsonFailure::Subject::document,
                    fmt::format("takes more than {} bytes of memory, which is {} times the Limit of its JsonSerde",
                                memory_per_byte * longest_text_, memory_per_byte));
}

}  // namespace weir::detail
