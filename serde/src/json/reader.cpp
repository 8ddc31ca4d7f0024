// The only file that uses simdjson.

#include "serde/src/json/reader.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>
#include <simdjson.h>

#include <weir/streams/detail/json_type.hpp>

#include "serde/src/json/characters.hpp"
#include "serde/src/json/failure.hpp"
#include "serde/src/json/limits.hpp"
#include "serde/src/json/numbers.hpp"

namespace weir::detail {
namespace {

namespace od = simdjson::ondemand;
namespace numbers = simdjson::builtin::numberparsing;
using Subject = JsonFailure::Subject;

/// A parser with its buffers. It reads and writes whole blocks, so it gets a copy of the text with padding.
struct Workspace {
  /// Most of it is the index of tokens.
  static constexpr std::size_t memory_per_byte = 8;

  explicit Workspace(std::size_t longest_text)
      : copy(std::make_unique_for_overwrite<char[]>(longest_text + simdjson::SIMDJSON_PADDING)),
        unescaped(std::make_unique_for_overwrite<std::uint8_t[]>(longest_text + simdjson::SIMDJSON_PADDING)) {
    if (parser.allocate(longest_text) != simdjson::SUCCESS) throw std::bad_alloc();
  }

  std::unique_ptr<char[]> copy;
  /// The latest string.
  std::unique_ptr<std::uint8_t[]> unescaped;
  od::parser parser;
};

/// The longest text for which a thread keeps a workspace.
constexpr std::size_t kept_size = std::size_t{64} << 10;

/// False while it is in use, which a conversion that reads JSON itself finds, and once the thread has destroyed it.
constinit thread_local bool kept_workspace_is_free = true;
/// While a conversion runs, those of the document that it is a part of.
constinit thread_local JsonLimits* outer_limits = nullptr;

struct KeptWorkspace : Workspace {
  KeptWorkspace() : Workspace(kept_size) {}
  ~KeptWorkspace() { kept_workspace_is_free = false; }
};

template <class T>
void store(void* target, T value) {
  std::memcpy(target, &value, sizeof value);
}

bool starts_number(char first) { return first == '-' || (first >= '0' && first <= '9'); }

/// Reads one document from On-Demand's tokens. Its iterators over objects and arrays are left out: they do not check
/// what they skip, and they keep their place in memory. Here a function takes the first token of a value and returns
/// the token after it, which keeps the place in a register.
///
/// After the last token comes one for the end, which is a space. No rule accepts that, so none goes beyond it.
class Reader {
 public:
  Reader(Workspace& workspace, JsonLimits& limits)
      : workspace_(workspace), text_(workspace.copy.get()), limits_(limits) {}

  void read_document(std::string_view text, const JsonType& type, void* target) {
    text.copy(text_, text.size());
    std::memset(text_ + text.size(), ' ', simdjson::SIMDJSON_PADDING);
    if (text.starts_with("\xEF\xBB\xBF")) std::memset(text_, ' ', 3);
    auto tokens = workspace_.parser.iterate_raw(
        simdjson::padded_string_view(text_, text.size(), text.size() + simdjson::SIMDJSON_PADDING));
    if (tokens.error() == simdjson::EMPTY) throw JsonFailure(Subject::syntax, "a value", text.size());
    if (tokens.error()) refuse_json_characters(text);
    const Token after = read(tokens.value_unsafe().position(), type, target);
    if (*after != text.size()) expected("the end", after);
  }

 private:
  /// Points to the token's position in the text.
  using Token = const std::uint32_t*;

  char first(Token at) const { return text_[*at]; }
  const std::uint8_t* bytes(Token at) const { return reinterpret_cast<const std::uint8_t*>(text_ + *at); }
  /// With the white space after it.
  std::string_view between(Token from, Token to) const { return {text_ + *from, text_ + *to}; }

