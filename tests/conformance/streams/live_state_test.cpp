#include <atomic>
#include <thread>

#include <weir/admin.hpp>
#include <weir/streams.hpp>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test::live_state_test {
namespace {

namespace ws = weir::streams;
using namespace std::chrono_literals;
using enum ws::Availability;
using Text = std::string;
using Stage = ws::RestoreProgress::Stage;

constexpr std::int32_t partitions = 4;
constexpr int keys = 40;

ws::Config new_config() {
  return {.client = client_config(),
          .application_id = unique_name("app"),
          .commit_interval = 100ms,
          .consumer = {.heartbeat_interval = 200ms}};
}

/// Writes `value` for each key, `rounds` times.
void write(const Text& topic, int rounds, const Text& value = "v") {
  auto producer = Producer::open({.client = client_config()}).value();
  for (int i = 0; i < rounds * keys; ++i) {
    const Text key = std::to_string(i % keys);
    producer.send({.topic = topic, .key = key, .value = value}).value();
  }
  producer.flush().value();
}

ws::Topology counting(const Text& input) {
  ws::Builder builder;
  builder.stream<Text, Text>(input).group_by_key().count({.name = "counts", .caching = false});
  return builder.build();
}

/// A started instance that notes what it restores.
class Member {
 public:
  Member(const ws::Topology& topology, ws::Config config, Text endpoint = {}) : server(std::move(endpoint)) {
    config.application_server = server;
    const auto note = [this](const ws::RestoreProgress& progress) {
      if (progress.stage != Stage::finished) return;
      restored += progress.records;
      ++restores;
    };
    app.emplace(ws::Application::open(topology, config, {.restore_progress = note}).value());
    app->start().value();
  }

  ws::ReadOnlyKeyValueStore<Text, std::int64_t> counts() const {
    return app->store<Text, std::int64_t>("counts").value();
  }

  /// The partitions that it answers for.
  std::int64_t owned() const {
    const auto missing = counts().all().value().missing;
    return !missing.empty() && missing.front().partition < 0 ? 0 : partitions - std::ssize(missing);
  }

