#include "client/src/metadata/coordinator_lookup.hpp"
#include "client/src/metadata/metadata_updater.hpp"
#include "protocol/src/messages/find_coordinator.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/fake_outbox.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using namespace client;
using protocol::FindCoordinatorRequest;
using protocol::MetadataRequest;
using protocol::MetadataResponse;
using Topic = MetadataResponse::Topic;

struct Leader {
  NodeId node = 1;
  std::int32_t epoch = 0;
};

Topic orders(const std::vector<Leader>& leaders, std::uint8_t id = 1) {
  Topic topic{.name = "orders", .topic_id = {{id}}};
  for (const auto [node, epoch] : leaders) {
    const auto index = static_cast<std::int32_t>(topic.partitions.size());
    topic.partitions.push_back({.partition_index = index, .leader_id = node, .leader_epoch = epoch});
  }
  return topic;
}

Topic refused(ErrorCode code) { return {.error_code = code, .name = "orders"}; }

MetadataResponse cluster_with(std::vector<Topic> topics) {
  return {.brokers = {{1, "one", 9092}, {2, "two", 9092}}, .cluster_id = "c", .topics = std::move(topics)};
}

struct Updating {
  Updating() { metadata.watch({.topics = {"orders"}}); }

  /// Lets time pass until the next request is sent.
  Sent<MetadataRequest> next_request() {
    REQUIRE(metadata.next_deadline() != never);
    now = std::max(now, metadata.next_deadline());
    metadata.poll(now, outbox);
    return outbox.take<MetadataRequest>();
  }

  void answer(Topic topic) { next_request().reply(cluster_with({std::move(topic)}), now); }
  bool is_retrying() const { return metadata.next_deadline() <= now + config.retry_backoff_max; }
  const Cluster& cluster() const { return *metadata.cluster(); }
  const TopicDescription& topic() const { return cluster().topics.at("orders"); }

  std::vector<std::string> warnings;
  ClientConfig config{.log_sink = [this](const LogEvent& event) { warnings.emplace_back(event.message); }};
  MetadataUpdater metadata{config, Logger(config, "test")};
  FakeOutbox outbox;
  Time now = Time{} + 1h;
};

TEST_CASE_METHOD(Updating, "a Metadata request asks for named topics, all or none, and creates only if allowed") {
  const auto ask = [&](TopicInterest interest) {
    metadata.watch(std::move(interest));
    auto sent = next_request();
    MetadataRequest request = sent.request();
    sent.reply(cluster_with({}), now);
    return request;
  };
  const MetadataRequest named = ask({.topics = {"orders"}});
  CHECK(named.topics->at(0).name == "orders");
  CHECK_FALSE(named.allow_auto_topic_creation);
  CHECK(ask({.topics = {"orders"}, .allow_auto_create = true}).allow_auto_topic_creation);
  CHECK_FALSE(ask({.all_topics = true}).topics);
  CHECK(ask({}).topics->empty());
}

TEST_CASE_METHOD(Updating, "metadata is refreshed at its maximum age, on request, and at once for a new topic") {
  answer(orders({{}}));
  CHECK(metadata.next_deadline() == now + config.metadata_max_age);

  metadata.request_refresh();
  metadata.request_refresh();
  CHECK((metadata.next_deadline() > now && is_retrying()));
  auto under_way = next_request();
  metadata.watch({.topics = {"orders", "fills"}});
  CHECK(metadata.next_deadline() == never);
  under_way.reply(cluster_with({orders({{}})}), now);
  CHECK(cluster().revision == 2);
  CHECK(cluster().topic_errors.empty());
  CHECK(metadata.next_deadline() <= now);

  metadata.watch({.topics = {"fills"}});
  answer(orders({{}}));
  CHECK(cluster().topics.empty());
}

TEST_CASE_METHOD(Updating, "a topic that is unknown or leaderless is asked for again, with a growing backoff") {
  const Topic not_yet =
      GENERATE(refused(ErrorCode::unknown_topic_or_partition), orders({{-1}}), orders({{99}}), orders({}));
  for (int attempt = 0; attempt < 8; ++attempt) {
    answer(not_yet);
    CHECK(is_retrying());
  }
  CHECK(metadata.next_deadline() >= now + 800ms);
  answer(orders({{}}));
  CHECK(cluster().topic_errors.empty());
  CHECK_FALSE(is_retrying());
}

TEST_CASE_METHOD(Updating, "a refusal that will not pass is believed at once, and not repeated") {
  answer(orders({{}}));
  answer(refused(ErrorCode::topic_authorization_failed));
  CHECK(cluster().topics.empty());
  CHECK(cluster().topic_errors.at("orders") == ErrorCode::topic_authorization_failed);
  CHECK_FALSE(is_retrying());
}

