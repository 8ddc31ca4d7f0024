// What a broker answers to requests that a sound client seldom sends. These hold the model cluster to Kafka's rules.
// Each speaks to the shared broker alone, which must be a single one.

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weir/admin.hpp>

#include "protocol/src/messages/consumer_group_heartbeat.hpp"
#include "protocol/src/messages/end_txn.hpp"
#include "protocol/src/messages/fetch.hpp"
#include "protocol/src/messages/find_coordinator.hpp"
#include "protocol/src/messages/heartbeat.hpp"
#include "protocol/src/messages/init_producer_id.hpp"
#include "protocol/src/messages/join_group.hpp"
#include "protocol/src/messages/offset_commit.hpp"
#include "protocol/src/messages/produce.hpp"
#include "protocol/src/messages/sync_group.hpp"
#include "tests/support/batches.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/wire.hpp"

namespace weir::test::broker_rules {
namespace {

using namespace protocol;

struct Broker {
  Broker() { admin.end_offsets({{topic, 0}, {topic, 1}}).value(); }

  /// Asks again while the coordinator is not ready, as every client must.
  template <class Request>
  typename Request::Response settle(const Request& request) {
    constexpr std::array passing{ErrorCode::concurrent_transactions, ErrorCode::coordinator_load_in_progress,
                                 ErrorCode::coordinator_not_available, ErrorCode::not_coordinator};
    const auto deadline = client::host().now() + std::chrono::minutes(1);
    while (true) {
      auto response = wire.ask(request);
      if (std::ranges::count(passing, response.error_code) == 0 || client::host().now() > deadline) return response;
    }
  }