  [[gnu::always_inline]] Token read(Token at, const JsonType& type, void* target) {
    if (type.kind == JsonKind::string) {
      const std::string_view text = read_string(at);
      // Cheaper than assign(), which allows for overlap.
      static_cast<std::string*>(target)->clear();
      static_cast<std::string*>(target)->append(text);
    } else if (type.kind == JsonKind::integer) {
      read_integer(at, type, target);
    } else if (type.kind == JsonKind::real) {
      read_real(at, type, target);
    } else if (type.kind == JsonKind::boolean) {
      store(target, read_bool(at));
    } else {
      return type.kind == JsonKind::object ? read_object(at, type, target) : read_other(at, type, target);
    }
    return at + 1;
  }

  Token read_other(Token at, const JsonType& type, void* target) {
    if (type.kind == JsonKind::array) return read_array(at, type, target);
    if (type.kind == JsonKind::bits) return read_bits(at, *static_cast<std::vector<bool>*>(target));
    if (type.kind == JsonKind::map) return read_map(at, type, target);
    if (type.kind == JsonKind::converted) return convert(at, type, target);
    if (!is_word(at, "null")) return read(at, type.element(), type.add(target, {}));
    type.clear(target);
    return at + 1;
  }

  [[gnu::always_inline]] bool is_word(Token at, std::string_view word) const {
    if (std::memcmp(bytes(at), word.data(), word.size()) != 0) return false;
    const char after = text_[*at + word.size()];
    return at[1] == *at + word.size() || after == ' ' || after == '\t' || after == '\n' || after == '\r';
  }

  bool read_bool(Token at) {
    if (is_word(at, "true")) return true;
    if (!is_word(at, "false")) refuse_type(at, "true or false");
    return false;
  }

  /// Valid until the next string is read.
  [[gnu::always_inline]] std::string_view read_string(Token at) {
    if (first(at) != '"') refuse_type(at, "a string");
    std::uint8_t* buffer = workspace_.unescaped.get();
    std::string_view text;
    if (workspace_.parser.unescape(od::raw_json_string(bytes(at) + 1), buffer).get(text)) {
      expected("a string with valid escapes", at);
    }
    return text;
  }

  [[gnu::always_inline]] void read_integer(Token at, const JsonType& type, void* target) {
    std::uint64_t bits = 0;
    if (first(at) == '-') {
      std::int64_t number = 0;
      if (numbers::parse_integer(bytes(at)).get(number) || number < type.min) refuse_integer(at, type);
      bits = static_cast<std::uint64_t>(number);
    } else if (numbers::parse_unsigned(bytes(at)).get(bits) || bits > type.max) {
      refuse_integer(at, type);
    }
    if (type.size == 8) return store(target, bits);
    if (type.size == 4) return store(target, static_cast<std::uint32_t>(bits));
    if (type.size == 2) return store(target, static_cast<std::uint16_t>(bits));
    store(target, static_cast<std::uint8_t>(bits));
  }

  /// Requires that the value starts as a number does.
  [[gnu::always_inline]] double read_number(Token at) const {
    double number = 0;
    if (!numbers::parse_double(bytes(at)).get(number) && !is_odd_json_number(between(at, at + 1), number))
      return number;
    const std::optional<double> careful = read_json_number(between(at, at + 1));
    if (!careful) expected("a number that a double can hold", at);
    return *careful;
  }

  /// JSON has no number for these, so they are the strings that Jackson writes.
  [[gnu::noinline]] double read_non_finite(Token at) {
    using Limits = std::numeric_limits<double>;
    const std::string_view word = first(at) == '"' ? read_string(at) : "";
    if (word == "NaN") return Limits::quiet_NaN();
    if (word == "Infinity") return Limits::infinity();
    if (word != "-Infinity") refuse_type(at, "a number");
    return -Limits::infinity();
  }

  [[gnu::noinline]] void read_real(Token at, const JsonType& type, void* target) {
    const double number = starts_number(first(at)) ? read_number(at) : read_non_finite(at);
    if (type.size == sizeof(double)) return store(target, number);
    if (type.size != sizeof(float)) return store<long double>(target, number);
    const auto narrow = static_cast<float>(number);
    if (std::isinf(narrow) && !std::isinf(number)) refuse("is too large for a float", at);
    store(target, narrow);
  }

