#include "streams/src/group/classic/metadata.hpp"

#include <fstream>

#include "streams/src/group/classic/host_directory.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace weir::streams {
namespace {

using Tasks = std::vector<AssignedTask>;

/// Reads hexadecimal digits, with white space and comments between them.
std::string fixture(const std::string& name) {
  std::ifstream file(test::source_path("tests/streams/group/fixtures/" + name));
  REQUIRE(file.is_open());
  std::string digits;
  for (std::string line; std::getline(file, line);) digits += line.substr(0, line.find('#'));
  std::erase(digits, ' ');
  std::string bytes;
  for (std::size_t i = 0; i < digits.size(); i += 2)
    bytes += static_cast<char>(std::stoi(digits.substr(i, 2), nullptr, 16));
  return bytes;
}

TEST_CASE("Every version reads a subscription of version 1, and writes its fields the same", "[assignment]") {
  const std::string bytes = fixture("subscription-v1.hex");
  const SubscriptionMetadata read = decode_subscription_metadata(bytes).value();
  CHECK(read.version == 1);
  CHECK(read.process_id == Uuid{{0xAA}});
  CHECK(read.incarnation == Uuid{{0xBB}});
  CHECK(read.join_count == 3);
  CHECK(static_cast<MemberError>(read.error) == MemberError::shutdown_requested);
  CHECK(known_tasks(read.tasks) == Tasks{{{1, 2}}, {{1, 3}, TaskRole::standby}});
  CHECK(known_tasks(read.promised_tasks) == Tasks{{{4, 5}}});
  CHECK(read.offset_sums.at(0).sum == running_offset_sum);
  CHECK(read.offset_sums.at(1).partition == 3);
  CHECK(read.offset_sums.at(1).sum == 256);
  CHECK(read.endpoint == "a:80");
  CHECK(encode_metadata(read) == bytes);
}

TEST_CASE("Every version reads an assignment of version 1, and writes its fields the same", "[assignment]") {
  const std::string bytes = fixture("assignment-v1.hex");
  const AssignmentMetadata read = decode_assignment_metadata(bytes).value();
  CHECK(read.incarnation == Uuid{{0xBB}});
  CHECK(known_tasks(read.tasks) == Tasks{{{1, 2}}, {{1, 3}, TaskRole::standby}});
  CHECK(known_tasks(read.promised_tasks) == Tasks{{{1, 3}}});
  CHECK((read.releases_partitions && !read.follow_up_rebalance));
  CHECK(error_of(read).value().code() == ErrorCode::missing_source_topic);
  CHECK(error_of(read).value().cause() == "x");
  CHECK(error_of(read).value().topic() == "t");
  CHECK(read.endpoint == "a:80");
  CHECK(read.probing_rebalance_after_ms == 600'000);
  CHECK(encode_metadata(read) == bytes);

  const HostDirectory directory = unpack_directory(read.directory.value()).value();
  CHECK(directory.partition_counts.at("t") == 200);
  CHECK(directory.tasks.size() == 200);
  CHECK(directory.tasks.at({1, 0}) == TaskHosts{});
  CHECK(directory.tasks.at({1, 2}) == TaskHosts{.active = "a:80", .is_local = true});
  CHECK(directory.tasks.at({1, 3}) == TaskHosts{.standbys = {"a:80"}});
  CHECK(directory.tasks.at({1, 199}) == TaskHosts{.active = "a:80"});
}

TEST_CASE("A damaged directory of hosts is refused", "[assignment]") {
  const auto too_many = unpack_directory({.subtopologies = {{0, INT32_MAX}}});
  REQUIRE(!too_many);
  CHECK(too_many.error().message().starts_with("the directory of hosts exceeds the limit of 524288 tasks"));
  CHECK(unpack_directory({.subtopologies = {{0, 100}}}, protocol::member_limit(12'800)));
  CHECK(!unpack_directory({.subtopologies = {{0, 101}}}, protocol::member_limit(12'800)));
  CHECK(!unpack_directory({.subtopologies = {{0, 2}}, .hosts = {{"a:80", "\x02"}}}));
  CHECK(!unpack_directory({.subtopologies = {{0, 2}}, .local_tasks = "\x80"}));
  CHECK(!unpack_directory({.topics = {{"t", -1}}}));
  // 3 GB, once each byte of the list has become a copy of the endpoint.
  CHECK(!unpack_directory(
      {.subtopologies = {{0, 1}}, .hosts = {{std::string(30'000, 'h'), "", std::string(100'000, '\0')}}}));
}

}  // namespace
}  // namespace weir::streams
