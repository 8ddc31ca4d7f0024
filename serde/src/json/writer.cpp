#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <exception>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <weir/streams/detail/json_type.hpp>

#include "serde/src/json/failure.hpp"
#include "serde/src/json/limits.hpp"
#include "serde/src/json/numbers.hpp"
#include "serde/src/json/reader.hpp"

namespace weir::detail {
namespace {

template <class T>
T load(const void* source) {
  T value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

constexpr std::uint64_t in_each_byte(std::uint8_t byte) { return std::uint64_t{0x0101'0101'0101'0101} * byte; }

/// Not zero if some byte is a control character, a quote, a backslash, or not ASCII.
template <class Word>
std::uint64_t special_bytes(Word word) {
  const std::uint64_t control = word - in_each_byte(' ');
  const std::uint64_t quote = (word ^ in_each_byte('"')) - in_each_byte(1);
  const std::uint64_t backslash = (word ^ in_each_byte('\\')) - in_each_byte(1);
  return (word | control | quote | backslash) & static_cast<Word>(in_each_byte(0x80));
}

/// Copies a text of at least one word, and returns whether it is free of special bytes. The last word may overlap.
template <class Word>
[[gnu::always_inline]] inline bool copy_words(std::string_view text, char* to) {
  const auto copy = [&](std::size_t offset) {
    const auto word = load<Word>(text.data() + offset);
    std::memcpy(to + offset, &word, sizeof word);
    return special_bytes(word);
  };
  const std::size_t last = text.size() - sizeof(Word);
  std::uint64_t special = copy(last);
  for (std::size_t offset = 0; offset < last; offset += sizeof(Word)) special |= copy(offset);
  return special == 0;
}

char* write_word(char* at, std::string_view word) {
  std::memcpy(at, word.data(), word.size());
  return at + word.size();
}

/// The same for any text.
[[gnu::always_inline]] inline bool copy_plain(std::string_view text, char* to) {
  if (text.size() >= 8) return copy_words<std::uint64_t>(text, to);
  if (text.size() >= 4) return copy_words<std::uint32_t>(text, to);
  if (text.size() >= 2) return copy_words<std::uint16_t>(text, to);
  return text.empty() || copy_words<std::uint8_t>(text, to);
}

char* write_escaped(char* at, std::string_view text) {
  constexpr std::string_view named = "\"\\\b\f\n\r\t";
  constexpr std::string_view names = "\"\\bfnrt";
  constexpr std::string_view hex = "0123456789abcdef";
  for (const char next : text) {
    const auto byte = static_cast<unsigned char>(next);
    if (byte >= ' ' && byte != '"' && byte != '\\') {
      *at++ = next;
    } else if (const std::size_t index = named.find(next); index != std::string_view::npos) {
      *at++ = '\\';
      *at++ = names[index];
    } else {
      at = write_word(at, "\\u00");
      *at++ = hex[byte >> 4];
      *at++ = hex[byte & 15];
    }
  }
  return at;
}

template <class Signed>
std::uint64_t load_widened(const void* value, bool is_signed) {
  return is_signed ? static_cast<std::uint64_t>(load<Signed>(value)) : load<std::make_unsigned_t<Signed>>(value);
}

[[gnu::always_inline]] inline char* write_integer(char* at, const JsonType& type, const void* value) {
  const bool is_signed = type.min < 0;
  const std::uint64_t bits = type.size == 8   ? load<std::uint64_t>(value)
                             : type.size == 4 ? load_widened<std::int32_t>(value, is_signed)
                             : type.size == 2 ? load_widened<std::int16_t>(value, is_signed)
                                              : load_widened<std::int8_t>(value, is_signed);
  if (!is_signed || static_cast<std::int64_t>(bits) >= 0) return write_json_integer(at, bits);
  *at = '-';
  return write_json_integer(at + 1, 0 - bits);
}

double load_real(const JsonType& type, const void* value) {
  if (type.size == sizeof(double)) return load<double>(value);
  return type.size == sizeof(float) ? load<float>(value) : static_cast<double>(load<long double>(value));
}

char* write_bool(char* at, bool value) { return value ? write_word(at, "true") : write_word(at, "false"); }

/// Writes one document. A string cannot grow without a check and a terminator for each piece, so the pieces gather in
/// a block on the stack, and most documents are one append. The functions take the place in the block and return the
/// next, which keeps it in a register.
class Writer {
 public:
  Writer(std::string& out, std::size_t limit) : out_(out), start_(out.size()), limits_(limit) {}

  void write_document(const JsonType& type, const void* value) {
    try {
      flush(write(block_.data(), type, value));
    } catch (...) {
      out_.resize(start_);
      throw;
    }
  }

 private:
  /// Strings are written in pieces of this size.
  static constexpr std::size_t piece_size = 128;
  /// What may be written after `make_room`: a piece that is all escapes, and some punctuation.
  static constexpr std::size_t room = 6 * piece_size + 16;

  char* make_room(char* at) { return at > block_.data() + (block_.size() - room) ? flush(at) : at; }

  [[gnu::noinline]] char* flush(char* at) {
    append({block_.data(), at});
    return block_.data();
  }

  void append(std::string_view text) {
    limits_.check_size(out_.size() - start_ + text.size());
    out_.append(text);
  }

  char* put(char* at, char punctuation) {
    at = make_room(at);
    *at = punctuation;
    return at + 1;
  }

  [[gnu::always_inline]] char* write(char* at, const JsonType& type, const void* value) {
    at = make_room(at);
    if (type.kind == JsonKind::string) return write_string(at, *static_cast<const std::string*>(value));
    if (type.kind == JsonKind::integer) return write_integer(at, type, value);
    if (type.kind == JsonKind::real) return write_json_real(at, load_real(type, value));
    if (type.kind == JsonKind::boolean) return write_bool(at, load<bool>(value));
    return write_compound(at, type, value);
  }

  char* write_compound(char* at, const JsonType& type, const void* value) {
    if (type.kind == JsonKind::optional) {
      const std::span<const std::byte> element = type.elements(value);
      return element.empty() ? write_word(at, "null") : write(at, type.element(), element.data());
    }
    if (type.kind == JsonKind::converted) return convert(at, type, value);
    limits_.descend();
    if (type.kind == JsonKind::object) {
      at = write_object(at, type.object(value), value);
    } else if (type.kind == JsonKind::array) {
      at = write_array(at, type.element(), type.elements(value));
    } else if (type.kind == JsonKind::map) {
      at = write_map(at, type, value);
    } else {
      at = write_bits(at, *static_cast<const std::vector<bool>*>(value));
    }
    limits_.ascend();
    return at;
  }

  /// Requires room.
  [[gnu::always_inline]] char* write_string(char* at, std::string_view text) {
    *at++ = '"';
    at = text.size() <= piece_size && copy_plain(text, at) ? at + text.size() : write_pieces(at, text);
    *at++ = '"';
    return at;
  }

  char* write_pieces(char* at, std::string_view text) {
    bool is_checked = false;
    for (std::size_t offset = 0; offset < text.size(); offset += piece_size) {
      const std::string_view piece = text.substr(offset, piece_size);
      at = make_room(at);
      if (copy_plain(piece, at)) {
        at += piece.size();
        continue;
      }
      if (!is_checked && std::ranges::any_of(piece, [](unsigned char byte) { return byte >= 0x80; })) {
        if (!json_reader_accepts(text)) refuse_json("has a string that is not UTF-8");
        is_checked = true;
      }
      at = write_escaped(at, piece);
    }
    return at;
  }

  char* write_object(char* at, const JsonObject& object, const void* value) {
    for (const JsonMember& member : object.members) {
      const char* const label = member.label.data();
      const std::size_t size = member.label_size;
      std::size_t offset = 0;
      for (; offset + json_block < size; offset += json_block) {
        at = make_room(at);
        std::memcpy(at, label + offset, json_block);
        at += json_block;
      }
      at = make_room(at);
      std::memcpy(at, label + offset, json_block);
      try {
        at = write(at + (size - offset), *member.type, member.in(const_cast<void*>(value)));
      } catch (JsonFailure& failure) {
        failure.in_member(member.name);
        throw;
      }
    }
    return put(at, '}');
  }

  char* write_array(char* at, const JsonType& type, std::span<const std::byte> elements) {
    limits_.take_memory(elements.size());
    at = put(at, '[');
    for (std::size_t offset = 0; offset < elements.size(); offset += type.size) {
      if (offset > 0) at = put(at, ',');
      try {
        at = write(at, type, elements.data() + offset);
      } catch (JsonFailure& failure) {
        failure.in_element(offset / type.size);
        throw;
      }
    }
    return put(at, ']');
  }

  char* write_bits(char* at, const std::vector<bool>& bits) {
    at = put(at, '[');
    for (std::size_t i = 0; i < bits.size(); ++i) at = write_bool(make_room(i > 0 ? put(at, ',') : at), bits[i]);
    return put(at, ']');
  }

  char* write_map(char* at, const JsonType& type, const void* map) {
    const JsonType& element_type = type.element();
    bool is_first = true;
    const auto write_entry = [&](const std::string& key, const void* element) {
      limits_.take_memory(JsonLimits::entry_memory + element_type.size);
      if (!std::exchange(is_first, false)) at = put(at, ',');
      at = write(put(write_string(make_room(at), key), ':'), element_type, element);
    };
    at = put(at, '{');
    try {
      type.for_each_entry(map, std::cref(write_entry));
    } catch (JsonFailure& failure) {
      failure.in_entry();
      throw;
    }
    return put(at, '}');
  }

  /// Requires room.
  char* convert(char* at, const JsonType& type, const void* value) {
    std::string buffer;
    std::string_view text;
    try {
      text = type.to_text(value, buffer);
    } catch (const std::exception&) {
      throw json_conversion_failure({});
    }
    if (!text.starts_with('"')) limits_.take_tree(text);
    if (text.size() <= room) return write_word(at, text);
    at = flush(at);
    append(text);
    return at;
  }

  std::string& out_;
  std::size_t start_;
  JsonLimits limits_;
  std::array<char, 4096> block_;
};

}  // namespace

void JsonObject::add(JsonMember member, bool is_required) {
  member.label = fmt::format("{}\"{}\":", members.empty() ? '{' : ',', member.name);
  member.label_size = member.label.size();
  member.label.resize((member.label_size + json_block - 1) / json_block * json_block);
  if (const std::string quoted = std::string(member.name) + '"'; quoted.size() <= sizeof member.name_words) {
    member.name_words = {};
    std::memcpy(member.name_words.data(), quoted.data(), quoted.size());
    std::memset(member.name_mask.data(), 0xff, quoted.size());
  }
  member.bit = std::uint64_t{1} << members.size();
  all |= member.bit;
  if (is_required) required |= member.bit;
  members.push_back(std::move(member));
}

void write_json(const JsonType& type, const void* value, std::string& out, std::size_t limit) {
  try {
    Writer(out, limit).write_document(type, value);
  } catch (const JsonFailure& failure) {
    throw Exception({ErrorCode::serialization_failed, "cannot write JSON: " + failure.cause()});
  }
}

std::string write_inner_json(const JsonType& type, const void* value) {
  try {
    std::string text;
    // The document that this becomes a part of has the limit.
    Writer(text, std::size_t{1} << 31).write_document(type, value);
    return text;
  } catch (const JsonFailure& failure) {
    throw InnerJsonFailure({ErrorCode::serialization_failed, failure.cause()});
  }
}

}  // namespace weir::detail
