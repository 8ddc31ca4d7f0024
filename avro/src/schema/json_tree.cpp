#include "avro/src/schema/json_tree.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include <absl/strings/charconv.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <weir/avro/codec.hpp>

namespace weir::avro::detail {
namespace {

/// A level of a value may come with a union's tag, and one of a schema with a list of fields and a union.
constexpr std::size_t deepest_json = 2 * max_depth + 1;

/// Takes the events of nlohmann-json's parser.
class TreeBuilder {
 public:
  TreeBuilder(std::string_view text, std::size_t memory) : text_(text), room_(memory / sizeof(Json)) {}

  bool null() { return add(Json::Kind::null, "null"); }
  bool boolean(bool value) { return add(Json::Kind::boolean, value ? "true" : "false"); }
  bool number_integer(std::int64_t value) { return add(Json::Kind::integer, std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) { return add(Json::Kind::integer, std::to_string(value)); }
  bool number_float(double /*value*/, std::string digits) {
    // The parser has put in the locale's decimal point.
    std::ranges::replace(digits, ',', '.');
    return add(Json::Kind::real, std::move(digits));
  }
  bool string(std::string& value) { return add(Json::Kind::string, value); }
  static bool binary(nlohmann::json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(Json::Kind::object); }
  bool start_array(std::size_t /*size*/) { return open(Json::Kind::array); }
  bool key(std::string& name) {
    key_ = name;
    return true;
  }
  bool end_array() {
    open_.pop_back();
    return true;
  }
  bool end_object() {
    keys_.clear();
    for (const Json& member : open_.back()->items) keys_.emplace_back(member.key);
    std::ranges::sort(keys_);
    if (std::ranges::adjacent_find(keys_) != keys_.end()) return refuse("a JSON object has two members of one name");
    return end_array();
  }
  bool parse_error(std::size_t position, const std::string& /*token*/, const nlohmann::json::exception& /*error*/) {
    if (position > text_.size()) return refuse("it is not JSON: the text ends too soon");
    const std::string_view before = text_.substr(0, position - 1);
    return refuse(fmt::format("it is not JSON in UTF-8: see line {}, column {}", std::ranges::count(before, '\n') + 1,
                              before.size() - before.rfind('\n')));
  }

  Json root;
  std::string problem;

 private:
  bool refuse(std::string why) {
    problem = std::move(why);
    return false;
  }

  bool add(Json::Kind kind, std::string text) {
    if (room_-- == 0) return refuse("the JSON has more values than the limit of memory allows");
    Json& added = open_.empty() ? root : open_.back()->items.emplace_back();
    added = {.kind = kind, .key = std::exchange(key_, {}), .text = std::move(text)};
    return true;
  }

  bool open(Json::Kind kind) {
    if (open_.size() == deepest_json) return refuse(fmt::format("the JSON is more than {} levels deep", deepest_json));
    if (!add(kind, {})) return false;
    open_.push_back(open_.empty() ? &root : &open_.back()->items.back());
    return true;
  }

  std::string_view text_;
  std::size_t room_;
  std::vector<Json*> open_;
  std::string key_;
  std::vector<std::string_view> keys_;
};

template <class Real>
void append_as_java(std::string& out, Real number) {
  if (!std::isfinite(number)) {
    out += std::isnan(number) ? R"("NaN")" : number > 0 ? R"("Infinity")" : R"("-Infinity")";
    return;
  }
  const bool is_fixed = number == 0 || (std::abs(number) >= Real(1e-3) && std::abs(number) < Real(1e7));
  std::array<char, 48> buffer{};
  const auto format = is_fixed ? std::chars_format::fixed : std::chars_format::scientific;
  const std::string_view text(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), number, format).ptr);
  const std::string_view digits = text.substr(0, text.find('e'));
  out += digits;
  if (digits.find('.') == std::string_view::npos) out += ".0";
  if (is_fixed) return;
  out += text[digits.size() + 1] == '-' ? "E-" : "E";
  out += text.substr(text.find_first_not_of('0', digits.size() + 2));
}

void append_tree(std::string& out, const Json& json) {
  if (json.kind == Json::Kind::string) {
    append_quoted(out, json.text);
  } else if (json.kind == Json::Kind::real && json.text.find_first_of(".eE") != std::string::npos) {
    double number = 0;
    absl::from_chars(json.text.data(), json.text.data() + json.text.size(), number);
    append_real(out, number);
  } else if (json.kind == Json::Kind::array || json.kind == Json::Kind::object) {
    const bool is_object = json.kind == Json::Kind::object;
    out += is_object ? '{' : '[';
    for (const Json& item : json.items) {
      if (&item != json.items.data()) out += ',';
      if (is_object) out += quote(item.key) + ':';
      append_tree(out, item);
    }
    out += is_object ? '}' : ']';
  } else {
    out += json.text;
  }
}

}  // namespace

const Json* Json::find(std::string_view name) const {
  const auto found = std::ranges::find(items, name, &Json::key);
  return kind != Kind::object || found == items.end() ? nullptr : &*found;
}

Result<Json> parse_json(std::string_view text, std::size_t memory) {
  // nlohmann-json would take it for the end.
  if (text.find('\0') != std::string_view::npos) {
    return Error(ErrorCode::invalid_argument, "it is not JSON in UTF-8: it has a zero byte, as UTF-16 does");
  }
  TreeBuilder builder(text, memory);
  if (!nlohmann::json::sax_parse(text, &builder, nlohmann::json::input_format_t::json, true, true)) {
    return Error(ErrorCode::invalid_argument, builder.problem);
  }
  return std::move(builder.root);
}

void append_quoted(std::string& out, std::string_view text) {
  constexpr std::string_view escaped = "\"\\\b\f\n\r\t";
  out += '"';
  for (const char letter : text) {
    if (static_cast<unsigned char>(letter) >= ' ' && letter != '"' && letter != '\\') {
      out += letter;
    } else if (const std::size_t index = escaped.find(letter); index != std::string_view::npos) {
      out += {'\\', R"("\bfnrt)"[index]};
    } else {
      out += fmt::format("\\u{:04X}", static_cast<int>(letter));
    }
  }
  out += '"';
}

void append_real(std::string& out, double number) { append_as_java(out, number); }
void append_real(std::string& out, float number) { append_as_java(out, number); }

std::string quote(std::string_view text) {
  std::string out;
  append_quoted(out, text);
  return out;
}

std::string to_text(const Json& json) {
  std::string out;
  append_tree(out, json);
  return out;
}

}  // namespace weir::avro::detail
