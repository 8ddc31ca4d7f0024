#include <algorithm>
#include <chrono>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "testing/src/cluster/requests/handlers.hpp"
#include "tests/support/batches.hpp"
#include "tests/support/catch.hpp"
#include "tests/testing/driven_model.hpp"

namespace weir::test::cluster_model_test {
namespace {

using namespace std::chrono_literals;
using namespace protocol;
using testing::model::Cleaning;
using testing::model::Coordinator;
using testing::model::Topic;
using Status = testing::model::Broker::Status;

struct Scene : DrivenModel {
  using DrivenModel::DrivenModel;

  ErrorCode produce(const Topic& topic, const std::vector<Record>& records, const BatchOptions& options = {}) {
    const std::string bytes = batch_of_records(records, options);
    const Channel channel = send(ProduceRequest{"tx", -1, 1000, {{topic.name, topic.id, {{0, bytes}}}}});
    while (channel->is_busy) pass(1ms);
    return answer<ProduceRequest>(channel).responses.at(0).partition_responses.at(0).error_code;
  }

  void write(const Topic& topic, const char* key, std::optional<std::string> value, const ProducerStamp& stamp = {}) {
    const Record record{.timestamp = wall_time(), .key = key, .value = std::move(value)};
    REQUIRE(produce(topic, {record}, {.producer = stamp}) == ErrorCode::none);
  }

  static FetchRequest fetch_of(const Topic& topic, std::int64_t offset = 0, std::int32_t max_wait_ms = 0) {
    return {.max_wait_ms = max_wait_ms,
            .min_bytes = 1,
            .isolation_level = 1,
            .topics = {{topic.name, topic.id, {{.fetch_offset = offset, .partition_max_bytes = 1 << 20}}}}};
  }

  /// As a fetch gives them, aborted ones too: "offset:key=value".
  std::string contents(const Topic& topic) {
    const FetchResponse response = ask(fetch_of(topic, topic.find(0)->log().start()));
    std::string text;
    for (const Record& record : read_batches(*response.responses.at(0).partitions.at(0).records)) {
      text += std::to_string(record.offset) + ":" + *record.key + "=" + record.value.value_or("null") + " ";
    }
    return text;
  }

