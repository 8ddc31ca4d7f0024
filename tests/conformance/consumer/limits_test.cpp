#include <weir/admin.hpp>

#include "tests/conformance/consumer/consuming.hpp"

namespace weir::test {
namespace {

void check_member_limit(GroupProtocol protocol) {
  const std::string topic = create_topic(40);
  fill({topic, 0}, 1);
  ClientConfig strict = client_config();
  strict.group_member_max_bytes = 1000;
  const auto too_large = mentions("limit of 1000 bytes (group.member.max.bytes)");

  ConsumerConfig config = consumer_config(unique_name("group"), strict);
  config.group_protocol = protocol;
  config.session_timeout = ConsumerConfig().session_timeout;
  config.heartbeat_interval = ConsumerConfig().heartbeat_interval;
  Consumer refusing = Consumer::open(config).value();
  refusing.subscribe({topic}).value();
  CHECK_THAT(next_error(refusing).message(), too_large);
  refusing.close().value();
  CHECK(Admin::open(client_config())->describe_group(config.group_id).value().members.empty());

  config.client.group_member_max_bytes = 100'000;
  Consumer accepting = Consumer::open(config).value();
  accepting.subscribe({topic}).value();
  CHECK(read(accepting, 1).size() == 1);
  CHECK_THROWS_WITH(Admin::open(strict)->describe_group(config.group_id).value(), too_large);
}

TEST_CASE("an assignment past group.member.max.bytes is an error, and a higher limit admits it") {
  check_member_limit(GroupProtocol::classic);
}

TEST_CASE("group.member.max.bytes holds under the consumer protocol too", "[kip848]") {
  check_member_limit(GroupProtocol::consumer);
}

}  // namespace
}  // namespace weir::test