  const Text server;
  std::atomic<std::int64_t> restored = 0;
  std::atomic<int> restores = 0;
  std::optional<ws::Application> app;
};

void await_counts(const std::vector<const Member*>& members, std::int64_t expected) {
  await("a count of " + std::to_string(expected) + " for each key", [&] {
    std::int64_t right = 0;
    for (const Member* member : members) {
      const auto page = member->counts().all().value();
      right += std::ranges::count(page.entries, expected, &ws::Entry<Text, std::int64_t>::value);
    }
    return right == keys;
  });
}

void await_halves(const Member& one, const Member& other) {
  await("two tasks on each instance", [&] { return one.owned() == 2 && other.owned() == 2; });
}

class Lookup final : public ws::Processor<Text, Text> {
  void process(const ws::Record<Text, Text>& record) override {
    context().store<Text, Text>("seen").put(record.key,
                                            context().store<Text, Text>("names").get(record.key).value_or("none"));
  }
};

TEST_CASE("A global table is loaded before any input, stays current, and resumes from the disk") {
  const auto names = create_topic(3);
  const auto input = create_topic(2);
  ws::Builder builder;
  builder.global_table<Text, Text>(names, {}, {.name = "names"});
  builder.add_store<Text, Text>({.name = "seen", .logging = false});
  builder.stream<Text, Text>(input).process([] { return std::make_unique<Lookup>(); }, {"seen"});
  auto config = new_config();
  config.client.metadata_max_age = 500ms;
  config.processing_guarantee =
      GENERATE(ws::ProcessingGuarantee::at_least_once, ws::ProcessingGuarantee::exactly_once_v2);

  std::optional<Member> member;
  const auto await_all = [&](const Text& store, const Text& value) {
    await("'" + value + "' for each key in " + store, [&] {
      const auto page = member->app->store<Text, Text>(store).value().all().value();
      return std::ranges::count(page.entries, value, &ws::Entry<Text, Text>::value) == keys;
    });
  };
  write(names, 100, "old");
  write(names, 1, "first");
  write(input, 1);
  member.emplace(builder.build(), config);
  await_all("seen", "first");
  CHECK(member->restored == 101 * keys);

  write(names, 1, "second");
  await_all("names", "second");
  write(input, 1);
  await_all("seen", "second");

  member.reset();
  write(names, 1, "third");
  member.emplace(builder.build(), config);
  await("RUNNING", [&] { return member->app->state() == ws::State::running; });
  CHECK(member->restored == keys);
  CHECK(member->app->store<Text, Text>("names")->get("7")->value == "third");

  Admin::open(client_config())->create_partitions(names, 5).value();
  write(names, 1, "fourth");
  await_all("names", "fourth");
  CHECK(member->app->close());
}

TEST_CASE("A global table's topic must exist") {
  ws::Builder builder;
  const auto topic = unique_name("missing");
  builder.global_table<Text, Text>(topic);
  const auto outcome = ws::Application::open(builder.build(), new_config())->run({});
  CHECK(outcome.error().code() == ErrorCode::missing_source_topic);
  CHECK(outcome.error().topic() == topic);
}

TEST_CASE("Two instances answer for their own keys and name each other for the rest, also while they rebalance") {
  const auto input = create_topic(partitions);
  const auto config = new_config();
  write(input, 3);
  Member one(counting(input), config, "one:1");
  await_counts({&one}, 3);
  CHECK_THAT((one.app->store<Text, Text>("counts").error().message()), mentions("other key or value types"));

  const auto counts = one.counts();
  std::atomic<int> wrong = 0;
  std::optional<std::jthread> asker(std::in_place, [&](const std::stop_token& stop) {
    for (int i = 0; !stop.stop_requested(); ++i) {
      const auto answer = counts.get(std::to_string(i % keys));
      wrong += !answer || (answer->location.availability == local && answer->value != 3) ||
               (answer->location.availability == remote && answer->location.application_server != "two:2");
      std::this_thread::sleep_for(100us);
    }
  });
  Member two(counting(input), config, "two:2");
  await_halves(one, two);
  for (int key = 0; key < keys; ++key) {
    const auto first = counts.get(std::to_string(key)).value();
    const auto second = two.counts().get(std::to_string(key)).value();
    const bool on_first = first.location.availability == local;
    CHECK((on_first ? first : second).value == 3);
    CHECK((on_first ? second : first).location ==
          ws::Location{remote, first.location.partition, on_first ? one.server : two.server});
  }
  CHECK(two.app->close());
  await_counts({&one}, 3);
  asker.reset();
  CHECK(wrong == 0);

  one.app.reset();
  CHECK(counts.get("0").error().code() == ErrorCode::closed);
}

TEST_CASE("Failover to a standby restores only the tail") {
  const auto input = create_topic(partitions);
  auto config = new_config();
  config.num_standby_replicas = 1;
  config.num_stream_threads = 2;
  // Nothing public tells how far a standby is.
  std::atomic<int> followed = 0;
  auto topology = counting(input);
  graph_of(topology).stores.front().check_restored = [&](const RecordView&) -> Result<void> {
    ++followed;
    return {};
  };
  Member one(topology, config);
  Member two(topology, config);
  await_halves(one, two);
  write(input, 500);
  await("the standbys to catch up", [&] { return followed >= 500 * keys; });

  write(input, 1);
  CHECK(one.app->close());
  await_counts({&two}, 501);
  CHECK(two.restored <= keys);
}

TEST_CASE("A new instance warms its tasks up before they move, and the others never stop") {
  const auto input = create_topic(partitions);
  auto config = new_config();
  config.acceptable_recovery_lag = 0;
  config.probing_rebalance_interval = 1s;
  write(input, 200);
  Member one(counting(input), config);
  await_counts({&one}, 200);

  Member two(counting(input), config);
  await_halves(one, two);
  CHECK(two.restored == 0);
  CHECK(one.restores == partitions);
  write(input, 1);
  await_counts({&one, &two}, 201);
}

}  // namespace
}  // namespace weir::test::live_state_test
