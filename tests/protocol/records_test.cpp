#include <algorithm>
#include <array>
#include <limits>
#include <random>
#include <ranges>
#include <string>
#include <tuple>
#include <vector>

#include "protocol/src/records/layout.hpp"
#include "protocol/src/records/varint.hpp"
#include "tests/support/allocation_counter.hpp"
#include "tests/support/batches.hpp"
#include "tests/support/catch.hpp"

namespace weir::protocol {
namespace {

using namespace std::string_literals;
using test::batch;
using test::mentions;
using test::read_batches;
using test::reseal;
using Offsets = std::vector<std::int64_t>;

static_assert(std::ranges::forward_range<HeadersView>);

BatchHeader header_of(std::string_view bytes) { return read_batch_header(bytes).value().value(); }

Result<BatchCursor> open(std::string_view bytes, const BatchReaderOptions& options = {}) {
  return BatchReader(BufferPool(0), options).open(header_of(bytes), bytes);
}

Offsets read_offsets(BatchCursor& cursor, std::size_t max_records, std::int64_t min_offset = 0) {
  std::vector<RecordView> records(max_records);
  records.resize(cursor.read({.min_offset = min_offset}, records).value());
  Offsets offsets;
  for (const RecordView& record : records) offsets.push_back(record.offset);
  return offsets;
}

template <class Field>
std::string with(std::string bytes, decltype(Field::load(nullptr)) value) {
  Field::store(bytes.data(), value);
  reseal(bytes);
  return bytes;
}

std::string varints(std::initializer_list<std::int64_t> values) {
  std::string bytes(10 * values.size(), '\0');
  char* end = bytes.data();
  for (const std::int64_t value : values) end = write_signed_varint(end, value);
  return bytes.substr(0, end - bytes.data());
}

/// A record from its fields after the attributes.
std::string raw_record(const std::string& fields) { return varints({std::ssize(fields) + 1, 0}) + fields; }

/// Offsets 100 to 109, holding these records.
std::string raw_batch(const std::vector<std::string>& records) {
  std::string bytes = test::empty_batch(100, 109);
  for (const std::string& record : records) bytes += record;
  return with<v2::RecordCount>(bytes, static_cast<std::int32_t>(records.size()));
}

std::string record_at(std::int64_t offset_delta) { return raw_record(varints({0, offset_delta, -1, -1, 0})); }

TEST_CASE("signed varints are zigzag encoded in up to ten bytes") {
  CHECK(varints({0, -1, 1, -64, 64}) == "\x00\x01\x02\x7f\x80\x01"s);
  for (int bit = 0; bit < 64; ++bit) {
    const auto power = static_cast<std::int64_t>(std::uint64_t{1} << bit);
    for (const std::int64_t value : {power, ~power}) {
      const std::string bytes = varints({value});
      CHECK(bytes.size() == signed_varint_size(value));
      std::int64_t read = 0;
      const char* next = bytes.data();
      CHECK_FALSE(read_signed_varint(next, &bytes.back(), read));
      next = bytes.data();
      CHECK(read_signed_varint(next, bytes.data() + bytes.size(), read));
      CHECK(read == value);
    }
  }
}

TEST_CASE("any records read back as they were built, with any codec") {
  std::mt19937_64 random(GENERATE(range(0, 20)));
  const std::vector<Record> records = test::random_records(random, 1 + random() % 300);
  for (const Compression compression : test::all_codecs) {
    const std::string bytes = test::batch_of_records(records, {.compression = compression});
    const BatchHeader header = header_of(bytes);
    CHECK(header.size == bytes.size());
    CHECK(header.compression() == compression);
    CHECK(header.record_count == std::ssize(records));
    CHECK(header.base_timestamp == records.front().timestamp);
    CHECK(header.max_timestamp == std::ranges::max(records, {}, &Record::timestamp).timestamp);
    CHECK((read_batches(bytes) == records));
  }
}

TEST_CASE("records read back on both sides of the sizes at which a varint grows") {
  std::vector<Record> records;
  const auto add = [&](Record record) {
    record.offset = std::ssize(records);
    records.push_back(std::move(record));
  };
  for (const std::size_t limit : {64, 8192}) {
    for (std::size_t size = limit - 12; size <= limit + 1; ++size) {
      add({.timestamp = 0, .key = std::string(size, 'k')});
      add({.timestamp = 0, .value = std::string(size, 'v')});
      add({.timestamp = static_cast<Timestamp>(size)});
      add({.timestamp = -static_cast<Timestamp>(size)});
    }
  }
  for (const std::size_t count : {63, 64}) add({.timestamp = 0, .headers = std::vector<Header>(count, {"h"})});

  const std::vector<Record> read = read_batches(test::batch_of_records(records));
  REQUIRE(read.size() == records.size());
  for (std::size_t i = 0; i < read.size(); ++i) {
    CAPTURE(i);
    CHECK((std::tie(read[i].offset, read[i].timestamp, read[i].key, read[i].value, read[i].headers) ==
           std::tie(records[i].offset, records[i].timestamp, records[i].key, records[i].value, records[i].headers)));
  }
}

TEST_CASE("timestamps in one batch may lie any distance apart") {
  constexpr Timestamp latest = std::numeric_limits<Timestamp>::max();
  const auto records =
      read_batches(test::batch_of_records({{.timestamp = -1}, {.timestamp = latest}, {.timestamp = -9}}));
  CHECK(records.at(0).timestamp == no_timestamp);
  CHECK(records.at(1).timestamp == latest);
  CHECK(records.at(2).timestamp == -9);
}

TEST_CASE("the builder knows a record's size beforehand and keeps to a limit") {
  std::mt19937_64 random(3);
  BatchBuilder builder;
  for (const Record& owned : test::random_records(random, 500)) {
    const auto headers = test::header_views(owned);
    const NewRecord record{owned.timestamp, owned.key, owned.value, headers};
    REQUIRE(batch_size_for(record) == test::batch_of_records({owned}).size());
    const std::size_t size_after = builder.size() + builder.size_of(record);
    REQUIRE_FALSE(builder.try_append(record, size_after - 1));
    REQUIRE(builder.try_append(record, size_after));
    REQUIRE(builder.size() == size_after);
  }
  CHECK(builder.record_count() == 500);
}

TEST_CASE("a finished batch can be stamped again and again") {
  BatchBuilder builder;
  builder.append({.value = "v"});
  Compressor compressor;
  Buffer bytes = std::move(builder).finish(Compression::zstd, compressor);
  for (const ProducerStamp& stamp : {ProducerStamp{}, ProducerStamp{7, 1, 40, true}, ProducerStamp{8, 0, 0, false}}) {
    stamp_batch(bytes, stamp);
    const BatchHeader header = header_of(bytes.view());
    CHECK(header.producer_id == stamp.producer_id);
    CHECK(header.producer_epoch == stamp.producer_epoch);
    CHECK(header.base_sequence == stamp.base_sequence);
    CHECK(header.is_transactional() == stamp.is_transactional);
    CHECK(read_batches(bytes.view()).at(0).value == "v");
  }
}

TEST_CASE("a record is a view into its batch, with its source and its headers in order") {
  const std::string bytes = test::batch_of_records(
      {{.key = "", .value = "v", .headers = {{"a", "1"}, {"b", ""}, {"a", std::nullopt}}}, {}}, {.leader_epoch = 4});
  std::array<RecordView, 2> records;
  REQUIRE(open(bytes)->read({"orders", 3}, records).value() == 2);
  const RecordView& record = records[0];
  CHECK(record.topic == "orders");
  CHECK(record.partition == 3);
  CHECK(record.leader_epoch == 4);
  CHECK(record.key == "");
  CHECK(record.value->data() == &bytes[bytes.rfind('v')]);
  CHECK(std::vector(record.headers.begin(), record.headers.end()) ==
        std::vector<HeaderView>{{"a", "1"}, {"b", ""}, {"a", std::nullopt}});
  CHECK(record.headers.last("a") == HeaderView{"a", std::nullopt});
  CHECK_FALSE(record.headers.last("c"));
  CHECK_FALSE(records[1].key);
  CHECK_FALSE(records[1].value);
  CHECK(records[1].headers.begin() == records[1].headers.end());
}

TEST_CASE("a cut-off batch is left for the next fetch") {
  const std::string first = batch({"a", "b"});
  const std::string second = batch({"c"}, {.base_offset = 2});
  for (std::size_t size = 0; size < second.size(); ++size) {
    REQUIRE(read_batches(first + second.substr(0, size)).size() == 2);
  }
}

TEST_CASE("the codec may change from batch to batch, and cursors outlive their reader") {
  std::vector<std::string> batches;
  batches.reserve(test::all_codecs.size());
  for (const Compression compression : test::all_codecs) {
    batches.push_back(batch({"x", std::to_string(batches.size())}, {.compression = compression}));
  }
  std::vector<BatchCursor> cursors;
  for (BatchReader reader{BufferPool(1 << 20)}; const std::string& bytes : batches) {
    cursors.push_back(reader.open(header_of(bytes), bytes).value());
    CHECK(read_offsets(cursors.back(), 1) == Offsets{0});
  }
  for (std::size_t i = 0; i < cursors.size(); ++i) {
    RecordView record;
    CHECK(cursors[i].read({}, {&record, 1}).value() == 1);
    CHECK(record.value == std::to_string(i));
    CHECK((cursors[i].buffer() != nullptr) == (i > 0));
  }
}

TEST_CASE("offsets come from each record's delta, and the position from the header") {
  const std::string compacted = raw_batch({record_at(1), record_at(2), record_at(5), record_at(7)});
  BatchCursor cursor = open(compacted).value();
  CHECK(cursor.header().next_offset() == 110);
  SECTION("in steps") {
    CHECK(read_offsets(cursor, 0).empty());
    CHECK(read_offsets(cursor, 3) == Offsets{101, 102, 105});
    CHECK_FALSE(cursor.done());
    CHECK(read_offsets(cursor, 1) == Offsets{107});
  }
  SECTION("from inside a gap") { CHECK(read_offsets(cursor, 2, 103) == Offsets{105, 107}); }
  SECTION("from past the last record") { CHECK(read_offsets(cursor, 2, 108).empty()); }
  CHECK(cursor.done());
}

TEST_CASE("a batch without records still moves the position") {
  const auto attributes = GENERATE(as<std::uint16_t>(), 0, 4, BatchHeader::control_flag);
  const std::string bytes = with<v2::Attributes>(test::empty_batch(5, 9), attributes);
  const BatchCursor cursor = open(bytes).value();
  CHECK(cursor.done());
  CHECK(cursor.header().next_offset() == 10);
  CHECK_FALSE(cursor.control_type());
}

TEST_CASE("a control batch gives its type and no records") {
  const ControlType type = GENERATE(ControlType::abort, ControlType::commit, static_cast<ControlType>(77));
  const std::string bytes = test::control_batch(8, 42, type);
  BatchCursor cursor = open(bytes).value();
  CHECK(cursor.control_type() == type);
  CHECK(cursor.header().producer_id == 42);
  CHECK(cursor.header().next_offset() == 9);
  CHECK(read_offsets(cursor, 1).empty());
}

TEST_CASE("log append time replaces every timestamp, and a delete horizon none") {
  const std::string bytes = with<v2::MaxTimestamp>(batch({"a", "b"}), 5000);
  for (const Record& record : read_batches(with<v2::Attributes>(bytes, BatchHeader::log_append_time_flag))) {
    CHECK(record.timestamp == 5000);
    CHECK(record.timestamp_type == TimestampType::log_append_time);
  }
  constexpr std::uint16_t delete_horizon_flag = 0x40;
  CHECK(read_batches(with<v2::Attributes>(bytes, delete_horizon_flag)).at(1).timestamp == 1001);
}

TEST_CASE("the checksum covers the bytes from the attributes on, and can be switched off") {
  const std::string good = batch({"value"});
  for (std::size_t position = v2::Crc::end - 4; position < good.size(); ++position) {
    std::string bytes = good;
    bytes[position] ^= 1;
    CHECK_THROWS_WITH(read_batches(bytes), mentions("checksum"));
  }
  std::string bytes = good;
  any_magic::Offset::store(bytes.data(), 99);
  v2::LeaderEpoch::store(bytes.data(), 9);
  CHECK(open(bytes));
  bytes[bytes.rfind('v')] = 'V';
  CHECK(open(bytes).error().code() == ErrorCode::corrupt_batch);
  CHECK(open(bytes, {.check_crcs = false}));
}

TEST_CASE("an impossible batch is an error that says what is wrong") {
  const std::string good = batch({"a"});
  CHECK_THROWS_WITH(read_batches(with<any_magic::Magic>(good, 3).substr(0, 17)), mentions("unknown magic 3"));
  CHECK_THROWS_WITH(read_batches(with<any_magic::Offset>(good, -1)), mentions("impossible offsets"));
  CHECK_THROWS_WITH(read_batches(with<any_magic::Offset>(good, std::numeric_limits<std::int64_t>::max())),
                    mentions("impossible offsets"));
  CHECK_THROWS_WITH(read_batches(with<v2::LastOffsetDelta>(good, -1)), mentions("impossible offsets"));
  CHECK_THROWS_WITH(read_batches(with<v2::RecordCount>(good, -1)), mentions("negative record count"));
  CHECK_THROWS_WITH(read_batches(with<v2::RecordCount>(good, 0)), mentions("8 bytes after the last"));
  CHECK_THROWS_WITH(read_batches(with<v2::RecordCount>(good, 1 << 30)), mentions("missing or cut off"));
  CHECK_THROWS_WITH(read_batches(with<v2::Attributes>(good, 5)), mentions("unknown compression type 5"));
  CHECK_THROWS_WITH(read_batches(with<v2::Attributes>(good, 4)), mentions("cannot decompress the batch's zstd"));
  CHECK_THROWS_WITH(read_batches(with<v2::Attributes>(good, BatchHeader::control_flag)), mentions("control record"));
  for (const std::int32_t length : {-1, 0, 48}) {
    std::string bytes = good;
    any_magic::Length::store(bytes.data(), length);
    CHECK_THROWS_WITH(read_batches(bytes), mentions("impossible length " + std::to_string(length)));
  }
  const std::string large = batch({std::string(100'000, 'x')}, {.compression = Compression::gzip});
  CHECK_THROWS_WITH(open(large, {.max_decompressed_bytes = 1000}).value(), mentions("limit of 1000 bytes"));
}

TEST_CASE("the records before a malformed one are delivered, and then the error stays") {
  const auto [malformed, cause] = GENERATE(table<std::string, std::string>({
      {"", "is missing"},
      {varints({-5}), "length that does not fit"},
      {varints({1000, 0, 0, 2}), "length that does not fit"},
      {raw_record(std::string(11, '\x80') + varints({0, 2, -1, -1, 0})), "malformed timestamp"},
      {raw_record(varints({0})), "malformed offset"},
      {raw_record(varints({0, 2, -2, -1, 0})), "key length"},
      {raw_record(varints({0, 2, -1, 2, 0})), "value length"},
      {raw_record(varints({0, 2, -1, -1, -1})), "header count"},
      {raw_record(varints({0, 2, -1, -1, std::int64_t{1} << 32})), "limit of 1000000 (record.headers.max)"},
      {raw_record(varints({0, 2, -1, -1, 1, -1, -1})), "malformed header"},
      {raw_record(varints({0, 2, -1, -1, 0, 0})), "longer than its fields"},
      {record_at(1), "out of order"},
      {record_at(10), "out of order"},
  }));
  const std::string bytes = raw_batch({record_at(0), record_at(1), malformed});
  BatchCursor cursor = open(bytes).value();
  CHECK(read_offsets(cursor, 10) == Offsets{100, 101});
  CHECK_THROWS_WITH(read_offsets(cursor, 10), mentions("record 3 of the batch's 3") && mentions(cause));
  CHECK_THROWS_WITH(read_offsets(cursor, 10), mentions("CORRUPT_BATCH"));
  CHECK_FALSE(cursor.done());
}

TEST_CASE("damage under a repaired checksum gives an error or the stated number of records") {
  std::mt19937_64 random(4);
  int refused = 0;
  for (int round = 0; round < 100; ++round) {
    const std::string good = test::batch_of_records(test::random_records(random, 8), {0, test::all_codecs[round % 5]});
    for (int attempt = 0; attempt < 50; ++attempt) {
      CAPTURE(round, attempt);
      std::string bytes = good;
      const bool is_cut = attempt % 5 == 0;
      if (is_cut) bytes.resize(batch_header_size + random() % (bytes.size() - batch_header_size));
      for (int left = attempt % 5; left > 0; --left) bytes[random() % bytes.size()] = static_cast<char>(random());
      reseal(bytes);
      try {
        const std::vector<Record> records = read_batches(bytes);
        REQUIRE_FALSE(is_cut);
        if (!header_of(bytes).is_control()) REQUIRE(std::ssize(records) == header_of(bytes).record_count);
      } catch (const Exception& failure) {
        REQUIRE(failure.error().code() == ErrorCode::corrupt_batch);
        ++refused;
      }
    }
  }
  CHECK(refused > 2000);
}

TEST_CASE("reading allocates nothing per record") {
  const Compression compression = GENERATE(from_range(test::all_codecs));
  std::mt19937_64 random(5);
  const std::string bytes = test::batch_of_records(test::random_records(random, 500), {.compression = compression});
  BatchReader reader{BufferPool(1 << 24)};
  std::vector<RecordView> records(500);
  std::uint64_t allocations = 0;
  for (int round = 0; round < 3; ++round) {
    const std::uint64_t before = test::allocation_count();
    const std::size_t count = reader.open(header_of(bytes), bytes)->read({}, records).value();
    allocations = test::allocation_count() - before;
    CHECK(count == 500);
  }
  // A pooled buffer's reference count, and at times a node in the pool's list.
  CHECK(allocations <= (compression == Compression::none ? 0 : 2));
}

}  // namespace
}  // namespace weir::protocol
