// Reads Protobuf `Fill` messages, and writes each symbol's `Position`.
//
//     protobuf_positions -b localhost:9092 --input fills --output positions

#include <stop_token>
#include <string>

#include "examples/protobuf/positions.hpp"
#include "tools/cli/program/simple_program.hpp"

int main(int argc, char** argv) {
  // -X overrides these.
  weir::Properties properties{{"application.id", "protobuf-positions"}, {"log.level", "info"}};
  std::string input;
  std::string output;

  const weir::program::Usage usage{
      "protobuf_positions",
      "Sums Protobuf fills into positions.",
      {{"--input", &input, "The topic with the fills"}, {"--output", &output, "The topic for the positions"}}};

  return weir::program::run(usage, properties, argc, argv, [&](std::stop_token stop) {
    const auto config = weir::streams::Config::from_properties(properties).value();
    weir::streams::Application::open(trading::track_positions(input, output), config).value().run(stop).value();
  });
}
