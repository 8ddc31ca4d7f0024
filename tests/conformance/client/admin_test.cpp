#include <algorithm>
#include <csignal>
#include <future>
#include <stop_token>
#include <vector>

#include <weir/admin.hpp>

#include "client/src/admin/operation.hpp"
#include "client/src/host/host.hpp"
#include "protocol/src/messages/produce.hpp"
#include "tests/conformance/client/admin_lossy_network.hpp"
#include "tests/support/batches.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/process.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using protocol::ApiKey;

bool lists(Admin& admin, const std::string& name) {
  const auto topics = admin.list_topics().value();
  CHECK(std::ranges::is_sorted(topics, {}, &TopicDescription::name));
  return std::ranges::count(topics, name, &TopicDescription::name) == 1;
}

template <class T>
void check_failure(const Result<T>& result, ErrorCode code, const std::string& words) {
  REQUIRE_FALSE(result);
  CAPTURE(result.error().message());
  CHECK(result.error().code() == code);
  CHECK_THAT(result.error().message(), mentions(words));
}

void produce(const TopicPartition& partition, std::size_t count, ClientConfig config = client_config()) {
  Admin admin = Admin::open(config).value();
  const std::int32_t leader = admin.describe_topic(partition.topic).value().partitions.at(partition.partition).leader;
  const auto brokers = admin.describe_cluster().value().brokers;
  const BrokerDescription& broker = *std::ranges::find(brokers, leader, &BrokerDescription::id);
  const client::Route route{.node = leader, .endpoint = client::Endpoint{broker.host, broker.port}};
  // The leader serves offsets once it has opened the log.
  admin.end_offsets({partition}).value();

  const std::string records = batch(std::vector<std::string>(count, "value"));
  protocol::ProduceRequest request{.acks = -1, .timeout_ms = 30'000};
  request.topic_data = {
      {partition.topic, admin.describe_topic(partition.topic).value().id, {{partition.partition, records}}}};
  config.client_id = "filler";
  const auto network = client::NetworkClient::open(config, client::Logger(config, "filler"), {}).value();
  const auto response = client::Operation(*network, config, 60s, "produce").send(route, request);
  REQUIRE(response.value().responses.at(0).partition_responses.at(0).error_code == ErrorCode::none);
}

std::optional<GroupListing> listing_of(Admin& admin, const std::string& group) {
  const auto groups = admin.list_groups().value();
  CHECK(std::ranges::is_sorted(groups, {}, &GroupListing::group_id));
  const auto found = std::ranges::find(groups, group, &GroupListing::group_id);
  return found == groups.end() ? std::nullopt : std::optional(*found);
}

/// Takes a group through its life, with a Java consumer of the protocol `type` as its member.
void check_group_with_member(const std::string& type, const std::string& assignor) {
  Admin admin = Admin::open(client_config()).value();
  const std::string topic = create_topic(2);
  const std::string group = unique_name("admin");
  produce({topic, 1}, 3);
  Process java_member(java("org.apache.kafka.tools.VerifiableConsumer",
                           {"--bootstrap-server", bootstrap(), "--topic", topic, "--group-id", group,
                            "--group-protocol", type, "--reset-policy", "earliest"}));
  java_member.wait_for_output("offsets_committed");

  CHECK(listing_of(admin, group) == GroupListing{group, type, "consumer", "Stable"});
  const GroupDescription described = admin.describe_group(group).value();
  CHECK(described.group_id == group);
  CHECK(described.type == type);
  CHECK(described.protocol_type == "consumer");
  CHECK(described.state == "Stable");
  CHECK(described.assignor == assignor);
  CHECK(std::ranges::count(admin.describe_cluster().value().brokers, described.coordinator, &BrokerDescription::id) ==
        1);
  REQUIRE(described.members.size() == 1);
  const MemberDescription& member = described.members.front();
  CHECK(member.assignment == std::vector<TopicPartition>{{topic, 0}, {topic, 1}});
  CHECK_THAT(member.client_id, mentions(group));
  CHECK_FALSE(member.member_id.empty());
  CHECK_FALSE(member.host.empty());
  CHECK_FALSE(member.group_instance_id);
  CHECK(admin.list_group_offsets(group).value().at({topic, 1}).offset == 3);

  const Offsets rewound{{{topic, 1}, {.offset = 1}}};
  check_failure(admin.delete_group(group), ErrorCode::non_empty_group, "has members");
  check_failure(admin.alter_group_offsets(group, rewound), ErrorCode::unknown_member_id, "has members");

  java_member.signal(SIGTERM);
  java_member.wait();
  CHECK(admin.describe_group(group).value().state == "Empty");
  admin.alter_group_offsets(group, rewound).value();
  CHECK(admin.list_group_offsets(group).value().at({topic, 1}).offset == 1);
  admin.delete_group(group).value();
  check_failure(admin.describe_group(group), ErrorCode::group_id_not_found, group);
}

TEST_CASE("a topic is created, described, listed, deleted and created again") {
  Admin admin = Admin::open(client_config()).value();
  const std::string name = unique_name("admin");

  admin.create_topic({.name = name, .partitions = 3, .configs = {{"cleanup.policy", "compact"}}}).value();
  const TopicDescription first = admin.describe_topic(name).value();
  CHECK(first.name == name);
  CHECK_FALSE(first.id.is_zero());
  REQUIRE(first.partitions.size() == 3);
  for (std::int32_t index = 0; index < 3; ++index) {
    const PartitionDescription& partition = first.partitions[index];
    CHECK(partition.partition == index);
    CHECK(std::ranges::count(partition.in_sync_replicas, partition.leader) == 1);
  }
  CHECK(lists(admin, name));
  CHECK(admin.create_topic({.name = name}).error().code() == ErrorCode::topic_already_exists);

  admin.delete_topic(name).value();
  CHECK_FALSE(lists(admin, name));

  admin.create_topic({.name = name}).value();
  CHECK(admin.describe_topic(name).value().id != first.id);
  admin.delete_topic(name).value();
}

TEST_CASE("a missing topic is reported at once, and asking does not create it") {
  Admin admin = Admin::open(client_config()).value();
  const std::string name = unique_name("missing");

  for (const Error& error :
       {admin.describe_topic(name).error(), admin.delete_topic(name).error(), admin.create_partitions(name, 2).error(),
        admin.describe_topic_configs(name).error(), admin.alter_topic_configs(name, {{"retention.ms", "1"}}).error(),
        admin.end_offsets({{name, 0}}).error(), admin.delete_records({{{name, 0}, 0}}).error(),
        admin.alter_group_offsets(unique_name("admin"), {{{name, 0}, {.offset = 1}}}).error()}) {
    CHECK(error.code() == ErrorCode::unknown_topic_or_partition);
    CHECK_THAT(error.message(), mentions(name));
  }
  CHECK_FALSE(lists(admin, name));
}

TEST_CASE("a topic that the broker refuses gives the broker's reason") {
  Admin admin = Admin::open(client_config()).value();
  const std::string name = unique_name("refused");

  CHECK(admin.create_topic({.name = "no spaces"}).error().code() == ErrorCode::invalid_topic);
  CHECK(admin.describe_topic("no spaces").error().code() == ErrorCode::invalid_topic);
  CHECK(admin.create_topic({.name = name, .partitions = 0}).error().code() == ErrorCode::invalid_partitions);
  CHECK(admin.create_topic({.name = name, .replication_factor = 99}).error().code() ==
        ErrorCode::invalid_replication_factor);
  CHECK_THAT(admin.create_topic({.name = name, .configs = {{"no.such.key", "1"}}}).error().message(),
             mentions("no.such.key"));
  CHECK(admin.create_topic({.name = std::string(40'000, 'x')}).error().code() == ErrorCode::invalid_argument);
}

TEST_CASE("a topic grows and never shrinks") {
  Admin admin = Admin::open(client_config()).value();
  const std::string topic = create_topic(2);

  admin.create_partitions(topic, 5).value();
  const TopicDescription grown = admin.describe_topic(topic).value();
  REQUIRE(grown.partitions.size() == 5);
  CHECK(grown.partitions.back().leader >= 0);
  for (const std::int32_t total : {5, 4, -1}) {
    check_failure(admin.create_partitions(topic, total), ErrorCode::invalid_partitions, topic);
  }
}

TEST_CASE("a topic's configs are read, set and removed, and a refused change alters none") {
  Admin admin = Admin::open(client_config()).value();
  const std::string topic = create_topic(1, {{"segment.ms", "60000"}, {"cleanup.policy", "compact"}});
  CHECK(admin.describe_topic_configs(topic).value().at("segment.ms") == ConfigEntry{"60000", ConfigSource::topic});

  admin.alter_topic_configs(topic, {{"max.message.bytes", "5000"}, {"segment.ms", std::nullopt}}).value();
  const auto configs = admin.describe_topic_configs(topic).value();
  CHECK(configs.at("max.message.bytes") == ConfigEntry{"5000", ConfigSource::topic});
  CHECK(configs.at("cleanup.policy") == ConfigEntry{"compact", ConfigSource::topic});
  CHECK(configs.at("segment.ms") == ConfigEntry{"604800000", ConfigSource::default_value});

  for (const std::string key : {"no.such.key", "retention.ms"}) {
    const auto refused = admin.alter_topic_configs(topic, {{key, "soon"}, {"max.message.bytes", "1"}});
    check_failure(refused, ErrorCode::invalid_config, key);
  }
  admin.alter_topic_configs(topic, {}).value();
  CHECK(admin.describe_topic_configs(topic).value() == configs);
}

TEST_CASE("deleting records moves the beginning offset and leaves the end") {
  Admin admin = Admin::open(client_config()).value();
  const TopicPartition full{create_topic(2), 0};
  const TopicPartition empty{full.topic, 1};
  const TopicPartition compacted{create_topic(1, {{"cleanup.policy", "compact"}}), 0};
  produce(full, 10);

  CHECK(admin.delete_records({{full, 4}, {empty, 0}}).value() == PartitionOffsets{{full, 4}, {empty, 0}});
  CHECK(admin.delete_records({{full, 2}}).value() == PartitionOffsets{{full, 4}});
  check_failure(admin.delete_records({{full, 11}}), ErrorCode::offset_out_of_range, "past the end");
  check_failure(admin.delete_records({{full, -1}}), ErrorCode::invalid_argument, "negative");
  check_failure(admin.delete_records({{compacted, 0}}), ErrorCode::policy_violation, "cleanup.policy");
  check_failure(admin.delete_records({{full, 10}, {{full.topic, 2}, 0}}), ErrorCode::unknown_topic_or_partition,
                "only partitions 0 to 1");

  CHECK(admin.beginning_offsets({full, empty}).value() == PartitionOffsets{{full, 4}, {empty, 0}});
  CHECK(admin.end_offsets({empty, compacted, full, full}).value() ==
        PartitionOffsets{{full, 10}, {empty, 0}, {compacted, 0}});
  CHECK(admin.end_offsets({}).value().empty());
}

TEST_CASE("a group without members keeps the offsets that are set until it is deleted") {
  Admin admin = Admin::open(client_config()).value();
  const std::string group = unique_name("admin");
  const TopicPartition first{create_topic(2), 1};
  const Offsets offsets{{first, {7, 0, "note"}}, {{create_topic(1), 0}, {.offset = 0}}};

  admin.alter_group_offsets(group, offsets).value();
  check_failure(admin.alter_group_offsets(group, {{first, {.offset = -1}}}), ErrorCode::invalid_argument, "negative");
  check_failure(admin.alter_group_offsets(group, {{first, {.metadata = std::string(5000, 'x')}}}),
                ErrorCode::offset_metadata_too_large, "offset.metadata.max.bytes");
  check_failure(admin.alter_group_offsets(group, {{{first.topic, 2}, {}}}), ErrorCode::unknown_topic_or_partition,
                first.topic + "-2");
  CHECK(admin.list_group_offsets(group).value() == offsets);
  CHECK(listing_of(admin, group) == GroupListing{group, "classic", "", "Empty"});
  CHECK(admin.describe_group(group).value().members.empty());

  admin.delete_group(group).value();
  CHECK_FALSE(listing_of(admin, group));
  CHECK(admin.list_group_offsets(group).value().empty());
  check_failure(admin.describe_group(group), ErrorCode::group_id_not_found, group);
  check_failure(admin.delete_group(group), ErrorCode::group_id_not_found, group);
}

TEST_CASE("a classic group is described, and protected while it has a member", "[real]") {
  check_group_with_member("classic", "range");
}

TEST_CASE("a group of the consumer protocol is described, and protected while it has a member", "[kip848][real]") {
  check_group_with_member("consumer", "uniform");
}

TEST_CASE("a change whose answer is lost succeeds, and a refusal whose answer is lost stays one") {
  LossyNetwork network;
  Admin admin = Admin::open(network.client_config()).value();
  const std::string name = unique_name("lost");
  const auto losing = [&](ApiKey key, const std::function<Result<void>()>& change) {
    network.lose_next_answer_to(key);
    Result<void> result = change();
    CHECK(network.has_lost_it());
    return result;
  };
  const auto create = [&] { return admin.create_topic({.name = name, .partitions = 2}); };
  const auto grow = [&] { return admin.create_partitions(name, 3); };
  const auto delete_group = [&] { return admin.delete_group(name); };
  const auto delete_topic = [&] { return admin.delete_topic(name); };

  losing(ApiKey::create_topics, create).value();
  check_failure(losing(ApiKey::create_topics, create), ErrorCode::topic_already_exists, name);
  losing(ApiKey::create_partitions, grow).value();
  check_failure(losing(ApiKey::create_partitions, grow), ErrorCode::invalid_partitions, name);
  CHECK(admin.describe_topic(name).value().partitions.size() == 3);

  admin.alter_group_offsets(name, {{{name, 0}, {}}}).value();
  losing(ApiKey::delete_groups, delete_group).value();
  check_failure(losing(ApiKey::delete_groups, delete_group), ErrorCode::group_id_not_found, name);
  losing(ApiKey::delete_topics, delete_topic).value();
  check_failure(losing(ApiKey::delete_topics, delete_topic), ErrorCode::unknown_topic_or_partition, name);
}

TEST_CASE("a deletion that is repeated spares a new topic of the same name") {
  LossyNetwork network;
  Admin other = Admin::open(client_config()).value();
  const std::string name = create_topic(1);

  Result<void> recreated;
  network.lose_next_answer_to(ApiKey::delete_topics,
                              [&] { recreated = other.create_topic({.name = name, .partitions = 2}); });
  Admin::open(network.client_config()).value().delete_topic(name).value();
  recreated.value();
  CHECK(other.describe_topic(name).value().partitions.size() == 2);
}

TEST_CASE("threads share an admin, and admins a network thread") {
  ClientConfig config = client_config();
  config.network_thread = start_network_thread().value();
  const std::string name = create_topic(2);
  Admin shared = Admin::open(config).value();

  const auto count_partitions = [&] {
    std::size_t partitions = 0;
    for (int round = 0; round < 10; ++round) {
      partitions += shared.describe_topic(name).value().partitions.size();
      partitions += Admin::open(config).value().describe_topic(name).value().partitions.size();
    }
    return partitions;
  };
  std::vector<std::future<std::size_t>> threads(4);
  for (auto& thread : threads) thread = std::async(std::launch::async, count_partitions);
  for (auto& thread : threads) CHECK(thread.get() == 40);
}

TEST_CASE("an admin checks its config and honours a stop that came first") {
  CHECK(Admin::open({}).error().code() == ErrorCode::invalid_config);

  std::stop_source stop;
  stop.request_stop();
  CHECK(Admin::open(client_config()).value().list_topics(stop.get_token()).error().code() == ErrorCode::cancelled);
}

TEST_CASE("an admin reaches every broker of a cluster, and outlives its bootstrap server") {
  FaultCluster cluster;
  ClientConfig config = cluster.client_config();
  config.bootstrap_servers.resize(1);
  Admin admin = Admin::open(config).value();
  const std::string name = unique_name("everywhere");

  admin.create_topic({.name = name, .partitions = 6, .replication_factor = 3}).value();
  for (const std::string& server : cluster.client_config().bootstrap_servers) {
    CHECK(Admin::open({.bootstrap_servers = {server}}).value().describe_topic(name).value().partitions.size() == 6);
  }

  const ClusterDescription described = admin.describe_cluster().value();
  CHECK_FALSE(described.cluster_id.empty());
  REQUIRE(described.brokers.size() == 3);
  CHECK(std::ranges::count(described.brokers, described.controller, &BrokerDescription::id) == 1);
  const BrokerDescription& first = described.brokers.front();
  CHECK(first.host + ":" + std::to_string(first.port) == config.bootstrap_servers.front());
  CHECK(first.rack == "r1");

  std::vector<TopicPartition> partitions;
  PartitionOffsets ends;
  for (std::int32_t index = 0; index < 6; ++index) {
    produce(partitions.emplace_back(TopicPartition{name, index}), index + 1, config);
    ends[{name, index}] = index + 1;
    admin.alter_group_offsets(name + std::to_string(index), {{{name, index}, {}}}).value();
  }
  CHECK(admin.delete_records(ends).value() == ends);

  cluster.kill(1);
  CHECK(admin.end_offsets(partitions).value() == ends);
  // Until a broker has begun to load the groups that it takes over, it leaves them out of its list without an error.
  for (std::int32_t index = 0; index < 6; ++index) {
    CHECK(admin.list_group_offsets(name + std::to_string(index)).value().size() == 1);
  }
  const auto is_ours = [&](const GroupListing& group) { return group.group_id.starts_with(name); };
  CHECK(std::ranges::count_if(admin.list_groups().value(), is_ours) == 6);
  for (std::int32_t index = 0; index < 6; ++index) admin.delete_group(name + std::to_string(index)).value();
  CHECK(admin.describe_topic(name).value().partitions.size() == 6);
  admin.create_topic({.name = unique_name("afterwards"), .partitions = 3, .replication_factor = 2}, 120s).value();
}

}  // namespace
}  // namespace weir::test
