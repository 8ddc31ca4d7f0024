#include "tests/conformance/outages/workloads.hpp"

#include <weir/producer.hpp>

namespace weir::test {

ConsumerConfig member_config(GroupProtocol protocol, ClientConfig cluster) {
  ConsumerConfig config = consumer_config(unique_name("group"), std::move(cluster));
  config.enable_auto_commit = true;
  config.group_protocol = protocol;
  if (protocol == GroupProtocol::classic) {
    config.partition_assignment_strategy = {cooperative_sticky_assignor};
  } else {
    config.session_timeout = ConsumerConfig().session_timeout;
    config.heartbeat_interval = ConsumerConfig().heartbeat_interval;
  }
  return config;
}

streams::Topology counting(const std::string& input, const std::function<void(std::string_view)>& on_value) {
  streams::Builder builder;
  builder.stream<std::string, std::string>(input)
      .peek([on_value](const std::string&, const std::string& value) {
        if (on_value) on_value(value);
      })
      .group_by_key()
      .count({.name = "counts"});
  return builder.build();
}

void write_keyed(const std::string& topic, std::int32_t partitions) {
  Producer producer = Producer::open({.client = client_config()}).value();
  for (std::int32_t partition = 0; partition < partitions; ++partition)
    producer.send({.topic = topic, .partition = partition, .key = "key", .value = "value"}).value();
  producer.close().value();
}

}  // namespace weir::test
