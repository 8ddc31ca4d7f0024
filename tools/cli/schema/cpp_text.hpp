#pragma once

#include <set>
#include <string>
#include <string_view>

// Turns a schema's text into C++ that means nothing more than that text.

namespace weir::cli {

enum class NameKind {
  name_space,
  /// Starts with a capital.
  type,
  member,
  /// In lower case.
  enumerator,
};

/// An identifier that is no keyword, is not reserved, and is unlikely to be a macro: so it is never all in capitals.
std::string cpp_name(std::string_view name, NameKind kind);

/// Such as "com::acme" for "com.acme".
std::string cpp_namespace(std::string_view avro_namespace);
bool is_cpp_namespace(std::string_view text);

/// Adds `name` to `taken` and returns it, with a number if it was there.
std::string claim_name(const std::string& name, std::set<std::string>& taken);

/// One string literal, in ASCII.
std::string cpp_literal(std::string_view bytes);

/// Lines that start with `///`, or nothing.
std::string cpp_comment(std::string_view doc, std::string_view indent);

}  // namespace weir::cli
