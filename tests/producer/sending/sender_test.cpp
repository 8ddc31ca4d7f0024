#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/producer/support/rig.hpp"
#include "tests/support/catch.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using enum ErrorCode;
using protocol::InitProducerIdRequest;

constexpr client::Millis backoff = 1s;

/// The first batch as "epoch:sequence values".
std::string describe(const Produce& request) {
  const protocol::BatchHeader header = header_of(bytes_of(request));
  return fmt::format("{}:{} {}", header.producer_epoch, header.base_sequence,
                     fmt::join(values_of(bytes_of(request)), ","));
}

/// Takes the only request there is, and checks its batch.
Produce expect(ProducerRig& rig, const std::string& description) {
  REQUIRE(rig.requests() == 1);
  Produce request = rig.take();
  CHECK(describe(request) == description);
  return request;
}

TEST_CASE("a request holds one batch per partition, and each record learns its offset") {
  ProducerRig rig;
  rig.lead({1, 1, 2});
  rig.add("a", 0);
  rig.add("b", 0);
  rig.add("c", 1);
  rig.add("d", 2);
  rig.accumulator.seal_all();
  rig.send({"e"});

  REQUIRE(rig.requests() == 2);
  Produce first = rig.take();
  CHECK(first.route().node == 1);
  CHECK(first.route().lane == client::Lane::data);
  CHECK(first->acks == -1);
  REQUIRE(first->topic_data.size() == 1);
  CHECK(first->topic_data[0].partition_data.size() == 2);
  CHECK(describe(first) == "0:0 a,b");
  CHECK(header_of(bytes_of(first)).producer_id == ProducerRig::producer_id);
  CHECK(header_of(bytes_of(first)).last_offset_delta == 1);
  CHECK(rig.take().route().node == 2);

  rig.accept(std::move(first), 40);
  REQUIRE(rig.reported_values() == Strings{"a", "b", "c"});
  CHECK(rig.reports[1].offset == 41);
  CHECK(rig.reports[1].timestamp == 1000);
  CHECK(rig.reports[1].persistence == Persistence::persisted);
  expect(rig, "0:2 e");
}

TEST_CASE("acks=0 expects no answer and claims no offset, and acks=1 uses no producer id") {
  const Acks acks = GENERATE(Acks::none, Acks::leader);
  ProducerRig rig({.acks = acks, .linger = {}});
  rig.send({"a"});
  Produce request = expect(rig, "-1:-1 a");
  CHECK(rig.producer_ids_granted == 0);
  CHECK(request->acks == static_cast<std::int16_t>(acks));
  REQUIRE(request.route().expects_response == (acks == Acks::leader));
  if (acks == Acks::leader) return;

  request.reply({}, rig.now);
  rig.step();
  CHECK_FALSE(rig.reports.at(0).error);
  CHECK(rig.reports.at(0).offset == -1);
  CHECK(rig.reports.at(0).persistence == Persistence::unknown);
}

TEST_CASE("one batch is in flight until the broker knows the producer, and then up to the limit") {
  const std::int32_t limit = GENERATE(2, 5);
  ProducerRig rig({.linger = {}, .max_in_flight_requests_per_connection = limit});
  for (int i = 0; i < 8; ++i) rig.send({"v"});
  rig.accept(expect(rig, "0:0 v"), 0);
  CHECK(std::cmp_equal(rig.requests(), limit));
}

TEST_CASE("a first batch that is refused as not leader is not overtaken by the second") {
  // A broker that had just become the leader would take the second, and then refuse the first for ever.
  ProducerRig rig({.linger = {}});
  rig.send({"a"});
  rig.send({"b"});
  rig.refuse(expect(rig, "0:0 a"), not_leader_or_follower);
  CHECK(rig.requests() == 0);
  rig.step(backoff);
  rig.accept(expect(rig, "0:0 a"), 0);
  rig.accept(expect(rig, "0:1 b"), 1);
  CHECK(rig.reported_values() == Strings{"a", "b"});
}

TEST_CASE("the oldest unsettled batch stays among the five that the broker remembers") {
  ProducerRig rig;
  rig.warm_up();
  for (const char* value : {"a", "b", "c", "d", "e", "f"}) rig.send({value});
  rig.refuse(rig.take(), request_timed_out);
  for (int offset = 2; offset <= 5; ++offset) rig.accept(rig.take(), offset);
  CHECK(rig.reports.empty());
  rig.accept(expect(rig, "0:1 a"), 1);
  CHECK(rig.reported_values() == Strings{"a", "b", "c", "d", "e"});
  expect(rig, "0:6 f");
}