TEST_CASE_METHOD(Updating, "a known topic is dropped only once brokers have denied it for a while") {
  const bool by_pattern = GENERATE(false, true);
  if (by_pattern) metadata.watch({.all_topics = true});
  const auto denial =
      cluster_with(by_pattern ? std::vector<Topic>{} : std::vector{refused(ErrorCode::unknown_topic_or_partition)});
  answer(orders({{}}));
  next_request().reply(denial, now);
  const Time first_denial = now;
  while (cluster().find_topic("orders") && now < first_denial + 1min) next_request().reply(denial, now);
  CHECK(now - first_denial >= ClusterMerger::benefit_of_doubt);
  CHECK(now - first_denial <= ClusterMerger::benefit_of_doubt + 1s);
  CHECK(cluster().topic_errors.contains("orders") == !by_pattern);
}

TEST_CASE_METHOD(Updating, "a stale broker takes back neither epochs nor partitions") {
  answer(orders({{1, 5}, {1, 5}, {2, 0}}));
  for (int repeat = 0; repeat < 20; ++repeat) answer(orders({{2, 4}, {2, 6}}));
  REQUIRE(topic().partitions.size() == 3);
  CHECK(topic().partitions[0].leader == 1);
  CHECK(topic().partitions[1].leader == 2);
  CHECK(is_retrying());
}

TEST_CASE_METHOD(Updating, "a re-created topic starts afresh, and a stale broker does not bring the old one back") {
  answer(orders({{1, 5}, {1, 5}}, 1));
  answer(orders({{2, 0}}, 2));
  CHECK(topic().partitions == std::vector<PartitionDescription>{{0, 2, 0}});
  CHECK_THAT(warnings.at(0), mentions("orders was deleted and created again"));

  answer(orders({{1, 5}, {1, 5}}, 1));
  CHECK(topic().id == Uuid{{2}});

  // Unless the two were seen in the wrong order.
  for (int repeat = 0; repeat < 20; ++repeat) answer(orders({{1, 5}, {1, 5}}, 1));
  CHECK(topic().id == Uuid{{1}});
}

TEST_CASE_METHOD(Updating, "without topic ids, lower epochs are believed once they persist") {
  answer(orders({{1, 5}}, 0));
  answer(orders({{2, 0}}, 0));
  CHECK(topic().partitions[0].leader == 1);
  for (int repeat = 0; repeat < 20; ++repeat) answer(orders({{2, 0}}, 0));
  CHECK(topic().partitions[0].leader == 2);
}

TEST_CASE_METHOD(Updating, "a leader hint counts only with a newer epoch, and always brings a refresh") {
  answer(orders({{1, 5}}));
  metadata.apply({{"orders", 0}, 2, 5});
  metadata.apply({{"orders", 7}, 2, 9});
  metadata.apply({{"orders", 0}, 3, 9});
  CHECK(topic().partitions[0].leader == 1);
  CHECK(is_retrying());

  metadata.apply({{"orders", 0}, 3, 6, Broker{{"three", 9092}}});
  answer(orders({{1, 5}}));
  CHECK(topic().partitions[0].leader == 3);
  CHECK(cluster().brokers.at(3).endpoint.host == "three");
}

