#include <string>
#include <vector>

#include "protocol/src/records/layout.hpp"
#include "tests/consumer/fetching.hpp"

namespace weir::consumer {
namespace {

using test::mentions;
using test::records_at;

/// One partition, whose broker lists no aborted transaction unless the test says so.
struct Markers : test::Fetching {
  using Offsets = std::vector<std::int64_t>;

  static std::string written(std::int64_t offset, std::int64_t producer, std::size_t size = 1) {
    return test::batch({std::string(size, 'x')}, {.base_offset = offset, .producer = {producer, 0, 0, true}});
  }
  static std::string commit_marker(std::int64_t offset, std::int64_t producer) {
    return test::control_batch(offset, producer, protocol::ControlType::commit);
  }
  static std::string abort_marker(std::int64_t offset, std::int64_t producer) {
    return test::control_batch(offset, producer, protocol::ControlType::abort);
  }

  /// Answers a fetch that must ask for `offset`.
  void serve_from(std::int64_t offset, const std::string& records,
                  IsolationLevel level = IsolationLevel::read_committed) {
    Fetch fetch = next_fetch();
    CHECK(offsets_of(fetch).at(0) == offset);
    CHECK(fetch->isolation_level == (level == IsolationLevel::read_committed ? 1 : 0));
    answer(fetch, {{.high_watermark = high_watermark, .last_stable_offset = stable_end, .records = records}});
  }