TEST_CASE("without idempotence a retry lands behind a later batch, and is reported so") {
  ProducerRig rig({.enable_idempotence = false, .linger = {}});
  rig.send({"a"});
  rig.send({"b"});
  rig.refuse(rig.take(), not_enough_replicas);
  rig.accept(rig.take(), 0);
  rig.accept(expect(rig, "-1:-1 a"), 1);
  CHECK(rig.reported_values() == Strings{"b", "a"});
}

TEST_CASE("sequences wrap to 0") {
  constexpr std::int32_t last = std::numeric_limits<std::int32_t>::max();
  CHECK(producer::advance_sequence(last - 1, 1) == last);
  CHECK(producer::advance_sequence(last, 1) == 0);
  CHECK(producer::advance_sequence(last - 1, 5) == 3);
}

TEST_CASE("a retry waits out the backoff and sends the same bytes") {
  ProducerRig rig;
  rig.send({"a", "b"});
  Produce first = rig.take();
  const std::string bytes(bytes_of(first));
  first.disconnect(rig.now);
  rig.add("c");
  rig.step();
  CHECK(rig.requests() == 0);
  CHECK(rig.metadata.refreshes > 0);
  rig.step(std::chrono::ceil<client::Millis>(rig.sender.next_deadline() - rig.now));
  CHECK(bytes_of(expect(rig, "0:0 a,b")) == bytes);
}

TEST_CASE("batches behind a failed one are retried in order, one at a time, at the new leader") {
  ProducerRig rig({.linger = {}, .retries = 1});
  rig.warm_up();
  for (const char* value : {"a", "b", "c"}) rig.send({value});
  rig.refuse(rig.take(), not_leader_or_follower);
  rig.lead({2});
  rig.send({"d"});
  rig.refuse(rig.take(), out_of_order_sequence_number);
  rig.refuse(expect(rig, "0:3 c"), out_of_order_sequence_number);

  Produce retry = expect(rig, "0:1 a");
  CHECK(retry.route().node == 2);
  rig.accept(std::move(retry), 1);
  rig.accept(expect(rig, "0:2 b"), 2);
  rig.accept(rig.take(), 3);
  rig.accept(expect(rig, "0:4 d"), 4);
  CHECK(rig.reported_values() == Strings{"a", "b", "c", "d"});
}

TEST_CASE("a leader named in the answer is passed to the metadata") {
  ProducerRig rig;
  rig.send({"a"});
  rig.answer(rig.take(), {.error_code = not_leader_or_follower, .current_leader = {3, 9}},
             {.node_endpoints = {{.node_id = 3, .host = "127.0.0.1", .port = 9003}}});
  const client::LeaderHint hint = rig.metadata.hints.at(0);
  CHECK(hint.partition == TopicPartition{"t", 0});
  CHECK(hint.leader == 3);
  CHECK(hint.leader_epoch == 9);
  CHECK(hint.broker.value().endpoint.port == 9003);
}

TEST_CASE("DUPLICATE_SEQUENCE_NUMBER is a success without an offset") {
  ProducerRig rig;
  rig.send({"a", "b"});
  rig.refuse(rig.take(), duplicate_sequence_number);
  CHECK_FALSE(rig.reports.at(1).error);
  CHECK(rig.reports.at(1).offset == -1);
  CHECK(rig.reports.at(1).persistence == Persistence::persisted);
}

TEST_CASE("after a hole the batches in flight settle, and the rest start again under a new epoch") {
  ProducerRig rig;
  rig.warm_up();
  rig.send({"bad"});
  rig.send({"b"});
  rig.answer(rig.take(), {.error_code = invalid_record, .record_errors = {{0, "a key is required"}}});
  CHECK(rig.reports.at(0).persistence == Persistence::not_persisted);
  CHECK_THAT(rig.reports.at(0).error.value().message(), mentions("a key is required") && mentions("t-0"));

  rig.send({"c"});
  rig.refuse(expect(rig, "0:2 b"), out_of_order_sequence_number);
  rig.accept(expect(rig, "1:0 b"), 1);
  expect(rig, "1:1 c");
}

