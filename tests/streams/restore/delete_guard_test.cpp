#include "streams/src/restore/delete_guard.hpp"

#include <algorithm>

#include "tests/streams/support/state_rig.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::delete_guard_test {
namespace {

namespace fs = std::filesystem;
namespace ws = streams;
using namespace std::chrono_literals;

const TopicPartition changelog{"log", 2};
constexpr Timestamp hour = 3'600'000;

/// Reads the records at these offsets, with a day's retention.
bool may_miss(ws::DeleteGuard& guard, std::int64_t position, const std::vector<std::int64_t>& offsets,
              std::int64_t next_offset, Timestamp now) {
  std::vector<RecordView> records(offsets.size());
  for (std::size_t i = 0; i < offsets.size(); ++i) records[i].offset = offsets[i];
  return guard.may_miss_deletes(position, {changelog, records, next_offset, 0}, 24h, now);
}

TEST_CASE("Only a gap that compaction has had the time to make puts a store in doubt", "[state][deletes]") {
  ws::ChangelogHistory history;
  history.note_end(changelog, 11, 0);
  const Timestamp now = GENERATE(23 * hour, 25 * hour);
  history.note_end(changelog, 20, now);
  ws::DeleteGuard guard(history, now, std::nullopt);
  const bool is_late = now > 24 * hour;
  CHECK(may_miss(guard, 10, {12, 13}, 14, now) == is_late);
  CHECK(may_miss(guard, 10, {10, 11}, 14, now) == is_late);
  CHECK_FALSE(may_miss(guard, 10, {10, 11}, 12, now));
  // The marker that ends the log.
  CHECK_FALSE(may_miss(guard, 18, {18}, 20, now));
  // Nothing is known of so early an offset.
  CHECK(may_miss(guard, 5, {}, 6, now));
}

TEST_CASE("A rebuild may take any time, but no long break", "[state][deletes]") {
  ws::ChangelogHistory history;
  history.note_empty(changelog, 0);
  history.note_end(changelog, 1000, 0);
  ws::DeleteGuard guard(history, 0, 0);
  CHECK_FALSE(may_miss(guard, 0, {9}, 10, 30 * hour));
  CHECK_FALSE(may_miss(guard, 10, {19}, 20, 50 * hour));
  CHECK_FALSE(may_miss(guard, 20, {20}, 21, 80 * hour));
  CHECK(may_miss(guard, 21, {29}, 30, 80 * hour));
}

TEST_CASE("A history stays short, and never takes a store for younger than it is", "[state][deletes]") {
  ws::ChangelogHistory history;
  constexpr std::int64_t last = 20'000;
  for (std::int64_t n = 0; n <= last; ++n) history.note_end(changelog, n + 1, n);
  CHECK(std::ranges::count(history.take_text().value(), ' ') < 80);
  for (std::int64_t offset = 0; offset <= last; offset += 37) {
    const Timestamp untouched = history.untouched_at(changelog, offset).value();
    REQUIRE(untouched <= offset);
    REQUIRE(last - untouched <= 2 * (last - offset));
  }
}

TEST_CASE("The text of a history does not change", "[state][deletes]") {
  const std::string text = "1\n* 50\nlog 2 10 100 30 200\n";
  ws::ChangelogHistory history;
  history.load(text);
  CHECK(history.untouched_at(changelog, 9) == 50);
  CHECK(history.untouched_at(changelog, 29) == 100);
  CHECK(history.untouched_at(changelog, 30) == 200);
  CHECK(history.take_text() == text);
}

TEST_CASE("A directory keeps its history, and without one is as old as its stores' files", "[state][deletes]") {
  StateRig rig;
  commit(rig.lease({store_named("s")})->at("s"), {{"k", "v"}}, 1);
  rig.registry->history().note_end(changelog, 2, 77);
  CHECK(rig.restart().history().untouched_at(changelog, 1) == 77);

  rig.registry.reset();
  fs::remove(rig.slot() / "changelog-ends");
  for (const fs::path& file : rig.files()) fs::last_write_time(file, fs::file_time_type::clock::now() - 3h);
  // Opening writes to the files, which must not make the stores any younger.
  for (int starts = 0; starts < 2; ++starts) {
    const client::Millis untouched{rig.restart().history().untouched_at(changelog, 1).value()};
    const auto age = std::chrono::system_clock::now().time_since_epoch() - untouched;
    CHECK(std::chrono::floor<std::chrono::hours>(age) == 3h);
  }
}

}  // namespace
}  // namespace weir::test::delete_guard_test
