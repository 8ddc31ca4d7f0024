#include <memory>

#include "tests/producer/support/rig.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::lease_test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a batch that is waiting when its lease lapses leaves only if the lease is renewed") {
  ProducerRig rig({.linger = 100ms});
  const auto lease = std::make_shared<detail::Lease>([&] { return rig.now; });
  lease->hold_until(rig.now + 10s);
  rig.sender.write_under(lease);
  rig.warm_up();
  SECTION("it lingers") { rig.add("a"); }
  SECTION("it is to be sent again") {
    rig.send({"a"});
    Produce request = rig.take();
    CHECK(request.route().lease == lease);
    request.disconnect(rig.now, false);
  }
  rig.step(10s);
  CHECK(rig.requests() == 0);
  CHECK(rig.reports.empty());
  CHECK(rig.sender.next_deadline() < rig.now + 100ms);

  if (GENERATE(true, false)) {
    lease->hold_until(rig.now + 10s);
    rig.step();
    CHECK(values_of(bytes_of(rig.take())) == Strings{"a"});
  } else {
    lease->end();
    rig.step();
    CHECK(rig.requests() == 0);
    CHECK(rig.reports.at(0).error.value().code() == ErrorCode::unknown_member_id);
    CHECK(rig.reports.at(0).persistence == Persistence::not_persisted);
  }
}

}  // namespace
}  // namespace weir::test::lease_test
