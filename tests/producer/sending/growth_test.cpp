#include <string>
#include <vector>

#include "tests/producer/support/rig.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::growth {
namespace {

TEST_CASE("a new topic costs the sender no look at the partitions that wait for their broker") {
  ProducerRig rig;
  constexpr int topic_count = 300;
  int delivered = 0;
  for (int i = 0; i < topic_count; ++i) {
    const std::string name = "topic-" + std::to_string(i);
    rig.metadata.update([&](client::Cluster& cluster) {
      cluster.topics[name] = {.name = name, .partitions = {{0, 1, 0, {1}, {1}}}};
      cluster.changed_topics = std::vector{name};
    });
    rig.step();
    REQUIRE(rig.append({.topic = name}, [&](const Delivery& d) { delivered += d.error ? 0 : 1; }) ==
            producer::Appended::yes);
    rig.step();
  }
  while (rig.requests() > 0) rig.accept(rig.take(), 0);
  CHECK(delivered == topic_count);
  CHECK(rig.sender.visits() < 5 * topic_count);
}

TEST_CASE("a partition that waits for room at one leader goes to the next") {
  ProducerRig rig({.linger = {}, .max_in_flight_requests_per_connection = 1});
  rig.lead({1, 1});
  rig.send({"in flight"});
  const Produce unanswered = rig.take();
  rig.add("waiting", 1);
  rig.step();
  REQUIRE(rig.requests() == 0);
  rig.lead({1, 2});
  rig.step();
  CHECK(values_of(bytes_of(rig.take())) == Strings{"waiting"});
}

}  // namespace
}  // namespace weir::test::growth