  Token read_array(Token at, const JsonType& type, void* target) {
    const JsonType& element_type = type.element();
    type.clear(target);
    return read_elements(at, element_type.size,
                         [&](Token element) { return read(element, element_type, type.add(target, {})); });
  }

  Token read_bits(Token at, std::vector<bool>& bits) {
    bits.clear();
    return read_elements(at, 0, [&](Token element) {
      bits.push_back(read_bool(element));
      return element + 1;
    });
  }

  template <class ReadElement>
  Token read_elements(Token at, std::size_t element_size, ReadElement read_element) {
    std::size_t count = 0;
    return for_each_element(at, [&](Token element) {
      const std::size_t index = count++;
      try {
        limits_.take_memory(element_size);
        return read_element(element);
      } catch (JsonFailure& failure) {
        failure.in_element(index);
        throw;
      }
    });
  }

  Token read_map(Token at, const JsonType& type, void* target) {
    const JsonType& element_type = type.element();
    type.clear(target);
    return for_each_field(at, [&](Token name, Token value) {
      try {
        limits_.take_memory(JsonLimits::entry_memory + element_type.size);
        return read(value, element_type, type.add(target, read_string(name)));
      } catch (JsonFailure& failure) {
        failure.in_entry();
        throw;
      }
    });
  }

  [[gnu::noinline]] Token read_object(Token at, const JsonType& type, void* target) {
    const JsonObject& object = type.object(target);
    const JsonMember* const last = object.members.data() + object.members.size();
    const JsonMember* likely = object.members.data();
    std::uint64_t missing = object.all;
    const Token after = for_each_field(at, [&](Token name, Token value) {
      const JsonMember* member = likely;
      if (member == last || !has_name(name, *member)) {
        member = find_member(name, object);
        if (member == nullptr) return skip(value);
      }
      likely = member + 1;
      missing &= ~member->bit;
      try {
        return read(value, *member->type, member->in(target));
      } catch (JsonFailure& failure) {
        failure.in_member(member->name);
        throw;
      }
    });
    if (const std::uint64_t needed = missing & object.required) {
      refuse_missing(at, object.members[std::countr_zero(needed)]);
    }
    if (missing != 0) type.reset_members(target, missing);
    return after;
  }

  /// False also for a long name, or one with escapes. The padding lets it read beyond the text.
  bool has_name(Token name, const JsonMember& member) const {
    const auto matches = [&](std::size_t index) {
      std::uint64_t word = 0;
      std::memcpy(&word, bytes(name) + 1 + index * sizeof word, sizeof word);
      return (word & member.name_mask[index]) == member.name_words[index];
    };
    return matches(0) && matches(1);
  }

  [[gnu::noinline]] const JsonMember* find_member(Token name, const JsonObject& object) {
    const auto found = std::ranges::find(object.members, read_string(name), &JsonMember::name);
    return found == object.members.end() ? nullptr : &*found;
  }

  Token convert(Token at, const JsonType& type, void* target) {
    const bool is_string = first(at) == '"';
    const Token after = is_string ? at + 1 : skip(at);
    const std::string_view text = is_string ? read_string(at) : between(at, after);
    if (!is_string) limits_.take_tree(text);
    const absl::Cleanup restore = [before = std::exchange(outer_limits, &limits_)] { outer_limits = before; };
    try {
      type.from_text(target, text, is_string);
      return after;
    } catch (const std::exception&) {
      JsonFailure failure = json_conversion_failure(text);
      failure.position = *at;
      throw JsonFailure(std::move(failure));
    }
  }

  /// Checks the value, and keeps nothing.
  Token skip(Token at) {
    if (first(at) == '[') return for_each_element(at, [&](Token element) { return skip(element); });
    if (first(at) == '{') {
      return for_each_field(at, [&](Token name, Token value) {
        read_string(name);
        return skip(value);
      });
    }
    if (first(at) == '"') {
      read_string(at);
    } else if (starts_number(first(at))) {
      read_number(at);
    } else if (!is_word(at, "null") && !is_word(at, "true") && !is_word(at, "false")) {
      expected("a value", at);
    }
    return at + 1;
  }

