#include <optional>
#include <string>

#include <weir/streams.hpp>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/forked.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test::forking {
namespace {

TEST_CASE("an application fails its calls in a forked child, ends there at once, and goes on in the parent") {
  const std::string input = create_topic(1);
  const std::string output = create_topic(1);
  streams::Builder builder;
  builder.stream<std::string, std::string>(input).to(output);
  const streams::Config config{.client = client_config(), .application_id = unique_name("app")};
  std::optional<streams::Application> app = streams::Application::open(builder.build(), config).value();
  app->start().value();
  await("the application to run", [&] { return app->state() == streams::State::running; });

  CHECK(succeeds_in_child([&] {
    require_inherited(app->add_stream_thread());
    require_inherited(app->close());
    app.reset();
  }));

  Producer producer = Producer::open({.client = client_config()}).value();
  producer.send({.topic = input, .key = "k", .value = "v"}).value();
  producer.close().value();
  await("the output", [&] { return read_all(output).size() == 1; });
  CHECK(app->close());
}

}  // namespace
}  // namespace weir::test::forking
