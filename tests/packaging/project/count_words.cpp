// Usage: count_words BOOTSTRAP TOPIC WORDS
// Prints each word's count so far, until it has counted that many words.

#include <iostream>
#include <iterator>
#include <sstream>

#include <weir/streams.hpp>

namespace ws = weir::streams;

int main(int /*argc*/, char** argv) try {
  std::stop_source done;
  int remaining = std::stoi(argv[3]);
  ws::Builder builder;
  builder.stream<ws::Ignored, std::string>(argv[2])
      .flat_map_values([](const std::string& line) {
        std::istringstream words(line);
        return std::vector<std::string>(std::istream_iterator<std::string>(words), {});
      })
      .group_by([](const auto&, const std::string& word) { return word; })
      .count({.name = "counts", .caching = false})
      .to_stream()
      .for_each([&](const std::string& word, const std::optional<std::int64_t>& count) {
        std::cout << word << '=' << count.value() << '\n';
        if (--remaining == 0) done.request_stop();
      });
  auto app =
      ws::Application::open(builder.build(), {.client = {.bootstrap_servers = {argv[1]}}, .application_id = argv[2]});
  app.value().run(done.get_token()).value();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
