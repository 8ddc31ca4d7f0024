#include <weir/admin.hpp>

#include "tests/conformance/consumer/consuming.hpp"

namespace weir::test {
namespace {

TEST_CASE("an assignment past group.member.max.bytes is an error, and a higher limit admits it") {
  const std::string topic = create_topic(40);
  fill({topic, 0}, 1);
  ClientConfig strict = client_config();
  strict.group_member_max_bytes = 1000;
  const auto too_large = mentions("limit of 1000 bytes (group.member.max.bytes)");

  Consumer refusing = Consumer::open(consumer_config(unique_name("group"), strict)).value();
  refusing.subscribe({topic}).value();
  CHECK_THAT(next_error(refusing).message(), too_large);

  ConsumerConfig roomy = consumer_config(unique_name("group"));
  roomy.client.group_member_max_bytes = 100'000;
  Consumer accepting = Consumer::open(roomy).value();
  accepting.subscribe({topic}).value();
  CHECK(read(accepting, 1).size() == 1);
  CHECK_THROWS_WITH(Admin::open(strict)->describe_group(roomy.group_id).value(), too_large);
}

}  // namespace
}  // namespace weir::test
