#include <weir/streams.hpp>

#include "tests/streams/support/fake_kafka.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::commit_size_test {
namespace {

TEST_CASE("A task commits no metadata above 4,096 bytes, and says what to do instead") {
  const TopicPartition in{"in", 0};
  const auto process = [](Scripted<>& self, const auto& record) {
    self.context().set_commit_metadata(std::string(1500, record.value.front()), 1);
  };
  ThreadRig rig(scripted_topology({.process = process}, {"in"}));
  rig.kafka.append(in, "k", "a");
  rig.commit();
  CHECK(rig.kafka.offset_of(in) == 1);
  rig.kafka.append(in, "k", "b");
  rig.kafka.append(in, "k", "c");
  CHECK_THROWS_WITH(rig.commit(), mentions("do not fit the 4096 bytes of a commit"));
  CHECK(rig.kafka.offset_of(in) == 1);
}

}  // namespace
}  // namespace weir::test::commit_size_test
