#include "streams/src/operators/windows/suppress_format.hpp"

#include <string>
#include <vector>

#include "tests/support/catch.hpp"

namespace weir::detail {
namespace {

TEST_CASE("a suppressed update is read back, and a cut one is refused") {
  const std::vector<HeaderView> headers{{"a", "1"}, {"null", std::nullopt}};
  const NullableBytes old = GENERATE(NullableBytes(), NullableBytes("prior"), NullableBytes(""));
  protocol::Buffer bytes;
  encode({7, {"topic", 2, 40}, headers, "prior", old, std::nullopt, 5}, bytes);

  std::vector<HeaderView> read_headers;
  const HeldUpdate read = decode_held_update(bytes.view(), read_headers).value();
  CHECK((read.prior == "prior" && read.old == old && !read.value && read.buffer_time == 5));
  protocol::Buffer again;
  encode(read, again);
  CHECK(again.view() == bytes.view());
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    CHECK(!decode_held_update(bytes.view().substr(0, size), read_headers));
  }
}

TEST_CASE("a suppressed update with more headers than a record may have is refused") {
  std::vector<HeaderView> headers(1'000'001);
  protocol::Buffer bytes;
  encode({.headers = headers}, bytes);
  CHECK_THROWS_WITH(decode_held_update(bytes.view(), headers).value(), test::mentions("limit of a million headers"));
  headers.resize(1'000'001);
  CHECK_FALSE(check_holdable({.headers = headers}));
  headers.pop_back();
  CHECK(check_holdable({.headers = headers}));
}

TEST_CASE("a suppression restores deletes, but no update without its version") {
  RecordView record;
  record.key = "key";
  CHECK(check_suppress_record(record));
  record.value = "value";
  CHECK(check_suppress_record(record).error().message().find("only version 3") != std::string::npos);
}

}  // namespace
}  // namespace weir::detail
