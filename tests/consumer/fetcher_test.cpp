#include "consumer/src/position/offset_lister.hpp"
#include "tests/consumer/fetching.hpp"

namespace weir::consumer {
namespace {

using namespace std::chrono_literals;
using enum ErrorCode;
using protocol::FetchRequest;
using protocol::ListOffsetsRequest;
using test::FetchedOffsets;
using test::Fetching;
using test::mentions;
using test::records_at;

TEST_CASE_METHOD(Fetching, "each leader gets one request at a time, with an entry per partition and the limits") {
  config.fetch_min_bytes = 7;
  config.fetch_max_wait = 123ms;
  config.fetch_max_bytes = 900'000;
  assign({1, 2, 1, client::no_node});
  const Fetch first = next_fetch();
  const Fetch second = next_fetch();
  CHECK(!fetches());
  CHECK(metadata.refreshes > 0);

  CHECK((first.route().node == 1 && second.route().node == 2));
  CHECK(first.route().lane == client::Lane::data);
  CHECK(offsets_of(first) == FetchedOffsets{{0, 0}, {2, 0}});
  CHECK(offsets_of(second) == FetchedOffsets{{1, 0}});
  CHECK(first->topics.at(0).partitions.at(0).partition_max_bytes == 1 << 20);
  CHECK(first->topics.at(0).partitions.at(0).current_leader_epoch == 0);
  CHECK(first->max_bytes == 900'000);
  CHECK(first->min_bytes == 7);
  CHECK(first->max_wait_ms == 123);
}

TEST_CASE_METHOD(Fetching, "a topic without an id is fetched by name") {
  topic_id = {};
  assign({1});
  CHECK(next_fetch().route().versions.max == 12);
}

TEST_CASE_METHOD(Fetching, "partitions that returned records go to the back of the next request") {
  assign({1, 1, 1});
  serve({{0, records_at(0, 3)}});
  const Fetch fetch = next_fetch();
  std::vector<std::int32_t> order;
  for (const auto& entry : fetch->topics.at(0).partitions) order.push_back(entry.partition);
  CHECK(order == std::vector{1, 2, 0});
  CHECK(offsets_of(fetch).at(0) == 3);
}

TEST_CASE_METHOD(Fetching, "fetching stays two answers ahead, and goes on as soon as one is read") {
  config.max_poll_records = 3;
  assign({1, 1});
  serve({{0, records_at(0, 3)}});
  serve({{0, records_at(3, 3)}});
  pass(60s);
  CHECK(!fetches());
  poll();
  CHECK(offsets_of(next_fetch()) == FetchedOffsets{{0, 6}, {1, 0}});
}

TEST_CASE_METHOD(Fetching, "full polls wake the fetcher once per answer, not once per partition") {
  config.max_poll_records = 3;
  assign({1, 1, 1});
  serve({{0, records_at(0, 3)}, {1, records_at(0, 3)}, {2, records_at(0, 3)}});
  for (int polls = 0; polls < 2; ++polls) {
    CHECK(poll().size() == 3);
    CHECK(fifo.take_update().empty());
  }
  CHECK(poll().size() == 3);
  CHECK(fifo.take_update().drained.size() == 3);
}

TEST_CASE_METHOD(Fetching, "fetching goes on although a paused partition keeps the answers that have been read") {
  config.max_poll_records = 3;
  assign({1, 1});
  serve({{0, records_at(0, 3)}, {1, records_at(0, 3)}});
  serve({{0, records_at(3, 3)}, {1, records_at(3, 3)}});
  subscriptions.set_paused(partition(1), true);
  CHECK(!fetches());
  CHECK(poll().size() == 3);
  CHECK(poll().size() == 3);
  CHECK(offsets_of(next_fetch()) == FetchedOffsets{{0, 6}});
}

TEST_CASE_METHOD(Fetching, "a full buffer stops fetching only while something can be drained") {
  config.fetch_buffer_max_bytes = 1000;
  assign({1, 1});
  serve({{0, records_at(0, 1, 5000)}});
  CHECK(!fetches());

  subscriptions.set_paused(partition(0), true);
  CHECK(poll().empty());
  Fetch minimal = next_fetch();
  CHECK(minimal->max_bytes == 1);
  CHECK(offsets_of(minimal) == FetchedOffsets{{1, 0}});
  answer(minimal, {{.partition_index = 1, .records = records_at(0, 1)}});
  CHECK(poll() == std::vector<std::int64_t>{0});
}

TEST_CASE_METHOD(Fetching, "a request that leaves out a partition just paused is not held for long") {
  assign({1, 1});
  subscriptions.set_paused(partition(0), true);
  Fetch soon = next_fetch();
  CHECK(soon->max_wait_ms == 5);
  pass(10s);
  answer(soon, {});
  CHECK(next_fetch()->max_wait_ms == 500);
}

TEST_CASE_METHOD(Fetching, "an answer or error from before a seek or revocation is dropped") {
  assign({1, 1, 1});
  Fetch stale = next_fetch();
  subscriptions.seek(partition(0), {});
  subscriptions.seek(partition(1), {.offset = 9});
  subscriptions.remove(std::vector<TopicPartition>{{"t", 2}});
  if (GENERATE(true, false)) synchronize();
  answer(stale, {{.partition_index = 0, .records = records_at(0, 3)},
                 {.partition_index = 1, .error_code = offset_out_of_range},
                 {.partition_index = 2, .records = records_at(0, 3)}});
  CHECK(poll().empty());
  CHECK(errors.empty());
  CHECK(offsets_of(next_fetch()) == FetchedOffsets{{0, 0}, {1, 9}});
  CHECK(fifo.bytes() == 0);
}

TEST_CASE_METHOD(Fetching, "leader errors are retried from the same offset, and refresh metadata if we are behind") {
  const ErrorCode code = GENERATE(not_leader_or_follower, fenced_leader_epoch, unknown_leader_epoch, unknown_topic_id);
  assign({1});
  answer(next_fetch(), {{.error_code = code}});
  CHECK(!fetches());
  CHECK((metadata.refreshes > 0) == (code != unknown_leader_epoch));
  metadata.set_topic("t", {2}, 1, topic_id);
  pass(200ms);
  const Fetch retried = outbox.take<FetchRequest>();
  CHECK(retried.route().node == 2);
  CHECK(offsets_of(retried) == FetchedOffsets{{0, 0}});
  CHECK((poll().empty() && errors.empty()));
}

TEST_CASE_METHOD(Fetching, "a leader that is older than the position cannot put it out of range") {
  assign({1});
  subscriptions.seek(partition(0), {.offset = 9, .leader_epoch = 1});
  answer(next_fetch(), {{.error_code = offset_out_of_range}});
  CHECK(poll().empty());
  CHECK(partition(0).position.has_value());
  metadata.set_topic("t", {2}, 1, topic_id);
  pass(200ms);
  CHECK(next_fetch().route().node == 2);
}

TEST_CASE_METHOD(Fetching, "the new leader that an error names is passed on") {
  assign({1});
  answer(next_fetch(), {{.error_code = not_leader_or_follower, .current_leader = {2, 5}}});
  CHECK(metadata.hints.at(0).leader == 2);
  CHECK(metadata.hints.at(0).leader_epoch == 5);
}

TEST_CASE_METHOD(Fetching, "a session lists changes, forgets what is left out, and starts over when in doubt") {
  assign({1, 1, 1});
  Fetch opening = next_fetch();
  CHECK((opening->session_id == 0 && opening->session_epoch == 0));
  answer(opening, {{.partition_index = 1, .records = records_at(0, 3)}}, 77);
  subscriptions.set_paused(partition(2), true);
  Fetch incremental = next_fetch();
  CHECK((incremental->session_id == 77 && incremental->session_epoch == 1));
  CHECK(offsets_of(incremental) == FetchedOffsets{{1, 3}});
  CHECK(incremental->forgotten_topics_data.at(0).partitions == std::vector{2});

  std::int32_t id = 77;
  SECTION("a lost answer") { incremental.disconnect(now); }
  SECTION("a wrong epoch") { incremental.reply({.error_code = invalid_fetch_session_epoch}, now); }
  SECTION("throttling") { incremental.reply({.throttle_time_ms = 50, .session_id = 77}, now); }
  SECTION("an evicted session") {
    incremental.reply({.error_code = fetch_session_id_not_found}, now);
    id = 0;
  }
  SECTION("a seek") {
    answer(incremental, {}, 77);
    subscriptions.seek(partition(0), {});
    synchronize();
  }
  pass(200ms);
  const Fetch full = next_fetch();
  CHECK((full->session_id == id && full->session_epoch == 0));
  CHECK(offsets_of(full) == FetchedOffsets{{0, 0}, {1, 3}});
  CHECK(errors.empty());
}

TEST_CASE_METHOD(Fetching, "a session is closed once its broker serves no partition, and when the consumer closes") {
  assign({1, 2});
  Fetch first = next_fetch();
  Fetch second = next_fetch();
  metadata.set_topic("t", {2, 2}, 1, topic_id);
  answer(first, {}, 77);
  answer(second, {}, 88);
  const Fetch waiting = next_fetch();
  Fetch unused = next_fetch();
  CHECK((unused.route().node == 1 && unused->session_id == 77 && unused->session_epoch == -1));
  unused.reply({}, now);

  bool is_done = false;
  fetcher.handle(CloseSessions{[&] { is_done = true; }}, now);
  Fetch last = next_fetch();
  CHECK((last.route().node == 2 && last->session_id == 88 && last->session_epoch == -1 && last->topics.empty()));
  CHECK(last.route().lane != waiting.route().lane);
  CHECK(!is_done);
  last.reply({}, now);
  CHECK(!fetches());
  CHECK(is_done);
}

TEST_CASE_METHOD(Fetching, "a preferred replica serves until it fails, goes or gets old") {
  assign({1});
  metadata.update([](client::Cluster& cluster) {
    cluster.brokers[2] = {};
    cluster.topics["t"].partitions[0].replicas = {1, 2};
  });
  answer(next_fetch(), {{.preferred_read_replica = 2}});
  Fetch from_replica = next_fetch();
  CHECK(from_replica.route().node == 2);

  SECTION("a disconnect") { from_replica.disconnect(now); }
  SECTION("being behind") { answer(from_replica, {{.error_code = offset_out_of_range}}); }
  SECTION("leaving the metadata") {
    answer(from_replica, {});
    metadata.update([](client::Cluster& cluster) { cluster.brokers.erase(2); });
  }
  SECTION("age") {
    pass(config.client.metadata_max_age);
    answer(from_replica, {});
  }
  CHECK(next_fetch().route().node == 1);
  CHECK(poll().empty());
  CHECK(partition(0).position->offset == 0);
}

struct Listing : test::Stepping {
  Listing() { machines = {&watcher, &lister}; }

  void ask(std::map<TopicPartition, Timestamp> times) {
    lister.handle({std::move(times), now + 10s,
                   [this](const auto& some) {
                     for (const auto& one : some) answers.insert(one);
                   }},
                  now);
  }

  ConsumerConfig config{.isolation_level = IsolationLevel::read_committed};
  test::FakeMetadata metadata;
  std::vector<TopicView> views;
  std::vector<Error> reports;
  std::map<TopicPartition, Result<ListedOffset>> answers;
  TopicWatcher watcher{config,
                       {},
                       metadata,
                       {[this](TopicView view) { views.push_back(std::move(view)); },
                        [this](Error error) { reports.push_back(std::move(error)); }}};
  OffsetLister lister{config, metadata, watcher};
};

TEST_CASE_METHOD(Listing, "offsets are asked of each leader, retried after an election, and answered one by one") {
  ask({{{"t", 0}, earliest_timestamp}, {{"t", 1}, 1234}, {{"t", 5}, latest_timestamp}});
  CHECK(metadata.interest.topics == std::set<std::string>{"t"});
  metadata.set_topic("t", {1, 2}, 3);
  auto first = next<ListOffsetsRequest>();
  CHECK((first->replica_id == -1 && first->isolation_level == 1));
  CHECK(first->topics.at(0).partitions.at(0).current_leader_epoch == 3);
  first.reply({.topics = {{"t", {{.partition_index = 0, .error_code = offset_not_available}}}}}, now);
  next<ListOffsetsRequest>().reply({.topics = {{"t", {{.partition_index = 1, .offset = -1}}}}}, now);
  CHECK(answers.at({"t", 1})->offset == -1);

  pass(200ms);
  next<ListOffsetsRequest>().reply({.topics = {{"t", {{.partition_index = 0, .offset = 42}}}}}, now);
  CHECK(answers.at({"t", 0})->offset == 42);
  pass(10s);
  CHECK_THAT(answers.at({"t", 5}).error().message(), mentions("has only 2 partitions"));
  CHECK(metadata.interest.topics.empty());
}

TEST_CASE_METHOD(Listing,
                 "a fault that may pass is an error only once no topic has existed for long, and any other at once") {
  watcher.handle({.own = {"missing", "secret"}, .group = {"theirs"}}, now);
  metadata.refuse_topic("missing", unknown_topic_or_partition);
  metadata.refuse_topic("secret", topic_authorization_failed);
  metadata.refuse_topic("theirs", topic_authorization_failed);
  pass(59s);
  REQUIRE(reports.size() == 1);
  CHECK(reports[0].topic() == "secret");

  metadata.set_topic("secret", {1, 1});
  pass(120s);
  CHECK(reports.size() == 1);
  CHECK(views.back().partition_counts == PartitionCounts{{"secret", 2}});

  watcher.handle({.own = {"missing"}}, now);
  pass(60s);
  REQUIRE(reports.size() == 2);
  CHECK_THAT(reports[1].message(), mentions("'missing' does not exist"));

  metadata.refresh_failure = Error(network_error, "refused");
  pass(180s);
  CHECK(reports.size() == 2);
  metadata.refresh_failure.reset();
  metadata.set_topic("missing", {1});
  step();
  metadata.refresh_failure = Error(sasl_authentication_failed, "refused");
  step();
  CHECK(reports.back().code() == sasl_authentication_failed);
}

TEST_CASE_METHOD(Listing, "a broker may create a topic that is awaited, but none that has been deleted") {
  watcher.handle({.own = {"t"}}, now);
  CHECK(metadata.interest.allow_auto_create);
  metadata.set_topic("t", {1});
  step();
  CHECK(!metadata.interest.allow_auto_create);
  metadata.refuse_topic("t", unknown_topic_or_partition);
  watcher.handle({.own = {"t"}}, now);
  step();
  CHECK(!metadata.interest.allow_auto_create);
}

}  // namespace
}  // namespace weir::consumer
