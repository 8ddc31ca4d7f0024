#pragma once

#include <cstddef>
#include <exception>
#include <optional>
#include <string>
#include <string_view>

#include <weir/error.hpp>

namespace weir::detail {

/// Ends reading or writing. It gathers its path while the stack unwinds, so that success pays nothing for one. No part
/// of it comes from the record, whose content may be secret; that includes the keys of maps.
struct JsonFailure : std::exception {
  enum class Subject { value, syntax, document };

  JsonFailure(Subject about, std::string what_is_wrong, std::optional<std::size_t> at = {});

  void in_member(std::string_view name);
  void in_element(std::size_t index);
  void in_entry() { in_member("*"); }

  std::string cause() const;

  Subject subject;
  std::string problem;
  std::optional<std::size_t> position;
  std::string path;
};

/// A `JsonFailure` that has to pass through the program's own conversions.
struct InnerJsonFailure : Exception {
  using Exception::Exception;
};

/// Explains the `std::exception` that is being handled, which a conversion of `text` threw. A lack of memory is no
/// fault of the value, and is thrown on.
JsonFailure json_conversion_failure(std::string_view text);

}  // namespace weir::detail
