#include "tests/producer/support/transaction_rig.hpp"

namespace weir::test::transacting {
namespace {

TEST_CASE("offsets go by their topic's id once that is known") {
  constexpr Uuid id{{7}};
  Rig rig(2);
  rig.open();
  rig.send_offsets();
  CHECK(rig.answer_offsets().route().versions.max == 5);
  CHECK(rig.metadata.interest.topics.contains("in"));
  CHECK(rig.metadata.creatable.empty());

  rig.metadata.set_topic("in", {1}, 0, id);
  const Outcome outcome = rig.send_offsets();
  const auto answer = [&](ErrorCode code) {
    const auto sent = rig.reply<CommitOffsets>({.topics = {{.partitions = {{0, code}}, .topic_id = id}}});
    CHECK(sent.route().versions.max == 6);
    CHECK(sent->topics.at(0).topic_id == id);
  };
  SECTION("an id that is out of date brings a refresh") {
    const int refreshes = rig.metadata.refreshes;
    answer(ErrorCode::unknown_topic_id);
    CHECK(rig.metadata.refreshes > refreshes);
    rig.run(1s);
    answer(ErrorCode::none);
    CHECK(succeeded(outcome));
  }
  SECTION("a zombie is told what older brokers tell it") {
    answer(GENERATE(ErrorCode::stale_member_epoch, ErrorCode::group_id_not_found));
    check_error(outcome, ErrorCode::illegal_generation, Recovery::abort_transaction);
  }
}

TEST_CASE("a topic is forgotten only between transactions, and never numbered twice under one epoch") {
  const int level = GENERATE(1, 2);
  Rig rig(level);
  rig.watcher.look_up("t", producer::TopicWatcher::Asker::record);
  rig.open();
  rig.accept(rig.produce(), 0);
  for (int minutes = 0; minutes < 20; ++minutes) rig.run(1min);
  CHECK(rig.metadata.interest.topics.contains("t"));
  rig.commit();
  rig.end();
  for (int minutes = 0; minutes < 20; ++minutes) rig.run(1min);
  CHECK(rig.metadata.interest.topics.empty());

  if (level == 1) rig.grant(1);
  CHECK(rig.outbox.empty());
  rig.lead({1});
  rig.begin();
  const protocol::BatchHeader header = header_of(bytes_of(rig.produce()));
  CHECK(header.producer_epoch == 1);
  CHECK(header.base_sequence == 0);
}

TEST_CASE("a transaction whose topic is created again with fewer partitions fails at once") {
  Rig rig(GENERATE(1, 2));
  rig.lead({1, 1, 1});
  rig.open();
  rig.add("for the old topic", 2);
  rig.lead({1}, Uuid{{2}});
  rig.run();
  check_error(rig.commit(), ErrorCode::unknown_topic_or_partition, Recovery::abort_transaction);
  CHECK(rig.accumulator.partition_count("t") == 1);
}

}  // namespace
}  // namespace weir::test::transacting
