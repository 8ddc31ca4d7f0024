// Topics that come and go: forgotten when idle, created only for a record, and created again in another shape.

#include <map>
#include <set>
#include <string>

#include "client/src/metadata/metadata_updater.hpp"
#include "protocol/src/messages/metadata.hpp"
#include "tests/producer/support/rig.hpp"
#include "tests/support/allocation_counter.hpp"
#include "tests/support/catch.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using Asker = producer::TopicWatcher::Asker;
using Names = std::set<std::string>;

constexpr Uuid second_id{{2}};

void pass_time(ProducerRig& rig, client::Millis duration) {
  for (const client::Time end = rig.now + duration; rig.now < end;) rig.step(10s);
}

/// Accepts every request, and gives the values that each partition has received.
std::map<std::int32_t, Strings> accept_all(ProducerRig& rig) {
  std::map<std::int32_t, Strings> stored;
  while (rig.requests() > 0) {
    Produce request = rig.take();
    CHECK(request->topic_data.at(0).topic_id == second_id);
    for (const auto& data : request->topic_data.at(0).partition_data) {
      for (const std::string& value : values_of(*data.records)) stored[data.index].push_back(value);
    }
    rig.accept(std::move(request), 0);
  }
  return stored;
}

TEST_CASE("an idle topic is forgotten, and its next batch does not look like a repeat of its first") {
  ProducerRig rig;
  rig.watcher.look_up("t", Asker::record);
  rig.watcher.look_up("missing", Asker::query);
  rig.metadata.refuse_topic("missing", ErrorCode::unknown_topic_or_partition);
  rig.warm_up();
  pass_time(rig, rig.config.metadata_max_idle - 10s);
  CHECK(rig.metadata.interest.topics == Names{"missing", "t"});
  pass_time(rig, rig.config.metadata_max_idle);
  CHECK(rig.metadata.interest.topics.empty());
  CHECK(rig.sender.next_deadline() == client::never);
  CHECK(rig.add("early") == producer::Appended::unknown_partition);

  rig.lead({1});
  rig.send({"again"});
  const protocol::BatchHeader header = header_of(bytes_of(rig.take()));
  CHECK(header.base_sequence == 0);
  CHECK(header.producer_epoch == 1);
}

TEST_CASE("a topic is kept while it is used or has records, and their callbacks outlive it") {
  ProducerRig rig({.linger = {}, .delivery_timeout = 10h, .metadata_max_idle = 1min});
  rig.watcher.look_up("t", Asker::record);
  for (int offset = 0; offset < 10; ++offset) {
    rig.send({"used"});
    rig.accept(rig.take(), offset);
    pass_time(rig, 50s);
  }
  rig.send({"slow"});
  pass_time(rig, 10min);
  REQUIRE(rig.metadata.interest.topics == Names{"t"});

  rig.runs_callbacks = false;
  rig.accept(rig.take(), 10);
  pass_time(rig, 2min);
  REQUIRE(rig.metadata.interest.topics.empty());
  CHECK(rig.deliveries.run_callbacks() == 1);
  CHECK(rig.reports.back().partition == 0);
}

TEST_CASE("only a record that waits lets the broker create its topic") {
  const bool is_allowed = GENERATE(true, false);
  ProducerRig rig({.linger = {}, .allow_auto_create_topics = is_allowed});
  rig.watcher.look_up("t", Asker::query);
  rig.warm_up();
  pass_time(rig, 1min);
  CHECK(rig.metadata.creatable.empty());
  rig.send({"waits"});
  rig.refuse(rig.take(), ErrorCode::unknown_topic_id);
  CHECK(rig.metadata.creatable.contains("t") == is_allowed);
}

