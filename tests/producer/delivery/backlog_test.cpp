#include "producer/src/delivery/backlog.hpp"

#include <string>
#include <vector>

#include "tests/producer/support/rig.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::backlog {
namespace {

/// Appends values of 100 kB, and returns how many bytes it took until the backlog was long or memory was full.
std::size_t fill(ProducerRig& rig) {
  const std::string value(100'000, 'x');
  std::size_t bytes = 0;
  while (!rig.deliveries.backlog().is_long() && rig.append({.topic = "t", .value = value}) == producer::Appended::yes) {
    bytes += value.size();
  }
  return bytes;
}

TEST_CASE("a caller that is megabytes ahead is held back until the brokers have caught up") {
  ProducerRig rig;
  CHECK(fill(rig) < 3 << 20);
  rig.step();
  CHECK(rig.deliveries.backlog().is_long());
  while (rig.requests() > 0) rig.accept(rig.take(), 0);
  CHECK_FALSE(rig.deliveries.backlog().is_long());
}

TEST_CASE("once a full batch has waited for long, all of buffer.memory can fill") {
  ProducerRig rig;
  rig.lead({-1});
  REQUIRE(rig.append({.topic = "t", .value = std::string(300'000, 'x')}) == producer::Appended::yes);
  rig.step(producer::Backlog::patience);
  CHECK(fill(rig) > 24 << 20);
  CHECK_FALSE(rig.deliveries.backlog().is_long());
}

TEST_CASE("every partition may have a full batch waiting") {
  ProducerRig rig;
  rig.lead(std::vector<client::NodeId>(40, 1));
  CHECK(fill(rig) > 10 << 20);
  CHECK(rig.deliveries.backlog().is_long());
}

TEST_CASE("batches that have failed are no backlog") {
  ProducerRig rig;
  rig.lead({-1});
  fill(rig);
  rig.step(rig.config.delivery_timeout);
  CHECK_FALSE(rig.deliveries.backlog().is_long());
  CHECK(fill(rig) < 3 << 20);
}

}  // namespace
}  // namespace weir::test::backlog
