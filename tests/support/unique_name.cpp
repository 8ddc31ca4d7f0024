#include <random>

#include <fmt/format.h>

#include "tests/support/kafka.hpp"

namespace weir::test {

std::string unique_name(std::string_view prefix) {
  std::random_device random;
  return fmt::format("{}-{:08x}{:04x}", prefix, random(), random() & 0xffff);
}

}  // namespace weir::test
