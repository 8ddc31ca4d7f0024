#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include <weir/properties.hpp>

// For programs with only a few plain options. They need not include CLI11, which takes ten seconds to compile.

namespace weir::program {

struct Option {
  /// Such as "--input".
  std::string name{};
  /// What this holds is the default, and an empty string makes the option required. The number is a port.
  std::variant<std::string*, std::uint16_t*> value{};
  std::string help{};
};

struct Usage {
  std::string name{};
  std::string summary{};
  std::vector<Option> options{};
};

/// As `run` in program.hpp, with these options and the client options, which go into `properties`.
int run(const Usage& usage, Properties& properties, int argc, const char* const* argv,
        const std::function<void(std::stop_token)>& body);

}  // namespace weir::program
