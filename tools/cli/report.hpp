#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace weir::cli {

/// The first alternative stands for "none" or "unknown".
using Cell =
    std::variant<std::monostate, bool, std::int64_t, std::string, std::vector<std::string>, std::vector<std::int32_t>>;

template <class T>
Cell cell_of(const std::optional<T>& value) {
  return value ? Cell(*value) : Cell();
}

inline Cell unless_empty(const std::string& text) { return text.empty() ? Cell() : Cell(text); }

struct Table {
  std::string name{};
  std::vector<std::string> columns{};
  std::vector<std::vector<Cell>> rows{};
};

/// What a command has to say, for people or for programs. Its names are in snake case, and are the keys of its JSON.
struct Report {
  std::vector<std::pair<std::string, Cell>> fields{};
  std::vector<Table> tables{};
};

/// One field a line, then the tables that have rows. It holds no control characters but line ends.
std::string to_text(const Report& report);

}  // namespace weir::cli
