#include "tools/cli/schema/cpp_text.hpp"

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <weir/text.hpp>

namespace weir::cli {
namespace {

constexpr std::string_view cpp_keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
    " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue contract_assert"
    " decltype default delete do double dynamic_cast else enum explicit export extern false float for friend goto if"
    " inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public"
    " register reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch"
    " template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void"
    " volatile wchar_t while xor xor_eq ";

/// Macros of the compiler and the C library, and the names that generated code itself relies on.
constexpr std::string_view cpp_names_in_use =
    " errno stdin stdout stderr linux unix i386 math_errhandling sched_priority st_atime st_ctime st_mtime sa_handler"
    " sa_sigaction si_addr si_pid si_status si_uid si_value h_addr h_errno std weir WeirLister weir_detail_avro_list ";

/// What the C library declares globally, and a schema might well have as its outermost namespace.
constexpr std::string_view c_library_words =
    " access alarm bind clock clone close connect daemon div error exit free index kill link listen log main open pause"
    " pipe poll random read remove round select send signal sleep socket stat sync system time tm wait write ";

bool is_listed(std::string_view list, std::string_view word) {
  return list.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

bool is_word_letter(unsigned char letter) { return absl::ascii_isalnum(letter) || letter == '_'; }

/// They could make code look as if it were part of a comment.
void blank_bidirectional_controls(std::string& text) {
  for (std::size_t at = 0; (at = text.find('\xe2', at)) != std::string::npos; ++at) {
    const std::string rest = text.substr(at + 1, 2);
    if ((rest >= "\x80\xaa" && rest <= "\x80\xae") || (rest >= "\x81\xa6" && rest <= "\x81\xa9")) {
      text.replace(at, 3, " ");
    }
  }
}

}  // namespace

std::string cpp_name(std::string_view name, NameKind kind) {
  std::string word;
  for (const char letter : name) {
    const char kept = is_word_letter(letter) ? letter : '_';
    // Leading and double underscores are reserved.
    if (kept != '_' || (!word.empty() && word.back() != '_')) word += kept;
  }
  if (word.empty() || absl::ascii_isdigit(word[0])) word.insert(0, "n");
  const bool has_no_lower_case = std::ranges::none_of(word, [](char letter) { return absl::ascii_islower(letter); });
  if (has_no_lower_case || kind == NameKind::enumerator || kind == NameKind::name_space) absl::AsciiStrToLower(&word);
  if (kind == NameKind::type) word[0] = absl::ascii_toupper(word[0]);
  return is_listed(cpp_keywords, word) || is_listed(cpp_names_in_use, word) ? word + "_" : word;
}

std::string cpp_namespace(std::string_view avro_namespace) {
  std::vector<std::string> parts = absl::StrSplit(std::string(avro_namespace), '.', absl::SkipEmpty());
  for (std::string& part : parts) part = cpp_name(part, NameKind::name_space);
  if (!parts.empty() && is_listed(c_library_words, parts[0])) parts[0] += '_';
  return absl::StrJoin(parts, "::");
}

bool is_cpp_namespace(std::string_view text) {
  const std::vector<std::string> parts = absl::StrSplit(std::string(text), "::");
  return std::ranges::all_of(parts, [](const std::string& part) {
    return !part.empty() && !absl::ascii_isdigit(part[0]) && std::ranges::all_of(part, is_word_letter) &&
           !is_listed(cpp_keywords, part) && part != "std";
  });
}

std::string claim_name(const std::string& name, std::set<std::string>& taken) {
  std::string candidate = name;
  for (int number = 2; !taken.insert(candidate).second; ++number) {
    candidate = fmt::format("{}{}{}", name, name.ends_with('_') ? "" : "_", number);
  }
  return candidate;
}

std::string cpp_literal(std::string_view bytes) {
  const auto is_plain = [](char letter) { return absl::ascii_isprint(letter); };
  const auto has = [&](std::string_view part) { return bytes.find(part) != std::string_view::npos; };
  if (has("\"") && std::ranges::all_of(bytes, is_plain) && !has(")\"") && !has("??")) {
    return fmt::format("R\"({})\"", bytes);
  }
  std::string literal = "\"";
  for (const char letter : bytes) {
    if (letter == '"' || letter == '\\' || (letter == '?' && literal.back() == '?')) literal += '\\';
    literal += is_plain(letter) ? std::string(1, letter) : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
  }
  return literal + '"';
}

std::string cpp_comment(std::string_view doc, std::string_view indent) {
  std::string comment;
  for (const auto part : absl::StrSplit(std::string(doc), absl::ByAnyChar("\r\n"), absl::SkipWhitespace())) {
    std::string line = printable(std::string(part), "\t");
    blank_bidirectional_controls(line);
    absl::StripAsciiWhitespace(&line);
    // Either would join the next line to the comment.
    if (line.ends_with('\\') || line.ends_with("?\?/")) line += '.';
    comment += fmt::format("{}/// {}\n", indent, line);
  }
  return comment;
}

}  // namespace weir::cli
