#include "tests/consumer/fetching.hpp"

namespace weir::consumer {
namespace {

using namespace std::chrono_literals;

struct Stalling : test::Fetching {
  /// Gives every fetch the same treatment for a while.
  void endure(client::Millis duration, const std::function<void(Fetch)>& treat) {
    for (const client::Time end = now + duration; now < end; pass(250ms)) {
      if (fetches()) treat(next_fetch());
    }
  }

  auto answering(const test::FetchAnswer& same) {
    return [this, same](Fetch fetch) {
      std::vector<test::FetchAnswer> answers;
      for (const auto& [number, offset] : offsets_of(fetch)) answers.emplace_back(same).partition_index = number;
      answer(fetch, std::move(answers));
    };
  }
};

TEST_CASE_METHOD(Stalling, "partitions that stand still get one line that says why") {
  assign({1, 1, 1});
  std::function<void(Fetch)> treat = [](const Fetch&) {};
  std::string cause;
  SECTION("no leader") {
    metadata.set_topic("t", {client::no_node, client::no_node, client::no_node}, 1, topic_id);
    cause = "no broker leads it";
  }
  SECTION("no topic") {
    metadata.refuse_topic("t", ErrorCode::unknown_topic_or_partition);
    cause = "the cluster does not list it";
  }
  SECTION("a silent leader") { cause = "broker 1 does not answer"; }
  SECTION("a leader that cannot be reached") {
    cause = "cannot connect to somewhere";
    treat = [&](Fetch fetch) { fetch.fail(Error(ErrorCode::request_timed_out, cause), now, false); };
  }
  SECTION("an error that stays") {
    treat = answering({.error_code = ErrorCode::kafka_storage_error});
    cause = "broker 1 answers KAFKA_STORAGE_ERROR";
  }
  SECTION("an open transaction") {
    config.isolation_level = IsolationLevel::read_committed;
    treat = answering({.high_watermark = 9, .last_stable_offset = 0});
    cause = "a transaction is still open";
  }
  SECTION("lag without records") {
    treat = answering({.high_watermark = 9});
    cause = "broker 1 has later offsets, but sends no records";
  }
  SECTION("a quota") {
    treat = [&](Fetch fetch) { fetch.reply({.throttle_time_ms = 100}, now); };
    cause = "quota";
  }
  endure(29s, treat);
  CHECK(warnings.empty());
  endure(3min, treat);
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], test::mentions("on t-0 at offset 0, and on 2 more") && test::mentions(cause));
}

TEST_CASE_METHOD(Stalling, "a partition that is caught up, paused or not being polled has not stalled") {
  assign({1, 1});
  SECTION("caught up") { endure(1min, answering({.high_watermark = 0})); }
  SECTION("paused") {
    serve({{0, ""}, {1, ""}});
    for (const int number : {0, 1}) subscriptions.set_paused(partition(number), true);
  }
  SECTION("not polled") {
    for (const int offset : {0, 1}) serve({{0, test::records_at(offset, 1)}, {1, ""}});
  }
  endure(1min, answering({.high_watermark = 0}));
  CHECK(warnings.empty());
}

TEST_CASE_METHOD(Stalling, "a stall after progress gets a line of its own") {
  assign({1});
  endure(40s, answering({.high_watermark = 9}));
  serve({{0, test::records_at(0, 4)}});
  poll();
  endure(40s, answering({.high_watermark = 9}));
  REQUIRE(warnings.size() == 2);
  CHECK_THAT(warnings[1], test::mentions("t-0 at offset 4: "));
}

TEST_CASE_METHOD(Stalling, "a leader that neither answers nor refuses is left without waiting for the timeout") {
  assign({1});
  Fetch hanging = next_fetch();
  pass(7s);
  REQUIRE(metadata.refreshes > 0);
  metadata.set_topic("t", {2}, 1, topic_id);
  Fetch moved = next_fetch();
  CHECK(moved.route().node == 2);

  const std::string records = test::records_at(0, 2);
  answer(hanging, {{.high_watermark = 2, .records = records}});
  answer(moved, {{.high_watermark = 2, .records = records}});
  CHECK(poll() == std::vector<std::int64_t>{0, 1});
  CHECK(poll().empty());
}

}  // namespace
}  // namespace weir::consumer
