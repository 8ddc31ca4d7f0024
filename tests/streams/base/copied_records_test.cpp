#include "streams/src/base/copied_records.hpp"

#include <algorithm>
#include <string>

#include "protocol/src/records/record_format.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::copied_records_test {
namespace {

TEST_CASE("Copied records keep nulls, empty bytes and headers, once the originals are gone") {
  // A topic, a key, and one header: "h" with the value "v".
  std::string bytes = "inkey\x02h\x02v";
  const std::string_view all = bytes;
  const std::vector<RecordView> originals{
      {all.substr(0, 2), 3, 7, 10, 99, all.substr(2, 3), std::nullopt,
       detail::HeadersAccess::view(all.data() + 5, all.data() + all.size(), 1), TimestampType::create_time},
      {all.substr(0, 2), 3, 7, 11, 98, std::nullopt, all.substr(0, 0)}};
  const std::vector expected{originals[0].to_owned(), originals[1].to_owned()};
  REQUIRE(expected[0].headers == std::vector<Header>{{"h", "v"}});

  const streams::CopiedRecords copies(originals);
  std::ranges::fill(bytes, '?');
  REQUIRE(copies.views().size() == 2);
  CHECK(copies.views()[0].to_owned() == expected[0]);
  CHECK(copies.views()[1].to_owned() == expected[1]);
}

}  // namespace
}  // namespace weir::test::copied_records_test
