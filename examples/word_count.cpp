// Counts the words in the records of one topic, and writes the counts to another: the word as the key, and the count as
// a Java Long. Start it twice and the two processes share the work.
//
//     word_count -b localhost:9092 --input lines --output word-counts
//
// The counts that have changed are written at each commit, ten times a second; `-X statestore.cache.max.bytes=0` writes
// every step. They are kept on disk under `-X state.dir=DIR`, by default under ~/.local/state/weir-streams, so a
// restart reads back only the latest changes. A crash counts no word twice.

#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <weir/streams.hpp>

#include "tools/cli/program/simple_program.hpp"

namespace ws = weir::streams;

namespace {

/// The runs of ASCII letters, digits and underscores in a line, in lower case. A null line has none.
std::vector<std::string> split_words(std::optional<std::string_view> line) {
  std::vector<std::string> words;
  bool in_word = false;
  for (char c : line.value_or("")) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
    const bool is_word_character = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_';
    if (is_word_character && !in_word) words.emplace_back();
    if (is_word_character) words.back() += c;
    in_word = is_word_character;
  }
  return words;
}

ws::Topology count_words(const std::string& input, const std::string& output) {
  ws::Builder builder;
  builder.stream<ws::Ignored, std::optional<std::string_view>>(input)
      .flat_map_values(split_words)
      .group_by([](const auto&, const std::string& word) { return word; })
      .count({.name = "counts"})
      .to_stream()
      .to(output);
  return builder.build();
}

}  // namespace

int main(int argc, char** argv) {
  // -X overrides these.
  weir::Properties properties{
      {"application.id", "word-count"}, {"log.level", "info"}, {"default.api.timeout.ms", "15000"}};
  std::string input;
  std::string output;

  const weir::program::Usage usage{
      "word_count",
      "Counts the words in a Kafka topic.",
      {{"--input", &input, "The topic with the text"}, {"--output", &output, "The topic for the counts"}}};

  return weir::program::run(usage, properties, argc, argv, [&](std::stop_token stop) {
    const auto config = ws::Config::from_properties(properties).value();
    auto application = ws::Application::open(count_words(input, output), config).value();
    application.run(stop).value();
  });
}