TEST_CASE("behind a hole, a batch that may be written keeps its number until the broker has judged it") {
  ProducerRig rig({.linger = {}, .delivery_timeout = 40s});
  rig.warm_up();
  rig.send({"expires"});
  rig.step(20s);
  rig.send({"b"});
  rig.step(20s);
  CHECK(rig.reports.at(0).persistence == Persistence::unknown);
  rig.take().disconnect(rig.now);
  rig.take().disconnect(rig.now);
  rig.send({"c"});
  rig.step(backoff);

  SECTION("it was written") {
    rig.accept(expect(rig, "0:2 b"), 2);
    expect(rig, "1:0 c");
  }
  SECTION("it was not") {
    rig.refuse(expect(rig, "0:2 b"), out_of_order_sequence_number);
    rig.step(backoff);
    expect(rig, "1:0 b");
  }
}

TEST_CASE("UNKNOWN_PRODUCER_ID raises the epoch, or gets a new id when epochs have run out") {
  ProducerRig rig;
  rig.first_epoch = 32766;
  rig.warm_up();
  rig.send({"a"});
  rig.refuse(rig.take(), unknown_producer_id);
  rig.step(backoff);
  rig.first_epoch = 0;
  rig.refuse(expect(rig, "32767:0 a"), unknown_producer_id);
  rig.step(backoff);
  CHECK(header_of(bytes_of(expect(rig, "0:0 a"))).producer_id == ProducerRig::producer_id + 1);
  CHECK(rig.reports.empty());
}

TEST_CASE("an expired record says whether it may be written, and why it failed") {
  ProducerRig rig;
  rig.send({"a"});
  Persistence expected = Persistence::unknown;
  std::string cause;
  SECTION("refused after the append") {
    const ErrorCode code = GENERATE(request_timed_out, not_enough_replicas_after_append, not_leader_or_follower);
    rig.refuse(rig.take(), code);
    cause = to_string(code);
  }
  SECTION("refused before it") {
    rig.refuse(rig.take(), not_enough_replicas);
    expected = Persistence::not_persisted;
    cause = "NOT_ENOUGH_REPLICAS";
  }
  SECTION("disconnected") {
    const bool was_sent = GENERATE(true, false);
    rig.take().disconnect(rig.now, was_sent);
    if (!was_sent) expected = Persistence::not_persisted;
    cause = "the connection closed";
  }
  SECTION("left out of the answer") {
    rig.take().reply({}, rig.now);
    cause = "left out";
  }
  SECTION("unanswered") {
    rig.connection_failure = Error(network_error, "127.0.0.1:9001 refused");
    cause = "127.0.0.1:9001 refused";
  }
  rig.step(120s);
  REQUIRE(rig.reports.size() == 1);
  CHECK(rig.reports[0].persistence == expected);
  CHECK(rig.reports[0].error.value().code() == timed_out);
  CHECK_THAT(rig.reports[0].error->message(), mentions("delivery.timeout.ms") && mentions(cause));
}

TEST_CASE("an answer that comes after the expiry is not reported again") {
  ProducerRig rig;
  rig.send({"a"});
  CHECK(rig.sender.next_deadline() == rig.now + 120s);
  rig.step(120s);
  rig.accept(expect(rig, "0:0 a"), 0);
  CHECK(rig.reports.size() == 1);
  CHECK(rig.sender.next_deadline() == client::never);
}

TEST_CASE("records for a partition without a leader expire on time, the one still filling too") {
  ProducerRig rig;
  rig.lead({-1});
  rig.send({"sealed"});
  rig.add("open");
  rig.step(119s);
  CHECK(rig.reports.empty());
  CHECK(rig.metadata.refreshes > 0);
  rig.step(1s);
  REQUIRE(rig.reported_values() == Strings{"sealed", "open"});
  CHECK(rig.reports[1].persistence == Persistence::not_persisted);
  CHECK_THAT(rig.reports[1].error.value().message(), mentions("no leader"));
}

TEST_CASE("retries limits the attempts that reached a broker") {
  ProducerRig rig({.linger = {}, .retries = 1});
  rig.send({"a"});
  for (const bool was_sent : {false, false, true, true}) {
    CHECK(rig.reports.empty());
    rig.take().disconnect(rig.now, was_sent);
    rig.step(backoff);
  }
  CHECK(rig.reports.at(0).error.value().code() == network_error);
  CHECK(rig.sender.retries() == 1);
}

