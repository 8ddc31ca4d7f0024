#include "protocol/src/topic_name.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace weir::protocol {

bool is_topic_name(std::string_view name) {
  const auto is_legal = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' || c == '_' ||
           c == '-';
  };
  return !name.empty() && name.size() <= max_topic_name_length && name != "." && name != ".." &&
         std::ranges::all_of(name, is_legal);
}

Result<void> check_topic_name(std::string_view name, ErrorCode code) {
  if (is_topic_name(name)) return {};
  return Error(code, fmt::format("'{}' is not a topic name: use 1 to {} ASCII letters, digits, '.', '_' and '-', "
                                 "other than '.' and '..'",
                                 name.substr(0, max_topic_name_length), max_topic_name_length));
}

}  // namespace weir::protocol