TEST_CASE_METHOD(Updating, "nonsense in metadata is not believed") {
  MetadataResponse response = cluster_with({orders({{1}, {2}}), {.name = std::nullopt}, {.name = "unasked"}});
  SECTION("partitions out of order are sorted") {
    std::swap(response.topics[0].partitions[0], response.topics[0].partitions[1]);
    next_request().reply(response, now);
    CHECK(topic().partitions[1].leader == 2);
    CHECK(cluster().topics.size() + cluster().topic_errors.size() == 1);
  }
  SECTION("partition numbers") {
    response.topics[0].partitions[1].partition_index = GENERATE(-1, 0, 2'000'000'000);
    next_request().reply(response, now);
    CHECK(cluster().topic_errors.at("orders") == ErrorCode::leader_not_available);
  }
  SECTION("brokers") {
    response.brokers = {{-1, "one", 9092}, {2, "", 9092}, {3, "three", 70'000}};
    next_request().reply(response, now);
    CHECK(cluster().revision == 0);
    CHECK(metadata.failure()->recovery() == Recovery::retry);
    CHECK(is_retrying());
  }
}

TEST_CASE_METHOD(Updating, "brokers are forgotten once attempts have failed for long, counted from the first") {
  answer(orders({{}}));
  next_request().disconnect(now);
  const Time first_attempt = now;
  CHECK(metadata.failure()->code() == ErrorCode::network_error);
  while (!cluster().brokers.empty() && now < first_attempt + 1h) next_request().disconnect(now);
  CHECK(now - first_attempt >= config.metadata_recovery_rebootstrap_trigger);
  CHECK(now - first_attempt <= config.metadata_recovery_rebootstrap_trigger + 1s);

  answer(orders({{}}));
  CHECK_FALSE(metadata.failure());
  CHECK(cluster().brokers.size() == 2);
}

TEST_CASE_METHOD(Updating, "leave to create a topic is for one request, and does not outlast an outage") {
  answer(orders({{}}));
  const auto refuse = [&] {
    auto sent = next_request();
    const MetadataRequest request = sent.request();
    sent.reply(cluster_with({orders({{}})}), now);
    return request;
  };
  metadata.look_up("fills", true);
  const MetadataRequest creating = refuse();
  CHECK(creating.allow_auto_topic_creation);
  CHECK(creating.topics->size() == 1);
  CHECK(cluster().find_topic("orders"));
  CHECK_FALSE(is_retrying());

  auto refresh = next_request();
  CHECK_FALSE(refresh->allow_auto_topic_creation);
  CHECK(refresh->topics->size() == 2);
  metadata.look_up("fills", true);
  refresh.disconnect(now);
  metadata.look_up("fills", true);
  CHECK_FALSE(refuse().allow_auto_topic_creation);
  CHECK_FALSE(is_retrying());

  const auto shared = metadata.cluster();
  metadata.forget({"fills"});
  CHECK(shared->topic_errors.contains("fills"));
  CHECK(cluster().topic_errors.empty());
  CHECK(refuse().topics->size() == 1);
}

struct LookingUp {
  Sent<FindCoordinatorRequest> next_request() {
    REQUIRE(lookup.next_deadline() != never);
    now = std::max(now, lookup.next_deadline());
    lookup.poll(now, outbox);
    return outbox.take<FindCoordinatorRequest>();
  }

  void answer(ErrorCode code, NodeId node = 2) {
    next_request().reply({.coordinators = {{"other", 9, "nine", 9092}, {"ledger", node, "two", 9092, code}}}, now);
  }

  CoordinatorLookup lookup{CoordinatorType::group, "ledger", {}};
  FakeOutbox outbox;
  Time now = Time{} + 1h;
};

TEST_CASE_METHOD(LookingUp, "a coordinator is looked up on demand, in the single and the batched form") {
  CHECK(lookup.next_deadline() == never);
  CHECK_FALSE(lookup.route());
  SECTION("batched") { answer(ErrorCode::none); }
  SECTION("single") {
    struct OldBroker : Outbox {
      void submit(Route /*route*/, std::unique_ptr<Call> sent) override { call = std::move(sent); }
      std::unique_ptr<Call> call;
    } broker;
    lookup.poll(now, broker);
    auto& call = static_cast<TypedCall<FindCoordinatorRequest>&>(*broker.call);
    CHECK(call.request().key == "ledger");
    call.set_response({.node_id = 2, .host = "two", .port = 9092});
    call.complete({.version = 3}, now);
  }
  const Route route = lookup.route().value();
  CHECK((route.node == 2 && route.lane == Lane::coordinator && route.endpoint == Endpoint{"two", 9092}));
  CHECK(lookup.next_deadline() == never);
}

TEST_CASE_METHOD(LookingUp, "a failed lookup is repeated after a backoff, unless it is fatal") {
  lookup.route();
  answer(ErrorCode::coordinator_not_available);
  CHECK(lookup.next_deadline() > now);
  next_request().disconnect(now);
  answer(ErrorCode::none, -1);
  next_request().reply({}, now);
  answer(ErrorCode::group_authorization_failed);
  CHECK_THAT(lookup.failure()->message(), mentions("group ledger") && mentions("GROUP_AUTHORIZATION_FAILED"));
  CHECK(lookup.next_deadline() == never);

  lookup.route();
  answer(ErrorCode::none);
  CHECK_FALSE(lookup.failure());
}

TEST_CASE_METHOD(LookingUp, "a coordinator is forgotten only if it is the one that failed") {
  lookup.route();
  answer(ErrorCode::none);
  CHECK_FALSE(lookup.note_failure(2, ErrorCode::rebalance_in_progress, now));
  CHECK(lookup.note_failure(1, ErrorCode::not_coordinator, now));
  CHECK(lookup.route());
  CHECK(lookup.note_failure(2, ErrorCode::network_error, now));
  CHECK_FALSE(lookup.route());
  CHECK(lookup.next_deadline() > now);
}

}  // namespace
}  // namespace weir::test
