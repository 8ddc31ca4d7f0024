#include "consumer/src/arguments.hpp"
#include "tests/support/catch.hpp"

namespace weir::consumer {

TEST_CASE("a name that no topic can have is a bad argument to the consumer") {
  const Result<void> refused = check_partition({"two words", 0});
  REQUIRE_FALSE(refused);
  CHECK(refused.error().code() == ErrorCode::invalid_argument);
  CHECK_THAT(refused.error().message(), test::mentions("'two words' is not a topic name"));
}

}  // namespace weir::consumer