TEST_CASE("each new topic costs the same, however many the producer has") {
  const auto cost_of = [](int topics) {
    ProducerRig rig;
    client::MetadataUpdater metadata(rig.config.client, {});
    producer::TopicWatcher watcher(rig.config, metadata, rig.accumulator, rig.progress);
    std::size_t names_asked = 0;
    const std::uint64_t before = allocation_count();
    for (int number = 0; number < topics; ++number) {
      const std::string name = "topic-" + std::to_string(number);
      watcher.look_up(name, Asker::record);
      metadata.poll(rig.now, rig.outbox);
      auto sent = rig.outbox.take<protocol::MetadataRequest>();
      names_asked += sent->topics->size();
      sent.reply({.brokers = {{1, "one", 9092}}, .topics = {{.name = name, .partitions = {{.leader_id = 1}}}}},
                 rig.now);
      watcher.poll(rig.now, rig.outbox);
    }
    CHECK(names_asked == static_cast<std::size_t>(topics));
    CHECK(watcher.view("topic-0", 0).partition_count == 1);
    return allocation_count() - before;
  };
  CHECK(cost_of(1000) < 11 * cost_of(100));
}

TEST_CASE("records that wait go, in order, to their keys' partitions in a topic that is created again") {
  const Compression codec = GENERATE(Compression::none, Compression::lz4);
  const std::size_t count = GENERATE(1, 3, 11);
  ProducerRig rig({.compression_type = codec, .linger = {}});
  rig.lead(std::vector<client::NodeId>(8, 1));
  std::map<std::string, std::string> key_of;
  const auto add_round = [&](const std::string& round) {
    for (char letter = 'a'; letter <= 't'; ++letter) {
      const std::string key(1, letter);
      key_of[key + round] = key;
      REQUIRE(rig.add(key + round, std::nullopt, key) == producer::Appended::yes);
    }
  };
  add_round("1");
  rig.step();
  Produce under_way = rig.take();
  add_round("2");
  rig.step();
  add_round("3");

  rig.lead(std::vector<client::NodeId>(count, 1), second_id);
  rig.step();
  CHECK(rig.add("would overtake") == producer::Appended::unknown_partition);
  CHECK(rig.requests() == 0);
  rig.refuse(std::move(under_way), ErrorCode::unknown_topic_id);
  add_round("4");
  rig.step(1s);

  std::map<std::string, std::string> seen;
  for (const auto& [partition, values] : accept_all(rig)) {
    for (const std::string& value : values) {
      const std::string& key = key_of.at(value);
      CHECK(std::cmp_equal(producer::hash_key(Partitioner::murmur2, key).value() % count, partition));
      seen[key] += value.back();
    }
  }
  CHECK(seen.size() == 20);
  for (const auto& [key, rounds] : seen) CHECK(rounds == "1234");
  CHECK(rig.reports.size() == 80);
  for (const Report& report : rig.reports) {
    CHECK_FALSE(report.error);
    CHECK(std::cmp_equal(producer::hash_key(Partitioner::murmur2, key_of.at(report.value)).value() % count,
                         report.partition));
  }
  CHECK(rig.memory.used() == 0);
}

TEST_CASE("a record that names its partition keeps it in the new topic, or fails at once") {
  ProducerRig rig({.linger = 1s});
  rig.lead({1, 1, 1, 1});
  rig.add("stays", 1, "abc");
  rig.add("fails", 3, "abc");
  // murmur2("abc") is 479470107: partition 3 of 4, and 0 of 3.
  rig.add("moves", std::nullopt, "abc");
  rig.lead({1, 1, 1}, second_id);
  rig.step();
  REQUIRE(rig.reported_values() == Strings{"fails"});
  CHECK_THAT(rig.reports[0].error.value().message(), mentions("created again with 3 partitions"));
  CHECK(accept_all(rig) == std::map<std::int32_t, Strings>{{0, {"moves"}}, {1, {"stays"}}});
}

TEST_CASE("a batch that the new topic may hold is repeated as it is") {
  ProducerRig rig;
  rig.lead({1, 1, 1, 1});
  rig.send({"perhaps"});
  rig.take().disconnect(rig.now);
  rig.lead({1, 1}, second_id);
  rig.step(1s);
  const protocol::BatchHeader header = header_of(bytes_of(rig.take()));
  CHECK(header.producer_epoch == 0);
  CHECK(header.base_sequence == 0);
}

}  // namespace
}  // namespace weir::test
