#include <memory>

#include "streams/src/output/record_collector.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::changelog_deliveries {
namespace {

TEST_CASE("A changelog's offsets follow whole batches") {
  const bool is_transactional = GENERATE(false, true);
  const auto open = []() -> Result<std::unique_ptr<streams::OutputProducer>> { return nullptr; };
  streams::RecordCollector collector(open, is_transactional, {});
  auto& changelog = collector.open_changelog({"log", 0}, 10);
  changelog.on_delivery({.offset = 10}, 5);
  changelog.on_delivery({.offset = -1}, 2);
  CHECK(changelog.next_offset == 15);

  changelog.on_delivery({.offset = 17}, 3);
  CHECK(changelog.next_offset == (is_transactional ? 20 : 15));
  CHECK(changelog.delivered_end == 20);
  CHECK_FALSE(collector.failure());

  SECTION("a batch that starts too early shows a lost changelog, wherever it ends") {
    changelog.on_delivery({.offset = 14}, 100);
    CHECK_THROWS_WITH(collector.throw_if_failed(), mentions("truncated"));
  }
  SECTION("a failed batch fails the thread") {
    const Error error(ErrorCode::timed_out, "no answer");
    changelog.on_delivery({.error = &error}, 3);
    CHECK_THROWS_WITH(collector.throw_if_failed(), mentions("no answer"));
  }
}

}  // namespace
}  // namespace weir::test::changelog_deliveries
