#include "tools/cli/report.hpp"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <weir/text.hpp>

namespace weir::cli {
namespace {

using Line = std::vector<std::string>;

struct CellText {
  std::string operator()(std::monostate) const { return {}; }
  std::string operator()(bool flag) const { return flag ? "yes" : "no"; }
  std::string operator()(std::int64_t number) const { return std::to_string(number); }
  std::string operator()(const std::string& text) const { return text; }
  template <class T>
  std::string operator()(const std::vector<T>& items) const {
    return absl::StrJoin(items, ",");
  }
};

std::string text_of(const Cell& cell) {
  const std::string text = std::visit(CellText{}, cell);
  return text.empty() ? "-" : printable(text);
}

std::string heading_of(std::string name) {
  std::ranges::replace(name, '_', '-');
  return absl::AsciiStrToUpper(name);
}

/// In characters, not bytes.
std::size_t width_of(const std::string& text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

void append_block(const std::vector<Line>& lines, std::string& out) {
  if (lines.empty()) return;
  if (!out.empty()) out += '\n';
  std::vector<std::size_t> widths(lines.front().size());
  for (const Line& line : lines) {
    for (std::size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], width_of(line.at(i)));
  }
  for (const Line& line : lines) {
    for (std::size_t i = 0; i + 1 < line.size(); ++i)
      out.append(line[i]).append(widths[i] - width_of(line[i]) + 2, ' ');
    out.append(line.back()).append("\n");
  }
}

}  // namespace

std::string to_text(const Report& report) {
  std::string text;
  std::vector<Line> lines;
  lines.reserve(report.fields.size());
  for (const auto& [name, cell] : report.fields) lines.push_back({heading_of(name), text_of(cell)});
  append_block(lines, text);

  for (const Table& table : report.tables) {
    if (table.rows.empty()) continue;
    lines.assign(1, {});
    for (const std::string& column : table.columns) lines.back().push_back(heading_of(column));
    for (const std::vector<Cell>& row : table.rows) {
      Line& line = lines.emplace_back();
      for (const Cell& cell : row) line.push_back(text_of(cell));
    }
    append_block(lines, text);
  }
  return text;
}

}  // namespace weir::cli