  std::int64_t high_watermark = 1000;
  std::int64_t stable_end = 1000;
};

TEST_CASE_METHOD(Markers, "a transaction's records wait for its marker, which alone decides") {
  const bool commits = GENERATE(true, false);
  assign({1});
  serve_from(0, records_at(0, 1) + written(1, 7) + records_at(2, 1));
  CHECK(poll() == Offsets{0});
  CHECK(partition(0).position->offset == 1);
  serve_from(3, written(3, 7) + written(4, 8) + commit_marker(5, 8));
  CHECK(poll().empty());
  serve_from(6, (commits ? commit_marker : abort_marker)(6, 7) + written(7, 7) + commit_marker(8, 7));
  CHECK(poll() == (commits ? Offsets{1, 2, 3, 4, 7} : Offsets{2, 4, 7}));
  CHECK(partition(0).position->offset == 9);
  CHECK(fifo.bytes() == 0);
}

TEST_CASE_METHOD(Markers, "a marker beyond the last stable offset is read at once, and nothing open is delivered") {
  assign({1});
  stable_end = 1;
  high_watermark = 4;
  serve_from(0, written(0, 7));
  serve_from(1, written(1, 8) + commit_marker(2, 7) + records_at(3, 1), IsolationLevel::read_uncommitted);
  CHECK(poll() == Offsets{0});
  CHECK(partition(0).end_offset == 1);

  // The broker reads its last stable offset before the records, so that may lag.
  high_watermark = 5;
  serve_from(4, abort_marker(4, 8), IsolationLevel::read_uncommitted);
  CHECK(poll() == Offsets{3});
  CHECK(partition(0).end_offset == 5);
  CHECK(next_fetch()->isolation_level == 1);
}

TEST_CASE_METHOD(Markers, "a transaction that is too large to hold is scanned to its marker and fetched again") {
  config.fetch_buffer_max_bytes = 8000;
  const bool commits = GENERATE(true, false);
  const std::string marker = (commits ? commit_marker : abort_marker)(5, 7);
  assign({1});
  for (std::int64_t offset = 0; offset < 5; ++offset) serve_from(offset, written(offset, 7, 2000));
  serve_from(5, marker);
  CHECK(poll().empty());
  for (std::int64_t offset = 0; offset < 5; ++offset) {
    serve_from(offset, written(offset, 7, 2000));
    CHECK(poll() == (commits ? Offsets{offset} : Offsets{}));
  }
  serve_from(5, marker + records_at(6, 1));
  CHECK(poll() == Offsets{6});
}

TEST_CASE_METHOD(Markers, "a small transaction that pins large frames is copied out rather than fetched again") {
  config.fetch_buffer_max_bytes = 16'000;
  assign({1, 1});
  for (std::int64_t offset = 0; offset < 4; ++offset) {
    Fetch fetch = next_fetch();
    CHECK(fetch->max_bytes == 7000);
    answer(fetch, {{.high_watermark = 9, .last_stable_offset = 9, .records = written(offset, 7)},
                   {.partition_index = 1, .records = records_at(offset, 1, 5000)}});
    CHECK(poll() == Offsets{offset});
  }
  serve_from(4, commit_marker(4, 7));
  CHECK(poll() == Offsets{0, 1, 2, 3});
}

TEST_CASE_METHOD(Markers, "what the broker lists as aborted is neither held nor fetched again") {
  config.fetch_buffer_max_bytes = 8000;
  assign({1});
  for (std::int64_t offset = 0; offset < 5; ++offset) {
    answer(next_fetch(), {{.high_watermark = 9,
                           .last_stable_offset = 9,
                           .aborted_transactions = {{{7, 0}}},
                           .records = written(offset, 7, 2000)}});
    CHECK(poll().empty());
    CHECK(partition(0).position->offset == offset + 1);
  }
  // Compaction may have taken the abort marker by now, and the next transaction is not to suffer for it.
  serve_from(5, written(6, 7) + commit_marker(7, 7));
  CHECK(poll() == Offsets{6});
}

TEST_CASE_METHOD(Markers, "a marker that compaction has emptied delivers nothing that was held") {
  assign({1});
  serve_from(0, written(0, 7));
  std::string emptied = commit_marker(1, 7).substr(0, protocol::batch_header_size);
  protocol::v2::RecordCount::store(emptied.data(), 0);
  test::reseal(emptied);
  serve_from(1, emptied + records_at(2, 1));
  CHECK(poll() == Offsets{2});
}

TEST_CASE_METHOD(Markers, "a transaction without a marker is read once more, and then an error") {
  assign({1});
  high_watermark = stable_end = 3;
  serve_from(0, records_at(0, 1) + written(1, 7) + records_at(2, 1));
  CHECK(poll() == Offsets{0});
  SECTION("compaction has removed it") {
    serve_from(1, records_at(2, 1));
    CHECK(poll() == Offsets{2});
    CHECK(errors.empty());
  }
  SECTION("it is still there") {
    serve_from(1, written(1, 7) + records_at(2, 1));
    CHECK(poll().empty());
    CHECK_THAT(errors.pop().value().message(), mentions("has no marker") && mentions("t-0, offset 1"));
  }
}

TEST_CASE_METHOD(Markers, "a damaged marker is not believed") {
  assign({1});
  std::string marker = commit_marker(2, 7);
  marker.back() ^= 1;
  serve_from(0, records_at(0, 1) + written(1, 7) + marker);
  CHECK(poll() == Offsets{0});
  CHECK(poll().empty());
  CHECK_THAT(errors.pop().value().message(), mentions("checksum") && mentions("offset 2"));
  CHECK(partition(0).position->offset == 1);
}

TEST_CASE_METHOD(Markers, "a log that has changed beyond the position is read again from the position") {
  assign({1});
  serve_from(0, records_at(0, 1) + written(1, 7) + records_at(2, 2));
  CHECK(poll() == Offsets{0});
  SECTION("truncated") { answer(next_fetch(), {{.diverging_epoch = {0, 2}}}); }
  SECTION("out of range") { answer(next_fetch(), {{.error_code = ErrorCode::offset_out_of_range}}); }
  serve_from(1, written(1, 7) + commit_marker(2, 7));
  CHECK(poll() == Offsets{1});
  CHECK(warnings.empty());
}

TEST_CASE_METHOD(Markers, "markers that were seen ahead are not trusted under a new leader") {
  config.fetch_buffer_max_bytes = 1000;
  assign({1});
  serve_from(0, written(0, 7, 2000));
  serve_from(1, commit_marker(1, 7));
  metadata.set_topic("t", {2}, 1, topic_id);
  serve_from(0, written(0, 7, 2000) + abort_marker(1, 7));
  CHECK(poll().empty());
  CHECK(partition(0).position->offset == 2);
}

}  // namespace
}  // namespace weir::consumer
