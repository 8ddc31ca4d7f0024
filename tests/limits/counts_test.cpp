#include <string>
#include <vector>

#include <weir/client_config.hpp>
#include <weir/partition_assignor.hpp>

#include "protocol/src/compression/decompressor.hpp"
#include "protocol/src/limits.hpp"
#include "protocol/src/messages/consumer_protocol.hpp"
#include "protocol/src/messages/metadata.hpp"
#include "protocol/src/wire/codec.hpp"
#include "tests/limits/memory_cap.hpp"
#include "tests/support/batches.hpp"
#include "tests/support/catch.hpp"

namespace weir::test {
namespace {

TEST_CASE_METHOD(MemoryCap, "a member cannot have a long name copied for each of many partitions") {
  // 1 MB on the wire, and 8 GB as a list of partitions.
  const std::string name(32'000, 'n');
  const std::vector<std::int32_t> partitions(250'000);
  const auto too_large = mentions("more than the limit of 67108864 bytes (group.member.max.bytes)");
  const std::string subscription = protocol::write_subscription({.owned_partitions = {{name, partitions}}}).value();
  CHECK_THROWS_WITH(protocol::read_subscription(subscription).value(), too_large);
  const std::string assignment = protocol::write_assignment({{{name, partitions}}}).value();
  CHECK_THROWS_WITH(protocol::read_assignment(assignment).value(), too_large);

  // The sticky assignor's user data is laid out like an assignment without its version.
  const std::vector<GroupMember> members{{"odd", {}, {{"t"}, assignment.substr(2)}}};
  CHECK(sticky_assignor()->assign({{"t", 2}}, members).value().at("odd").partitions.size() == 2);
}

TEST_CASE_METHOD(MemoryCap, "an assignment of a quarter of a million partitions is within the limit") {
  const protocol::ConsumerProtocolAssignment assignment{{{std::string(200, 'n'), std::vector<std::int32_t>(250'000)}}};
  CHECK(protocol::read_assignment(protocol::write_assignment(assignment).value()).has_value());
}

TEST_CASE_METHOD(MemoryCap, "the metadata of a million partitions is within the default limit") {
  using Response = protocol::MetadataResponse;
  constexpr protocol::Version version = Response::versions.max;
  const Response::Partition partition{.replica_nodes = {1, 2, 3}, .isr_nodes = {1, 2, 3}};
  const Response::Topic topic{.name = std::string(50, 'n'), .partitions = std::vector(100, partition)};
  protocol::Buffer bytes;
  protocol::encode(Response{.topics = std::vector(10'000, topic)}, version, bytes).value();
  const protocol::ParseLimit limit{static_cast<std::size_t>(ClientConfig{}.receive_message_max_bytes)};
  CHECK(protocol::decode<Response>(bytes.view(), version, limit).value().topics.size() == 10'000);
}

TEST_CASE_METHOD(MemoryCap, "a record may have a million headers, and no more") {
  Record record{.headers = std::vector<Header>(protocol::default_record_headers)};
  CHECK(read_batches(batch_of_records({record})).at(0).headers.size() == 1'000'000);
  record.headers.emplace_back();
  CHECK_THROWS_WITH(read_batches(batch_of_records({record})), mentions("limit of 1000000 (record.headers.max)"));
}

TEST_CASE_METHOD(MemoryCap, "a zstd frame may have a window of 128 MiB, and no more") {
  // A header with only a window size, then one last block of 100,000 times 'x'.
  const auto frame = [](char window) { return std::string("\x28\xb5\x2f\xfd") + '\0' + window + "\x03\x35\x0cx"; };
  protocol::Decompressor decompressor(protocol::BufferPool(0), 1 << 20);
  CHECK(decompressor.decompress(Compression::zstd, frame('\x88')).value()->size() == 100'000);
  CHECK_THROWS_WITH(decompressor.decompress(Compression::zstd, frame('\x89')).value(), mentions("too much memory"));
}

}  // namespace
}  // namespace weir::test