  std::int64_t init() { return ask(InitProducerIdRequest{"tx", 60'000}).producer_id; }

  void end(std::int64_t id, std::int16_t epoch, bool commits) {
    REQUIRE(ask(EndTxnRequest{"tx", id, epoch, commits}).error_code == ErrorCode::none);
    pass(10ms);
  }

  JoinGroupRequest invited() {
    JoinGroupRequest join{"g", 10'000, 60'000, "", {}, "test", {{"only", ""}}};
    join.member_id = ask(join).member_id;
    return join;
  }

  /// The only member, in generation 1.
  JoinGroupRequest settled() {
    JoinGroupRequest join = invited();
    REQUIRE(ask(join).generation_id == 1);
    REQUIRE(ask(SyncGroupRequest{"g", 1, join.member_id}).error_code == ErrorCode::none);
    return join;
  }

  bool is_idle() const { return model.context.agenda.next_deadline() == client::never; }
};

TEST_CASE_METHOD(Scene, "compaction keeps offsets, headers and timestamps, under any codec") {
  const Topic& topic = create("t", {{"cleanup.policy", "compact"}});
  std::vector<Record> records{{.timestamp = 9, .key = "a", .value = "old"},
                              {.timestamp = 7, .key = "b", .headers = {{"h", "1"}}},
                              {.timestamp = 5, .key = "a", .value = "new"}};
  REQUIRE(produce(topic, records, {.compression = GENERATE(from_range(all_codecs))}) == ErrorCode::none);
  records = read_batches(*ask(fetch_of(topic)).responses.at(0).partitions.at(0).records);
  topic.find(0)->clean(Cleaning::by_batch);
  records.erase(records.begin());
  CHECK(read_batches(*ask(fetch_of(topic)).responses.at(0).partitions.at(0).records) == records);

  pass(24h - 1ms);
  topic.find(0)->clean(Cleaning::by_batch);
  CHECK(contents(topic) == "1:b=null 2:a=new ");
  pass(1ms);
  topic.find(0)->clean(Cleaning::by_batch);
  CHECK(contents(topic) == "2:a=new ");
}

TEST_CASE_METHOD(Scene, "compaction stops at an open transaction, and drops an aborted one with its entry") {
  const Topic& topic = create("t", {{"cleanup.policy", "compact"}, {"delete.retention.ms", "0"}});
  const std::int64_t id = init();
  write(topic, "a", "1");
  write(topic, "a", "aborted", {id, 0, 0, true});
  write(topic, "b", "1");
  write(topic, "b", "2");
  topic.find(0)->clean(Cleaning::by_batch);
  end(id, 0, false);
  CHECK(contents(topic) == "0:a=1 1:a=aborted 2:b=1 3:b=2 ");
  CHECK(ask(fetch_of(topic)).responses.at(0).partitions.at(0).aborted_transactions->size() == 1);

  write(topic, "c", "committed", {id, 1, 0, true});
  end(id, 1, true);
  for (int time = 0; time < 3; ++time) topic.find(0)->clean(Cleaning::by_batch);
  CHECK(contents(topic) == "0:a=1 3:b=2 5:c=committed ");
  CHECK(ask(fetch_of(topic)).responses.at(0).partitions.at(0).aborted_transactions->empty());
  // Those three, and the marker that the last still needs.
  CHECK(topic.find(0)->log().batches(0, 7).size() == 4);
}

TEST_CASE_METHOD(Scene, "in the background, compaction waits for the lag and spares the active segment") {
  const Topic& topic =
      create("t", {{"cleanup.policy", "compact"}, {"segment.ms", "1000"}, {"min.compaction.lag.ms", "60000"}});
  for (const char* value : {"1", "2"}) write(topic, "a", value);
  CHECK(is_idle());
  pass(2s);
  for (const char* value : {"3", "4"}) write(topic, "a", value);
  pass(50s);
  topic.find(0)->clean(Cleaning::by_batch);
  CHECK(contents(topic) == "0:a=1 1:a=2 2:a=3 3:a=4 ");
  pass(1min);
  CHECK(contents(topic) == "1:a=2 2:a=3 3:a=4 ");
  CHECK(is_idle());
}

TEST_CASE_METHOD(Scene, "retention deletes whole segments by age, and then lets the model sleep") {
  const Topic& topic = create("t", {{"segment.ms", "10000"}, {"retention.ms", "60000"}});
  for (const char* key : {"a", "b", "c"}) {
    write(topic, key, "v");
    pass(8s);
  }
  pass(40s);
  CHECK(contents(topic) == "0:a=v 1:b=v 2:c=v ");
  pass(8s);
  CHECK(contents(topic) == "2:c=v ");
  CHECK(ask(fetch_of(topic)).responses.at(0).partitions.at(0).error_code == ErrorCode::offset_out_of_range);
  pass(8s);
  CHECK(topic.find(0)->log().start() == 3);
  CHECK(is_idle());
}

TEST_CASE_METHOD(Scene, "retention by size leaves at least that many bytes") {
  const Topic& topic = create("t", {{"retention.bytes", "100"}});
  for (const char* key : {"a", "b", "c", "d"}) write(topic, key, "v");
  topic.find(0)->clean(Cleaning::by_batch);
  CHECK(contents(topic) == "2:c=v 3:d=v ");
}

TEST_CASE_METHOD(Scene, "a fetch waits until its time is up, a record is stable or the leader moves") {
  const Topic& topic = create("t");
  FetchRequest request = fetch_of(topic, 0, 500);
  request.topics[0].partitions[0].current_leader_epoch = 0;
  const Channel waiting = send(request);
  const std::int64_t id = init();
  write(topic, "a", "1", {id, 0, 0, true});
  pass(400ms);
  CHECK(waiting->is_busy);
  const auto outcome = [&] { return answer<FetchRequest>(waiting).responses.at(0).partitions.at(0); };
  SECTION("time") {
    pass(100ms);
    CHECK(outcome().records->empty());
  }
  SECTION("record") {
    end(id, 0, true);
    CHECK(read_batches(*outcome().records).size() == 1);
    CHECK(is_idle());
  }
  SECTION("leader") {
    model.set_status(1, Status::stopped);
    pass(0ms);
    CHECK(outcome().error_code == ErrorCode::fenced_leader_epoch);
    CHECK(outcome().current_leader.leader_id == 2);
  }
}

TEST_CASE_METHOD(Scene, "markers come after the answer and one by one, and wait for a leader") {
  const std::vector topics{&create("a"), &create("b"), &create("c")};
  const std::int64_t id = init();
  for (const Topic* topic : topics) write(*topic, "k", "v", {id, 0, 0, true});
  CHECK(ask(EndTxnRequest{"tx", id, 0, true}).producer_epoch == 1);
  CHECK(ask(EndTxnRequest{"tx", id, 0, true}).error_code == ErrorCode::concurrent_transactions);
  if (GENERATE(false, true)) {
    for (const std::int32_t broker : {1, 2, 3}) model.set_status(broker, Status::stopped);
    pass(1h);
    model.set_status(1, Status::running);
    CHECK(topics[0]->find(0)->log().stable_end() == 0);
    pass(1s);
  } else {
    std::set<std::int64_t> seen;
    for (; model.transactions.has_open(); pass(1us)) {
      seen.insert(std::ranges::count_if(topics, [](const Topic* each) { return each->find(0)->log().end() == 2; }));
    }
    CHECK(seen == std::set<std::int64_t>{0, 1, 2});
  }
  for (const Topic* topic : topics) CHECK(topic->find(0)->log().stable_end() == 2);
}

TEST_CASE_METHOD(Scene, "a producer whose epochs run out gets a new id, also if it asks again") {
  const std::int64_t id = init();
  for (std::int16_t epoch = 0; epoch < 32'766; ++epoch) {
    model.transactions.end("tx", {id, epoch}, false, true);
    pass(0ms);
  }
  for (int time = 0; time < 2; ++time) {
    const EndTxnResponse answer = ask(EndTxnRequest{"tx", id, 32'766, false});
    CHECK(answer.producer_id == id + 1);
    CHECK(answer.producer_epoch == 0);
  }
}

TEST_CASE_METHOD(Scene, "a batch does not overtake one that was refused while the coordinator loaded") {
  const Topic& topic = create("t");
  const std::int64_t id = init();
  move(Coordinator::transaction, 2);
  CHECK(produce(topic, {{}}, {.producer = {id, 0, 0, true}}) == ErrorCode::not_enough_replicas);
  pass(1s);
  CHECK(produce(topic, {{}}, {.producer = {id, 0, 1, true}}) == ErrorCode::out_of_order_sequence_number);
  CHECK(produce(topic, {{}}, {.producer = {id, 0, 0, true}}) == ErrorCode::none);
}

TEST_CASE_METHOD(Scene, "a coordinator that moves forgets the rebalance, and starts the sessions again") {
  const JoinGroupRequest veteran = settled();
  pass(9s);
  const JoinGroupRequest newcomer = invited();
  const Channel parked = send(newcomer);
  CHECK(parked->is_busy);
  move(Coordinator::group, 2);
  CHECK(answer<JoinGroupRequest>(parked).error_code == ErrorCode::not_coordinator);
  CHECK(ask(newcomer, 1).error_code == ErrorCode::not_coordinator);
  CHECK(ask(newcomer, 2).error_code == ErrorCode::coordinator_load_in_progress);
  pass(9s);
  CHECK(ask(newcomer, 2).error_code == ErrorCode::unknown_member_id);
  CHECK(ask(HeartbeatRequest{"g", 1, veteran.member_id}, 2).error_code == ErrorCode::none);
  pass(10s);
  CHECK(ask(HeartbeatRequest{"g", 1, veteran.member_id}, 2).error_code == ErrorCode::unknown_member_id);
  CHECK(is_idle());
}

TEST_CASE_METHOD(Scene, "a member that only heartbeats is left out when the rebalance times out") {
  const JoinGroupRequest idler = settled();
  const Channel parked = send(invited());
  for (int beat = 0; beat < 12; ++beat) {
    CHECK(ask(HeartbeatRequest{"g", 1, idler.member_id}).error_code == ErrorCode::rebalance_in_progress);
    pass(5s);
  }
  CHECK(answer<JoinGroupRequest>(parked).members.size() == 1);
}

TEST_CASE_METHOD(Scene, "a paused broker keeps its partitions until its session ends") {
  const Topic& topic = create("t", {{"min.insync.replicas", "3"}});
  model.set_status(1, Status::paused);
  pass(3s);
  CHECK(topic.find(0)->leader() == 1);
  pass(1s);
  CHECK(topic.find(0)->leader() == 2);
  CHECK_FALSE(model.controller.has_enough_replicas(*topic.find(0)));
}

TEST_CASE_METHOD(Scene, "a damaged request gets an answer or loses its connection, and the model goes on") {
  const Topic& topic = create("t");
  const std::string bytes = batch({"a", "b"}, {.producer = {init(), 0, 0, true}});
  const auto frame = [](const auto& request) { return request_frame(request, request.versions.max); };
  const std::vector frames{
      frame(ProduceRequest{"tx", -1, 1000, {{"t", topic.id, {{0, bytes}}}}}),
      frame(fetch_of(topic, 0, 100)),
      frame(ListOffsetsRequest{.topics = {{"t", {{}}}}}),
      frame(DeleteRecordsRequest{.topics = {{"t", {{}}}}}),
      frame(CreateTopicsRequest{.topics = {{"u", -1, -1, {{0, {1, 2}}}, {{"segment.ms", "5"}}}}}),
      frame(JoinGroupRequest{"g", 100, 100, "", "host", "test", {{"only", "x"}}}),
      frame(LeaveGroupRequest{.group_id = "g", .members = {{"", "host"}}}),
      frame(ConsumerGroupHeartbeatRequest{
          "h", "m", 0, "i", {}, 100, {}, "t.*", {}, std::vector<ConsumerGroupHeartbeatRequest::Topic>()}),
      frame(ConsumerGroupHeartbeatRequest{"h", "m", -2, "i"}),
      frame(OffsetCommitRequest{.group_id = "g", .topics = {{"t", topic.id, {{}}}}}),
      frame(EndTxnRequest{"tx"}),
      frame(InitProducerIdRequest{"tx", 100})};
  std::mt19937 random(5);
  int answered = 0;
  int closed = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string damaged = frames[random() % frames.size()];
    for (auto left = random() % 3; left > 0; --left) damaged[random() % damaged.size()] = static_cast<char>(random());
    const Channel channel = send_frame(damaged);
    answered += channel->output.empty() ? 0 : 1;
    closed += channel->is_closed ? 1 : 0;
    pass(7ms);
  }
  CHECK(answered > 1000);
  CHECK(closed > 100);
  write(create("afterwards"), "k", "v");
}

}  // namespace
}  // namespace weir::test::cluster_model_test