  ProduceResponse::Partition produce_bytes(const std::string& bytes, std::optional<std::string> transactional_id = {}) {
    const ProduceRequest request{std::move(transactional_id), -1, 30'000, {{topic, topic_id, {{0, bytes}}}}};
    return wire.ask(request).responses.at(0).partition_responses.at(0);
  }

  /// One record. Returns its offset or the error's name.
  std::string produce(const ProducerStamp& stamp) {
    const auto answer =
        produce_bytes(batch({"v"}, {.producer = stamp}), stamp.is_transactional ? std::optional(name) : std::nullopt);
    return answer.error_code == ErrorCode::none ? std::to_string(answer.base_offset) : to_string(answer.error_code);
  }

  std::string commit(const std::string& member, std::int32_t generation, std::int32_t partition = 0) {
    const OffsetCommitRequest request{name, generation, member, {}, -1, {{topic, topic_id, {{partition, 1}}}}};
    return to_string(wire.ask(request).topics.at(0).partitions.at(0).error_code);
  }

  Admin admin = Admin::open(client_config()).value();
  std::string topic = create_topic(2);
  Uuid topic_id = admin.describe_topic(topic)->id;
  std::string name = unique_name("rules");
  Wire wire{client_config().bootstrap_servers.front()};
};

TEST_CASE_METHOD(Broker, "a broker remembers a producer's last five batches and its epoch", "[kafka44]") {
  const std::int64_t id = settle(InitProducerIdRequest{}).producer_id;
  for (std::int32_t sequence = 0; sequence < 6; ++sequence)
    CHECK(produce({id, 0, sequence}) == std::to_string(sequence));
  CHECK(produce({id, 0, 1}) == "1");
  CHECK(produce_bytes(batch({"v"}, {.producer = {id, 0, 1}})).log_append_time_ms == 1000);
  CHECK(produce({id, 0, 0}) == "OUT_OF_ORDER_SEQUENCE_NUMBER");
  CHECK(produce({id, 0, 7}) == "OUT_OF_ORDER_SEQUENCE_NUMBER");
  CHECK(produce({id, 1, 6}) == "OUT_OF_ORDER_SEQUENCE_NUMBER");
  CHECK(produce({id, 1, 0}) == "6");
  CHECK(produce({id, 0, 6}) == "INVALID_PRODUCER_EPOCH");
  CHECK(produce({settle(InitProducerIdRequest{}).producer_id, 0, 3}) == "7");
}

TEST_CASE_METHOD(Broker, "a broker refuses what is not one sound batch", "[kafka44]") {
  const auto refusal = [&](const std::string& bytes) { return to_string(produce_bytes(bytes).error_code); };
  std::string damaged = batch({"value"});
  damaged[damaged.size() - 2] = 'x';
  CHECK(refusal(damaged) == "CORRUPT_MESSAGE");
  CHECK(refusal(batch({"a"}) + batch({"b"})) == "INVALID_RECORD");
  CHECK(refusal(batch({"a"}, {.base_offset = 5})) == "INVALID_RECORD");
  CHECK(refusal("") == "INVALID_RECORD");
  CHECK(refusal(batch_of_records({{.timestamp = Timestamp{1} << 50}})) == "INVALID_TIMESTAMP");
}

TEST_CASE_METHOD(Broker, "an end of a transaction may be repeated, but not changed", "[kafka44]") {
  wire.ask(FindCoordinatorRequest{.key_type = 1, .coordinator_keys = {name}});
  const std::int64_t id = settle(InitProducerIdRequest{name, 60'000}).producer_id;
  const auto end = [&](std::int16_t epoch, bool commits) {
    const EndTxnResponse answer = settle(EndTxnRequest{name, id, epoch, commits});
    return answer.error_code == ErrorCode::none ? std::to_string(answer.producer_epoch) : to_string(answer.error_code);
  };
  CHECK(end(0, true) == "INVALID_TXN_STATE");
  CHECK(produce({id, 0, 0, true}) == "0");
  CHECK(end(0, true) == "1");
  CHECK(end(0, true) == "1");
  CHECK(end(0, false) == "INVALID_TXN_STATE");
  CHECK(produce({id, 0, 1, true}) == "INVALID_PRODUCER_EPOCH");
  CHECK(end(1, false) == "2");
  CHECK(end(0, false) == "PRODUCER_FENCED");
  CHECK(produce({id, 2, 0, true}) == "2");
  // One epoch aborts the open transaction, and the next is the successor's.
  CHECK(settle(InitProducerIdRequest{name, 60'000}).producer_epoch == 4);
  CHECK(end(2, true) == "PRODUCER_FENCED");
  for (int time = 0; time < 2; ++time) CHECK(settle(InitProducerIdRequest{name, 60'000, id, 4}).producer_epoch == 5);
}

TEST_CASE_METHOD(Broker, "a fetch session reports only news, and the last batch may be cut off", "[kafka44]") {
  const std::string bytes = batch({"value"});
  for (int count = 0; count < 2; ++count) produce_bytes(bytes);
  const auto limit = static_cast<std::int32_t>(bytes.size() + 20);
  FetchRequest request{.session_epoch = 0,
                       .topics = {{topic, topic_id, {{.partition_max_bytes = limit}, {.partition = 1}}}}};
  const FetchResponse full = wire.ask(request);
  REQUIRE(full.responses.at(0).partitions.size() == 2);
  CHECK(std::ssize(*full.responses[0].partitions[0].records) == limit);

  request.session_id = full.session_id;
  request.session_epoch = 1;
  request.topics[0].partitions = {{.fetch_offset = 2, .partition_max_bytes = limit}};
  CHECK(wire.ask(request).responses.empty());
  CHECK(wire.ask(request).error_code == ErrorCode::invalid_fetch_session_epoch);
  request.session_epoch = 2;
  request.topics[0].partitions = {{.fetch_offset = 9, .last_fetched_epoch = 0}};
  CHECK(wire.ask(request).responses.at(0).partitions.at(0).diverging_epoch.end_offset == 2);
  request.session_epoch = -1;
  request.topics[0].partitions = {{.fetch_offset = 9}};
  CHECK(wire.ask(request).responses.at(0).partitions.at(0).error_code == ErrorCode::offset_out_of_range);
  request.session_epoch = 3;
  CHECK(wire.ask(request).error_code == ErrorCode::fetch_session_id_not_found);
}

TEST_CASE_METHOD(Broker, "a classic group takes commits only from its generation, and not before its sync",
                 "[kafka44]") {
  JoinGroupRequest join{name, 30'000, 30'000, "", {}, "test", {{"only", "metadata"}}};
  const JoinGroupResponse invitation = settle(join);
  CHECK(invitation.error_code == ErrorCode::member_id_required);
  const std::string member = join.member_id = invitation.member_id;
  CHECK(wire.ask(join).generation_id == 1);
  CHECK(wire.ask(join).generation_id == 1);
  CHECK(commit(member, 1) == "REBALANCE_IN_PROGRESS");
  CHECK(wire.ask(HeartbeatRequest{name, 1, member}).error_code == ErrorCode::none);
  CHECK(wire.ask(SyncGroupRequest{name, 1, member, {}, "test", "only", {{member, "all"}}}).assignment == "all");
  CHECK(commit(member, 1) == "NONE");
  CHECK(commit(member, 0) == "ILLEGAL_GENERATION");
  CHECK(commit("", -1) == "UNKNOWN_MEMBER_ID");
  CHECK(wire.ask(join).generation_id == 2);
}

TEST_CASE_METHOD(Broker, "a partition moves once its owner has let go, and old epochs commit what they held",
                 "[kafka44]") {
  using Heartbeat = ConsumerGroupHeartbeatRequest;
  const auto beat = [&](const char* member, std::int32_t epoch, const std::vector<std::int32_t>& owned) {
    Heartbeat request{
        name, member, epoch, {}, {}, 60'000, std::vector{topic}, {}, "range", std::vector<Heartbeat::Topic>()};
    if (!owned.empty()) request.topic_partitions->push_back({topic_id, owned});
    return settle(request);
  };
  const auto share = [](const ConsumerGroupHeartbeatResponse& answer) {
    const auto& topics = answer.assignment.value().topic_partitions;
    return topics.empty() ? std::vector<std::int32_t>() : topics.front().partitions;
  };
  // A coordinator may assign in the background.
  const auto await_share = [&](const char* member, std::int32_t epoch, const std::vector<std::int32_t>& owned,
                               std::size_t size) {
    auto answer = beat(member, epoch, owned);
    while (share(answer).size() != size) answer = beat(member, answer.member_epoch, owned);
    return answer;
  };
  const std::int32_t first = await_share("a", 0, {}, 2).member_epoch;
  const auto newcomer = beat("b", 0, {});
  CHECK(share(newcomer).empty());
  const auto told = await_share("a", first, {0, 1}, 1);
  CHECK(told.member_epoch == first);
  const std::int32_t kept = share(told).at(0);
  CHECK(commit("a", first, 1 - kept) == "NONE");
  const std::int32_t second = beat("a", first, {kept}).member_epoch;
  CHECK(second > first);
  CHECK(share(beat("b", newcomer.member_epoch, {})) == std::vector{1 - kept});

  CHECK(commit("a", first, kept) == "NONE");
  CHECK(commit("a", first, 1 - kept) == "STALE_MEMBER_EPOCH");
  CHECK(commit("a", second + 1, kept) == "STALE_MEMBER_EPOCH");
  CHECK(beat("a", first, {0, 1}).error_code == ErrorCode::fenced_member_epoch);
  CHECK(beat("a", first, {kept}).member_epoch == second);
  CHECK(beat("a", 0, {}).member_epoch == second);
  CHECK(beat("c", second, {}).error_code == ErrorCode::unknown_member_id);
}

TEST_CASE_METHOD(Broker, "a static member that repeats its join is refused like a twin", "[kafka44]") {
  using Heartbeat = ConsumerGroupHeartbeatRequest;
  const Heartbeat join{name, "a", 0, "host", {}, 60'000, std::vector{topic}, {}, {}, std::vector<Heartbeat::Topic>()};
  CHECK(settle(join).error_code == ErrorCode::none);
  CHECK(to_string(settle(join).error_code) == "UNRELEASED_INSTANCE_ID");
}

TEST_CASE("a broker hangs up on a request that it cannot read", "[kafka44]") {
  std::string frame = request_frame(HeartbeatRequest{"group", 1, "member"}, 0);
  SECTION("an unknown key") { frame[4] = 0x7f; }
  SECTION("an unknown version") { frame[6] = 0x7f; }
  SECTION("a negative size") { frame[0] = '\xff'; }
  SECTION("a huge size") { frame[0] = 0x7f; }
  SECTION("a field past the end") { frame[frame.size() - 7] = 0x7f; }
  Wire wire(client_config().bootstrap_servers.front());
  wire.write(frame);
  CHECK_THROWS_AS(wire.read_frame(), Exception);
}

}  // namespace
}  // namespace weir::test::broker_rules
