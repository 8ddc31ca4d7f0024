#include "protocol/src/topic_name.hpp"

#include <string>

#include "tests/support/catch.hpp"

namespace weir::protocol {

TEST_CASE("a topic's name is judged as brokers judge it") {
  for (const char* name : {"a", "Orders.v2_eu-1", "...", "__consumer_offsets"}) CHECK(check_topic_name(name));
  for (const char* name : {"", ".", "..", "two words", "a/b", "caf\u00e9"}) {
    CHECK(check_topic_name(name).error().code() == ErrorCode::invalid_topic);
  }
  CHECK(is_topic_name(std::string(249, 'x')));
  CHECK_FALSE(is_topic_name(std::string(250, 'x')));
  CHECK(check_topic_name(std::string(1 << 20, 'x')).error().message().size() < 500);
}

}  // namespace weir::protocol
