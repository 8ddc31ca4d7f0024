#include <chrono>

#include <weir/admin.hpp>
#include <weir/streams.hpp>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test::sources_and_takeover_test {
namespace {

namespace ws = weir::streams;
using namespace std::chrono_literals;

struct Cluster {
  Cluster() { config.client.metadata_max_age = 200ms; }

  /// Counts equal lines, through a repartition topic.
  ws::Topology count_lines(const std::string& store, const auto& source) const {
    ws::Builder builder;
    builder.stream<ws::Ignored, std::string>(source)
        .group_by([](const auto&, const std::string& line) { return line; })
        .count({.name = store});
    return builder.build();
  }

  ws::Application start(const ws::Topology& topology) const {
    auto app = ws::Application::open(topology, config).value();
    app.start().value();
    return app;
  }

  /// Returns the error that stopped it, if it did not get to run.
  std::optional<Error> try_start(const ws::Topology& topology) const {
    auto app = start(topology);
    await("a start or a failure", [&] { return app.state() == ws::State::running || app.error(); });
    return app.error();
  }

  void add_topic(const std::string& name, std::int32_t partitions) {
    admin.create_topic({.name = name, .partitions = partitions}).value();
    for (std::int32_t i = 0; i < partitions; ++i)
      producer.send({.topic = name, .partition = i, .value = "line"}).value();
    producer.flush().value();
  }

  std::string id = unique_name("app");
  ws::Config config{.client = client_config(),
                    .application_id = id,
                    .commit_interval = 100ms,
                    .consumer = {.heartbeat_interval = 200ms}};
  Admin admin = Admin::open(client_config()).value();
  Producer producer = Producer::open({.client = client_config(), .allow_auto_create_topics = false}).value();
};

TEST_CASE_METHOD(Cluster, "A pattern follows topics as they come and go, but not the internal ones", "[pattern]") {
  config.num_stream_threads = 2;
  auto app = start(count_lines("counts", ws::TopicPattern{id + "-.*"}));
  await("a start without matches", [&] { return app.state() == ws::State::running; });
  Observer observer(id);
  const auto await_count = [&](const std::string& input, std::int64_t count) {
    await("the input to be read", [&] { return app.error() || observer.committed(input) > 0; });
    if (const auto error = app.error()) FAIL(error->message());
    observer.await_drained({input, id + "-counts-repartition"});
    CHECK(observer.latest_counts(id + "-counts-changelog") == Counts{{"line", count}});
  };
  add_topic(id + "-a", 2);
  await_count(id + "-a", 2);
  add_topic(id + "-b", 3);
  await_count(id + "-b", 5);
  admin.delete_topic(id + "-b").value();
  add_topic(id + "-c", 1);
  await_count(id + "-c", 6);
  CHECK(observer.committed(id + "-counts-changelog") == 0);
  app.close().value();
}

TEST_CASE_METHOD(Cluster, "A renamed store stops the start, unless that is allowed", "[takeover]") {
  const std::string input = unique_name("lines");
  add_topic(input, 2);
  auto first = start(count_lines("old", input));
  await("RUNNING", [&] { return first.state() == ws::State::running; });
  Observer(id).await_drained({input, id + "-old-repartition"});
  first.close().value();

  const auto refusal = try_start(count_lines("new", input));
  REQUIRE(refusal);
  CHECK_THAT(refusal->message(), mentions(id + "-new-changelog") && mentions(id + "-old-changelog") &&
                                     mentions("allow.missing.changelogs"));
  CHECK(!admin.describe_topic(id + "-new-repartition"));

  config.allow_missing_changelogs = true;
  CHECK(!try_start(count_lines("new", input)));
}

TEST_CASE_METHOD(Cluster, "The changelog of an application with a longer id does not stop the start", "[takeover]") {
  const std::string input = create_topic(2);
  add_topic(id + "-count-x-changelog", 2);
  for (const std::string& group : {id, id + "-count"}) admin.alter_group_offsets(group, {{{input, 0}, {0}}}).value();
  CHECK(!try_start(count_lines("new", input)));
}

/// Joins under the protocol name of Java's Kafka Streams, which is all that a broker compares.
struct JavaProtocol final : PartitionAssignor {
  std::string name() const override { return "stream"; }
  Result<GroupAssignment> assign(const PartitionCounts& topics, std::span<const GroupMember> members) override {
    return range_assignor()->assign(topics, members);
  }
};

TEST_CASE_METHOD(Cluster, "A Java application that still runs under the same id is named as the cause", "[takeover]") {
  const std::string input = create_topic(1);
  auto java = Consumer::open({.client = client_config(), .group_id = id, .partition_assignment_strategy = {[] {
                                                                           return std::make_unique<JavaProtocol>();
                                                                         }}})
                  .value();
  java.subscribe({input}).value();
  await("the other member", [&] { return java.poll(20ms) && !java.assignment().empty(); });

  const auto refusal = try_start(count_lines("counts", input));
  REQUIRE(refusal);
  CHECK(refusal->code() == ErrorCode::inconsistent_group_protocol);
  CHECK_THAT(refusal->message(), mentions("Java Kafka Streams") && mentions(id));
}

}  // namespace
}  // namespace weir::test::sources_and_takeover_test