  /// `visit` takes an element, and returns the token after it.
  template <class Visit>
  Token for_each_element(Token at, Visit visit) {
    if (first(at) != '[') refuse_type(at, "an array");
    limits_.descend();
    if (first(at + 1) == ']') {
      ++at;
    } else {
      do at = visit(at + 1);
      while (first(at) == ',');
      if (first(at) != ']') expected("a comma or ]", at);
    }
    limits_.ascend();
    return at + 1;
  }

  /// `visit` takes a name and its value, and returns the token after that.
  template <class Visit>
  Token for_each_field(Token at, Visit visit) {
    if (first(at) != '{') refuse_type(at, "an object");
    limits_.descend();
    if (first(at + 1) == '}') {
      ++at;
    } else {
      do {
        if (first(at + 1) != '"') expected("a name in quotes", at + 1);
        if (first(at + 2) != ':') expected("a colon", at + 2);
        at = visit(at + 1, at + 3);
      } while (first(at) == ',');
      if (first(at) != '}') expected("a comma or }", at);
    }
    limits_.ascend();
    return at + 1;
  }

  [[noreturn]] static void expected(const char* what, Token at) { throw JsonFailure(Subject::syntax, what, *at); }

  [[noreturn]] static void refuse(std::string problem, Token at) {
    throw JsonFailure(Subject::value, std::move(problem), *at);
  }

  [[noreturn]] static void refuse_missing(Token object, const JsonMember& member) {
    JsonFailure failure(Subject::value, "is missing", *object);
    failure.in_member(member.name);
    throw JsonFailure(std::move(failure));
  }

  [[noreturn]] void refuse_type(Token at, std::string_view wanted) {
    // What is not JSON has no type.
    skip(at);
    const char* const type = first(at) == '{'           ? "object"
                             : first(at) == '['         ? "array"
                             : first(at) == '"'         ? "string"
                             : first(at) == 'n'         ? "null"
                             : starts_number(first(at)) ? "number"
                                                        : "boolean";
    refuse(fmt::format("must be {}, but has the type {}", wanted, type), at);
  }

  [[noreturn]] void refuse_integer(Token at, const JsonType& type) {
    if (!starts_number(first(at))) refuse_type(at, "an integer");
    refuse(fmt::format("is not an integer from {} to {}", type.min, type.max), at);
  }

  Workspace& workspace_;
  char* text_;
  JsonLimits& limits_;
};

void read_within(JsonLimits& limits, std::string_view text, const JsonType& type, void* value) {
  limits.check_size(text.size());
  if (text.size() > kept_size || !kept_workspace_is_free) {
    Workspace workspace(text.size());
    return Reader(workspace, limits).read_document(text, type, value);
  }
  thread_local KeptWorkspace kept;
  kept_workspace_is_free = false;
  const absl::Cleanup release = [] { kept_workspace_is_free = true; };
  Reader(kept, limits).read_document(text, type, value);
}

}  // namespace

bool json_reader_accepts(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

Result<void> read_json(std::string_view text, const JsonType& type, void* value, std::size_t limit) {
  try {
    JsonLimits limits(limit);
    read_within(limits, text, type, value);
    return {};
  } catch (const JsonFailure& failure) {
    return Error(ErrorCode::deserialization_failed, failure.cause());
  }
}

void read_inner_json(std::string_view text, const JsonType& type, void* value) {
  // Structs and conversions can alternate on the way down, and each level holds a workspace and a tree.
  JsonLimits limits = outer_limits ? *outer_limits : JsonLimits(default_json_limit);
  try {
    const std::size_t borrowed = outer_limits ? Workspace::memory_per_byte * text.size() : 0;
    limits.take_memory(type.size + borrowed);
    read_within(limits, text, type, value);
    limits.return_memory(borrowed);
    if (outer_limits) *outer_limits = limits;
  } catch (JsonFailure& failure) {
    // It counts in a text that only exists for this call.
    failure.position.reset();
    throw InnerJsonFailure({ErrorCode::deserialization_failed, failure.cause()});
  }
}

}  // namespace weir::detail
