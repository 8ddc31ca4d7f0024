#include <atomic>

#include <weir/streams.hpp>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/allocation_counter.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test::allocation_test {
namespace {

namespace ws = weir::streams;
using View = std::string_view;

TEST_CASE("A stateless topology over views allocates for each poll and batch, but not for each record") {
  constexpr int warm_up = 20'000;
  constexpr int counted = 200'000;
  const std::string input = create_topic(1);
  const std::string output = create_topic(1);
  {
    auto producer = Producer::open({.client = client_config()}).value();
    const std::string value(100, 'v');
    for (int i = 0; i < warm_up + counted; ++i) producer.send({.topic = input, .key = "key", .value = value}).value();
    producer.flush().value();
  }

  int seen = 0;
  std::uint64_t at_start = 0;
  std::atomic<std::uint64_t> at_end = 0;
  ws::Builder builder;
  builder.stream<View, View>(input)
      .filter([](View, View value) { return !value.empty(); })
      .map_values([](View value) { return value.substr(0, 50); })
      .peek([&](View, View) {
        if (++seen == warm_up) at_start = allocation_count();
        if (seen == warm_up + counted) at_end = allocation_count();
      })
      .to(output);
  auto app =
      ws::Application::open(builder.build(), {.client = client_config(), .application_id = unique_name("app")}).value();
  app.start().value();
  await("the last record", [&] { return at_end > 0; });
  app.close().value();

  // Those of all threads, the fetches and the produce requests included.
  CHECK(at_end - at_start < counted / 10);
  CHECK(read_settled(output).size() == warm_up + counted);
}

}  // namespace
}  // namespace weir::test::allocation_test
