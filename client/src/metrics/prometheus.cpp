#include <cmath>
#include <cstddef>
#include <cstdint>

#include <fmt/core.h>
#include <utf8.h>

#include <weir/metrics.hpp>

namespace weir {
namespace {

enum class Quoted { no, yes };

std::string escaped(std::string_view text, Quoted quoted) {
  std::string out;
  // One bad byte would fail a whole scrape.
  for (const char c : utf8::replace_invalid(text)) {
    if (c == '\\' || c == '\n' || (c == '"' && quoted == Quoted::yes)) out += '\\';
    out += c == '\n' ? 'n' : c;
  }
  return out;
}

std::string valid_name(std::string name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  for (char& c : name) {
    if (!is_digit(c) && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z')) c = '_';
  }
  return name.empty() || is_digit(name.front()) ? "_" + name : name;
}

std::string family_of(const Metric& sample) {
  std::string name = valid_name(sample.name);
  if (sample.kind != Metric::Kind::histogram) return name;
  for (const std::string_view suffix : {"_bucket", "_sum", "_count"}) {
    if (name.ends_with(suffix) && name != suffix) return name.substr(0, name.size() - suffix.size());
  }
  return name;
}

std::string_view type_of(Metric::Kind kind) {
  if (kind == Metric::Kind::counter) return "counter";
  return kind == Metric::Kind::histogram ? "histogram" : "gauge";
}

std::string number(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "+Inf" : "-Inf";
  return fmt::format("{}", value);
}

std::string line_of(const Metric& sample) {
  std::string line = valid_name(sample.name);
  char separator = '{';
  for (const auto& [name, value] : sample.labels) {
    line += fmt::format("{}{}=\"{}\"", separator, valid_name(name), escaped(value, Quoted::yes));
    separator = ',';
  }
  return fmt::format("{}{} {}\n", line, sample.labels.empty() ? "" : "}", number(sample.value));
}

}  // namespace

std::string to_prometheus(const Metrics& metrics) {
  // The format wants a family's samples together, under one heading.
  std::map<std::string, std::string> families;
  for (const Metric& sample : metrics.samples) {
    const std::string family = family_of(sample);
    std::string& lines = families[family];
    if (lines.empty()) {
      if (!sample.help.empty()) lines = fmt::format("# HELP {} {}\n", family, escaped(sample.help, Quoted::no));
      lines += fmt::format("# TYPE {} {}\n", family, type_of(sample.kind));
    }
    lines += line_of(sample);
  }
  std::string text;
  for (const auto& [family, lines] : families) text += lines;
  return text;
}

}  // namespace weir
