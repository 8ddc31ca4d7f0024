// Reads Protobuf `Fill` messages, and writes each symbol's `Position`.
//
//     protobuf_positions -b localhost:9092 --input fills --output positions

#include <stop_token>
#include <string>

#include "examples/protobuf/positions.hpp"
#include "tools/cli/program/program.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): CLI11 throws here only if the options are declared wrongly.
int main(int argc, char** argv) {
  // -X overrides these.
  weir::Properties properties{{"application.id", "protobuf-positions"}, {"log.level", "info"}};
  std::string input;
  std::string output;

  CLI::App command("Sums Protobuf fills into positions.", "protobuf_positions");
  weir::program::add_client_options(command, properties);
  command.add_option("--input", input, "The topic with the fills")->required();
  command.add_option("--output", output, "The topic for the positions")->required();

  return weir::program::run(command, argc, argv, [&](std::stop_token stop) {
    const auto config = weir::streams::Config::from_properties(properties).value();
    weir::streams::Application::open(trading::track_positions(input, output), config).value().run(stop).value();
  });
}