TEST_CASE("what waiting cannot cure fails at once") {
  ProducerRig rig;
  ErrorCode expected = unsupported_version;
  SECTION("a connection") {
    rig.send({"a"});
    rig.take().fail(Error(expected, "too old"), rig.now, false);
  }
  SECTION("the metadata") {
    rig.lead({-1});
    rig.send({"a"});
    rig.metadata.refresh_failure = Error(expected, "too old");
  }
  SECTION("the topic") {
    expected = topic_authorization_failed;
    rig.add("a");
    rig.metadata.refuse_topic("t", expected);
  }
  SECTION("the producer id") {
    expected = cluster_authorization_failed;
    rig.grants_producer_ids = false;
    rig.send({"a"});
    rig.outbox.take<InitProducerIdRequest>().reply({.error_code = coordinator_load_in_progress}, rig.now);
    rig.step(backoff);
    CHECK(rig.reports.empty());
    rig.outbox.take<InitProducerIdRequest>().reply({.error_code = expected}, rig.now);
  }
  rig.step();
  CHECK(rig.reports.at(0).error.value().code() == expected);
  CHECK(rig.reports.at(0).persistence == Persistence::not_persisted);
  CHECK(rig.sender.next_deadline() > rig.now + 1min);
}

TEST_CASE("a batch that is too large is halved until only a record that is too large fails") {
  ProducerRig rig({.compression_type = GENERATE(Compression::none, Compression::zstd), .linger = {}});
  rig.warm_up();
  rig.send({"a", "b", "huge", "d"});
  rig.refuse(rig.take(), message_too_large);
  rig.accept(expect(rig, "0:1 a,b"), 1);
  rig.refuse(expect(rig, "0:3 huge,d"), message_too_large);
  rig.refuse(expect(rig, "0:3 huge"), message_too_large);
  Produce last = expect(rig, "1:0 d");
  CHECK(header_of(bytes_of(last)).compression() == rig.config.compression_type);
  rig.accept(std::move(last), 3);

  REQUIRE(rig.reported_values() == Strings{"a", "b", "huge", "d"});
  CHECK(rig.reports[1].offset == 2);
  CHECK_THAT(rig.reports[2].error.value().message(), mentions("max.message.bytes"));
  CHECK(rig.reports[3].offset == 3);
  CHECK(rig.deliveries.is_reported(rig.deliveries.end_round()));
}

TEST_CASE("max.request.size bounds a request, and no partition is left out twice") {
  ProducerRig rig({.linger = {}, .max_request_size = 400, .max_in_flight_requests_per_connection = 1});
  rig.lead({1, 1, 1});
  for (int round = 0; round < 2; ++round) {
    for (int partition = 0; partition < 3; ++partition) rig.add(std::string(100, 'x'), partition);
    rig.accumulator.seal_all();
  }
  rig.step();
  std::vector<std::int32_t> partitions;
  while (rig.requests() > 0) {
    Produce request = rig.take();
    CHECK(request->topic_data.at(0).partition_data.size() == 2);
    for (const auto& data : request->topic_data[0].partition_data) partitions.push_back(data.index);
    rig.accept(std::move(request), 0);
  }
  CHECK(partitions == std::vector<std::int32_t>{0, 1, 0, 2, 1, 2});
}

TEST_CASE("the version suits the topic id and the codec, and the broker's append time is reported") {
  const Uuid id = GENERATE(Uuid{}, ProducerRig::topic_id);
  ProducerRig rig({.compression_type = Compression::zstd, .linger = {}});
  rig.lead({1}, id);
  rig.send({"a"});
  Produce request = rig.take();
  CHECK(request->topic_data.at(0).topic_id == id);
  CHECK(request.route().versions.contains(13) == !id.is_zero());
  CHECK(request.route().versions.min == 7);
  rig.answer(std::move(request), {.log_append_time_ms = 5000});
  CHECK(rig.reports.at(0).timestamp == 5000);
}

TEST_CASE("a topic that is created again gets the waiting records under its new id, from sequence 0") {
  ProducerRig rig;
  rig.warm_up();
  rig.send({"a"});
  rig.refuse(rig.take(), unknown_topic_id);
  rig.metadata.refuse_topic("t", unknown_topic_or_partition);
  rig.step(backoff);
  CHECK(rig.requests() == 0);
  rig.lead({1}, Uuid{{2}});
  rig.step();
  CHECK(expect(rig, "1:0 a")->topic_data.at(0).topic_id == Uuid{{2}});
}

TEST_CASE("an abort fails every batch, in order") {
  ProducerRig rig;
  rig.send({"in flight"});
  rig.send({"waiting"});
  rig.add("sealed");
  rig.accumulator.seal_all();
  rig.sender.abort(Error(closed, "closed"), rig.now);
  rig.deliveries.run_callbacks();
  REQUIRE(rig.reported_values() == Strings{"in flight", "waiting", "sealed"});
  CHECK(rig.reports[0].persistence == Persistence::unknown);
  CHECK(rig.reports[2].persistence == Persistence::not_persisted);
}

}  // namespace
}  // namespace weir::test
