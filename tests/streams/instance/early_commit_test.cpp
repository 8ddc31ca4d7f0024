#include <weir/streams.hpp>

#include "tests/streams/support/fake_kafka.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::early_commit_test {
namespace {

// However fast the input comes, and however long commit.interval.ms is.
TEST_CASE("Under at-least-once, a thread commits before a crash would have much to replay") {
  constexpr std::int64_t records = 30'000;
  const TopicPartition in{"in", 0};
  const bool persistent = GENERATE(true, false);
  std::int64_t processed = 0;
  streams::Builder builder;
  builder.stream<std::string, std::string>("in")
      .peek([&](const auto&, const auto&) { ++processed; })
      .group_by_key()
      .count({.name = "counts", .storage = persistent ? streams::Storage::on_disk() : streams::Storage::in_memory()});
  ThreadRig rig(builder.build());
  for (std::int64_t i = 0; i < records; ++i) rig.kafka.append(in, "k", "v");
  for (int i = 0; i < 100 && processed < records; ++i) rig.run();
  REQUIRE(processed == records);
  if (persistent) {
    CHECK(rig.kafka.offset_of(in) > 25'000);
  } else {
    // It would replay everything in any case.
    CHECK(rig.kafka.offset_of(in) == -1);
  }
}

}  // namespace
}  // namespace weir::test::early_commit_test
