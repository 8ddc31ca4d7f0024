#include <memory>
#include <utility>

#include "protocol/src/messages/find_coordinator.hpp"
#include "tests/producer/support/rig.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::refusal_test {
namespace {

using namespace std::chrono_literals;
using enum ErrorCode;

Produce expect_batch(ProducerRig& rig, std::int32_t sequence, const Strings& values) {
  Produce request = rig.take();
  CHECK(header_of(bytes_of(request)).base_sequence == sequence);
  CHECK(values_of(bytes_of(request)) == values);
  return request;
}

/// Has an open transaction that may commit despite refusals, in which the next sequence is 1.
struct LenientRig : ProducerRig {
  LenientRig() : ProducerRig({.linger = {}, .transactional_id = "tx", .commit_despite_refusals = true}) {
    grants_producer_ids = false;
    sender.transactions()->init([](const Result<void>&) {});
    step();
    outbox.take<protocol::FindCoordinatorRequest>().reply({.coordinators = {{"tx", 8, "127.0.0.1", 9000}}}, now);
    step();
    outbox.take<protocol::InitProducerIdRequest>().reply(
        {.producer_id = producer_id, .producer_epoch = 0}, now, {},
        std::make_shared<client::Features>(client::Features{{"transaction.version", 2}}));
    sender.transactions()->begin([](const Result<void>& begun) { begun.value(); });
    warm_up();
  }

  bool is_open() { return add("more") == producer::Appended::yes; }
};

TEST_CASE("a batch with an invalid record is halved until only that record fails") {
  const ErrorCode code = GENERATE(invalid_record, invalid_timestamp);
  ProducerRig rig;
  rig.send({"a", "bad", "c", "d"});
  rig.answer(rig.take(), {.error_code = code, .record_errors = {{1}}});
  rig.refuse(expect_batch(rig, 0, {"a", "bad"}), code);
  rig.accept(expect_batch(rig, 0, {"a"}), 0);
  rig.refuse(expect_batch(rig, 1, {"bad"}), code);
  while (rig.requests() > 0) rig.accept(rig.take(), 1);
  REQUIRE(rig.reported_values() == Strings{"a", "bad", "c", "d"});
  for (const Report& report : rig.reports) CHECK(report.error.has_value() == (report.value == "bad"));
}

TEST_CASE("a batch of which the broker names every record as invalid fails at once") {
  ProducerRig rig;
  rig.send({"a", "b"});
  rig.answer(rig.take(), {.error_code = invalid_record, .record_errors = {{0}, {1}}});
  CHECK(rig.reported_values() == Strings{"a", "b"});
}

TEST_CASE_METHOD(LenientRig, "a transaction goes on without a refused record, and the batches behind take its number") {
  for (const char* value : {"bad", "b", "worse", "d"}) send({value});
  REQUIRE(requests() == 4);
  for (const ErrorCode code : {invalid_record, out_of_order_sequence_number, message_too_large}) refuse(take(), code);
  CHECK(requests() == 1);
  refuse(take(), out_of_order_sequence_number);
  accept(expect_batch(*this, 1, {"b"}), 1);
  accept(expect_batch(*this, 2, {"d"}), 2);

  REQUIRE(reported_values() == Strings{"bad", "b", "worse", "d"});
  CHECK(reports[0].error.value().recovery() == Recovery::fatal);
  CHECK(reports[2].error.value().code() == message_too_large);
  CHECK(is_open());
}

TEST_CASE_METHOD(LenientRig, "a refusal fails the transaction if a request that may still arrive has a later number") {
  send({"bad"});
  send({"b"});
  SECTION("that request breaks afterwards") {
    refuse(take(), invalid_record);
    take().disconnect(now);
    step();
  }
  SECTION("both broke before") {
    take().disconnect(now);
    take().disconnect(now);
    step(2s);
    refuse(take(), invalid_record);
  }
  CHECK(requests() == 0);
  CHECK(!is_open());
  CHECK(accumulator.refusal().code() == transaction_abortable);
}

TEST_CASE_METHOD(LenientRig, "a refusal that no callback hears of fails the transaction") {
  append({.topic = "t", .partition = 0, .value = "bad"});
  send({});
  refuse(take(), invalid_record);
  CHECK(!is_open());
}

}  // namespace
}  // namespace weir::test::refusal_test
