#include "tests/producer/support/transaction_rig.hpp"

namespace weir::test::transacting {
namespace {

std::pair<int, int> epoch_and_sequence(const Produce& request) {
  const protocol::BatchHeader header = header_of(bytes_of(request));
  return {header.producer_epoch, header.base_sequence};
}

TEST_CASE("calls and records are refused outside the states that allow them") {
  Rig rig(2);
  CHECK(rig.add("early") == producer::Appended::refused);
  CHECK_THAT(rig.accumulator.refusal().message(), mentions("init_transactions"));
  check_error(rig.begin(), ErrorCode::illegal_state, Recovery::fatal);
  rig.open();
  check_error(rig.begin(), ErrorCode::illegal_state, Recovery::fatal);
  check_error(rig.call(&TransactionManager::init), ErrorCode::illegal_state, Recovery::fatal);

  rig.accept(rig.produce(), 0);
  const Outcome committed = rig.commit();
  CHECK(rig.add("late") == producer::Appended::refused);
  check_error(rig.abort(), ErrorCode::illegal_state, Recovery::fatal);
  rig.end();
  CHECK(succeeded(committed));
  for (const Outcome& refused : {rig.commit(), rig.abort(), rig.send_offsets()}) {
    check_error(refused, ErrorCode::illegal_state, Recovery::fatal);
  }
  CHECK(rig.add("between") == producer::Appended::refused);
  CHECK_THAT(rig.accumulator.refusal().message(), mentions("begin_transaction"));
}

TEST_CASE("a coordinator that is still ending the last transaction is asked again within a millisecond") {
  Rig rig(GENERATE(1, 2));
  const Outcome initialized = rig.call(&TransactionManager::init);
  CHECK(rig.reply<Init>({.error_code = ErrorCode::concurrent_transactions})->transactional_id == "tx");
  CHECK(rig.outbox.empty());
  rig.run(1ms);
  CHECK(rig.grant(0).route().node == transaction_node);
  CHECK(succeeded(initialized));

  rig.begin();
  rig.send({"a"});
  if (rig.level == 1) {
    rig.answer_add(ErrorCode::concurrent_transactions);
    rig.run(1ms);
    rig.answer_add();
  }
  rig.refuse(rig.take(), ErrorCode::concurrent_transactions);
  rig.run(1ms);
  CHECK(rig.requests() == 1);
  CHECK(rig.metadata.refreshes == 0);
}

TEST_CASE("under v1 partitions and groups are added first, once, and sequences carry on") {
  Rig rig(GENERATE(0, 1));
  rig.open();
  rig.add("a");
  rig.run();
  // Before the batch has lingered, and the batch waits for it.
  REQUIRE(rig.outbox.count<AddPartitions>() == 1);
  rig.run(100ms);
  CHECK(rig.requests() == 0);
  rig.answer_add();
  Produce first = rig.take();
  CHECK(first.route().versions.max == 11);
  CHECK(first->transactional_id == "tx");
  CHECK(header_of(bytes_of(first)).is_transactional());
  rig.accept(std::move(first), 0);
  rig.send({"b"});
  rig.accept(rig.take(), 1);

  const Outcome sent = rig.send_offsets();
  CHECK(rig.outbox.count<CommitOffsets>() == 0);
  CHECK(rig.reply<AddOffsets>().route().node == transaction_node);
  CHECK(rig.answer_offsets().route().versions.max == 4);
  CHECK(succeeded(sent));
  rig.send_offsets();
  rig.answer_offsets();

  const Outcome committed = rig.commit();
  CHECK(rig.end().route().versions.max == 4);
  CHECK(succeeded(committed));
  CHECK(rig.outbox.empty());

  rig.begin();
  rig.send({"c"});
  rig.answer_add();
  CHECK(epoch_and_sequence(rig.take()) == std::pair{0, 2});
}

TEST_CASE("under v2 nothing is added, and each transaction takes the id and epoch that ended the last") {
  Rig rig(2);
  rig.open();
  rig.send({"a"});
  Produce first = rig.take();
  CHECK(first.route().versions.min == 12);
  rig.accept(std::move(first), 0);

  rig.send_offsets();
  const Sent<CommitOffsets> offsets = rig.answer_offsets();
  CHECK(offsets.route().versions.min == 5);
  CHECK(offsets.route().node == group_node);
  CHECK(offsets->generation_id_or_member_epoch == 4);
  CHECK(offsets->member_id == "member");
  CHECK(offsets->group_instance_id == "instance");
  CHECK(offsets->topics.at(0).partitions.at(0).committed_leader_epoch == 2);

  rig.commit();
  CHECK(rig.end().route().versions.min == 5);
  CHECK(rig.outbox.empty());
  rig.begin();
  rig.send({"b"});
  rig.send({"c"});
  REQUIRE(rig.requests() == 2);
  for (const int sequence : {0, 1}) {
    Produce request = rig.take();
    CHECK(epoch_and_sequence(request) == std::pair{1, sequence});
    rig.accept(std::move(request), 2 + sequence);
  }

  rig.commit();
  rig.reply<End>({.producer_id = 500, .producer_epoch = 0});
  rig.begin();
  const Produce renamed = rig.produce();
  CHECK(header_of(bytes_of(renamed)).producer_id == 500);
  CHECK(epoch_and_sequence(renamed) == std::pair{0, 0});
}

TEST_CASE("an upgraded cluster changes the protocol between transactions, with a new epoch") {
  Rig rig(1);
  rig.open();
  rig.level = 2;
  rig.accept(rig.produce(), 0);
  const Outcome committed = rig.commit();
  CHECK(rig.end().route().versions.max == 4);
  CHECK(succeeded(committed));

  rig.begin();
  rig.send({"b"});
  CHECK(rig.requests() == 0);
  CHECK(rig.grant(1)->producer_id == Rig::producer_id);
  const Produce request = rig.take();
  CHECK(request.route().versions.min == 12);
  CHECK(epoch_and_sequence(request) == std::pair{1, 0});
  CHECK(rig.outbox.empty());
}

TEST_CASE("a commit sends what lingers, and ends only after every batch and offset is acknowledged") {
  Rig rig(2);
  rig.open();
  rig.add("a");
  rig.send_offsets();
  const Outcome committed = rig.commit();
  rig.refuse(rig.take(), ErrorCode::not_enough_replicas);
  rig.answer_offsets(ErrorCode::coordinator_load_in_progress);
  CHECK(rig.outbox.empty());
  rig.run(1s);
  rig.accept(rig.take(), 0);
  CHECK(rig.outbox.count<End>() == 0);
  rig.answer_offsets();
  CHECK_FALSE(committed->has_value());
  CHECK(rig.end()->committed);
  CHECK(succeeded(committed));
}

TEST_CASE("an abort fails unsent batches, and waits for those in flight without retrying them") {
  Rig rig(GENERATE(1, 2));
  rig.open();
  Produce in_flight = rig.produce();
  rig.add("unsent");
  const Outcome aborted = rig.abort();
  CHECK(rig.outbox.empty());
  rig.refuse(std::move(in_flight), ErrorCode::request_timed_out);
  REQUIRE(rig.reported_values() == Strings{"a", "unsent"});
  CHECK(rig.reports[1].error.value().code() == ErrorCode::transaction_aborted);
  CHECK(rig.reports[1].persistence == Persistence::not_persisted);
  CHECK_FALSE(rig.end()->committed);
  CHECK(succeeded(aborted));
}

TEST_CASE("an abort waits for the request of a batch that has expired") {
  Rig rig(2);
  rig.open();
  Produce in_flight = rig.produce();
  rig.run(rig.config.delivery_timeout);
  check_error(rig.commit(), ErrorCode::timed_out, Recovery::abort_transaction);
  rig.abort();
  CHECK(rig.outbox.empty());
  rig.accept(std::move(in_flight), 0);
  CHECK(rig.outbox.count<End>() == 1);
}

TEST_CASE("one failed batch leaves only abort, after which the coordinator gives the new epoch") {
  using enum ErrorCode;
  Rig rig(GENERATE(1, 2));
  const ErrorCode code = GENERATE(invalid_record, transaction_abortable, invalid_producer_epoch, invalid_txn_state,
                                  out_of_order_sequence_number, unknown_producer_id, topic_authorization_failed);
  rig.open();
  Produce request = rig.produce();
  const Outcome committed = rig.commit();
  rig.refuse(std::move(request), code);
  check_error(committed, code, Recovery::abort_transaction);
  CHECK(rig.reports.at(0).error.value().recovery() == Recovery::abort_transaction);
  check_error(rig.commit(), code, Recovery::abort_transaction);
  CHECK(rig.add("more") == producer::Appended::refused);
  CHECK(rig.outbox.empty());

  const Outcome aborted = rig.abort();
  CHECK(rig.end()->producer_epoch == 0);
  CHECK(succeeded(aborted));
  if (rig.level == 1) {
    const Sent<Init> bump = rig.grant(1);
    CHECK(bump->producer_id == Rig::producer_id);
    CHECK(bump->producer_epoch == 0);
  }
  rig.begin();
  CHECK(epoch_and_sequence(rig.produce()) == std::pair{1, 0});
}

TEST_CASE("a transaction that the coordinator never heard of ends without a request") {
  Rig rig(GENERATE(1, 2));
  rig.open();
  CHECK(succeeded(rig.commit()));
  rig.begin();
  rig.add("dropped before it is sent");
  CHECK(succeeded(rig.abort()));
  CHECK(rig.outbox.empty());
  CHECK(rig.reports.at(0).error.has_value());
}

TEST_CASE("under v1 a refused partition needs no EndTxn, and one in doubt may find nothing to abort") {
  Rig rig(1);
  rig.open();
  rig.lead({1, 1});
  rig.add("a", 0);
  rig.add("b", 1);
  rig.run();
  rig.reply<AddPartitions>(
      {.results_by_topic_v3_and_below = {
           {"t", {{0, ErrorCode::operation_not_attempted}, {1, ErrorCode::topic_authorization_failed}}}}});
  check_error(rig.commit(), ErrorCode::topic_authorization_failed, Recovery::abort_transaction);
  CHECK_THAT(rig.reports.at(0).error.value().message(), mentions("TOPIC_AUTHORIZATION_FAILED, partition t-1"));
  CHECK(succeeded(rig.abort()));

  rig.begin();
  rig.send({"c"});
  rig.outbox.take<AddPartitions>().disconnect(rig.now);
  const Outcome aborted = rig.abort();
  rig.run(1s);
  rig.reply<End>({.error_code = ErrorCode::invalid_txn_state});
  CHECK(succeeded(aborted));
  CHECK(rig.outbox.count<Init>() == 1);
}

TEST_CASE("an unanswered commit is repeated, and under v1 a new epoch then disarms the first") {
  Rig rig(GENERATE(1, 2));
  rig.open();
  rig.accept(rig.produce(), 0);
  const Outcome committed = rig.commit();
  rig.outbox.take<End>().fail({ErrorCode::request_timed_out, "no answer"}, rig.now);
  CHECK_THAT(rig.manager().obstacle().value().message(), mentions("no answer"));
  check_error(rig.abort(), ErrorCode::illegal_state, Recovery::fatal);
  rig.run(1s);
  CHECK(rig.end()->committed);
  CHECK(succeeded(committed));
  CHECK(rig.outbox.count<Init>() == (rig.level == 1 ? 1 : 0));
}

TEST_CASE("a refusal by a coordinator either dooms the transaction or ends the producer") {
  using enum ErrorCode;
  const auto [code, reported, recovery] = GENERATE(table<ErrorCode, ErrorCode, Recovery>({
      {illegal_generation, illegal_generation, Recovery::abort_transaction},
      {unknown_member_id, unknown_member_id, Recovery::abort_transaction},
      {fenced_instance_id, fenced_instance_id, Recovery::abort_transaction},
      {group_authorization_failed, group_authorization_failed, Recovery::abort_transaction},
      {transaction_abortable, transaction_abortable, Recovery::abort_transaction},
      {producer_fenced, producer_fenced, Recovery::fatal},
      {invalid_producer_epoch, producer_fenced, Recovery::fatal},
      {invalid_producer_id_mapping, invalid_producer_id_mapping, Recovery::fatal},
      {transactional_id_authorization_failed, transactional_id_authorization_failed, Recovery::fatal},
  }));
  Rig rig(2);
  rig.open();
  rig.add("lingering");
  const Outcome sent = rig.send_offsets();
  rig.answer_offsets(code);
  check_error(sent, reported, recovery);
  check_error(rig.commit(), reported, recovery);
  CHECK(rig.reports.at(0).error.value().recovery() == recovery);

  const Outcome aborted = rig.abort();
  if (recovery == Recovery::fatal) {
    check_error(aborted, reported, recovery);
    rig.run(1s);
    CHECK(rig.outbox.empty());
    CHECK(rig.sender.next_deadline() == client::never);
  } else {
    rig.end();
    CHECK(succeeded(aborted));
  }
}

TEST_CASE("a refused commit can be aborted only if the coordinator says so") {
  const ErrorCode code = GENERATE(ErrorCode::transaction_abortable, ErrorCode::unknown_server_error);
  Rig rig(2);
  rig.open();
  rig.accept(rig.produce(), 0);
  const Outcome committed = rig.commit();
  rig.reply<End>({.error_code = code});
  check_error(committed, code,
              code == ErrorCode::transaction_abortable ? Recovery::abort_transaction : Recovery::fatal);
}

TEST_CASE("a denied transactional id fails the init at the lookup") {
  Rig rig(2);
  const auto outcome = std::make_shared<std::optional<Result<void>>>();
  rig.manager().init([outcome](Result<void> result) { *outcome = std::move(result); });
  rig.step();
  rig.reply<Find>({.coordinators = {{.key = "tx", .error_code = ErrorCode::transactional_id_authorization_failed}}});
  check_error(outcome, ErrorCode::transactional_id_authorization_failed, Recovery::fatal);
}

TEST_CASE("offsets that are never taken cannot hold up a commit for ever") {
  Rig rig(2);
  rig.open();
  rig.send_offsets();
  const Outcome committed = rig.commit();
  rig.answer_offsets(ErrorCode::unknown_topic_or_partition);
  rig.run(rig.config.delivery_timeout);
  check_error(committed, ErrorCode::timed_out, Recovery::abort_transaction);
  CHECK_THAT(committed->value().error().message(), mentions("UNKNOWN_TOPIC_OR_PARTITION, partition in-0"));
}

TEST_CASE("closing lets a commit finish, and aborts it if it fails") {
  const bool is_accepted = GENERATE(true, false);
  Rig rig(2);
  rig.open();
  Produce request = rig.produce();
  rig.commit();
  const Outcome closed = rig.call(&TransactionManager::close);
  rig.refuse(std::move(request), is_accepted ? ErrorCode::none : ErrorCode::invalid_record);
  CHECK_FALSE(closed->has_value());
  CHECK(rig.end()->committed == is_accepted);
  if (is_accepted) {
    CHECK(succeeded(closed));
  } else {
    check_error(closed, ErrorCode::transaction_aborted, Recovery::fatal);
  }
}

}  // namespace
}  // namespace weir::test::transacting
