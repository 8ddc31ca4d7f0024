#pragma once

#include <cstddef>
#include <string>

namespace weir::test {

/// Abseil has this too, but in no form that both its old and its new releases accept.
inline std::string from_hex(const std::string& hex) {
  std::string bytes;
  for (std::size_t i = 0; i < hex.size(); i += 2) bytes += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
  return bytes;
}

}  // namespace weir::test
