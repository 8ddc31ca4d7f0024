#include <algorithm>
#include <atomic>
#include <numeric>
#include <stdexcept>

#include <weir/admin.hpp>
#include <weir/streams.hpp>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test::exactly_once_test {
namespace {

namespace ws = weir::streams;
using namespace std::chrono_literals;
using Strings = std::vector<std::string>;
using Hook = std::function<void(const std::string& value)>;

/// Counts the values that it reads, through a repartition topic, and writes every count as text. `hook` sees each
/// count after it has been sent.
ws::Topology counting(const std::string& input, const std::string& output, const Hook& hook) {
  ws::Builder builder;
  auto counts = builder.stream<ws::Ignored, std::string>(input)
                    .group_by([](const auto&, const std::string& value) { return value; })
                    .count({.name = "counts"})
                    .to_stream()
                    .map_values([](std::optional<std::int64_t> count) { return std::to_string(count.value()); });
  counts.to(output);
  counts.for_each([hook](const std::string&, const std::string& count) { hook(count); });
  return builder.build();
}

/// An application over topics of its own, whose input has `keys` different values in turn.
struct Rig {
  static constexpr int keys = 4;

  void write(int rounds) {
    for (int i = 0; i < rounds * keys; ++i) producer.send({.topic = input, .value = std::to_string(i % keys)}).value();
    producer.flush().value();
    written += rounds;
  }

  ws::Application start(const Hook& hook, ws::Listeners listeners = {}) const {
    auto app = ws::Application::open(counting(input, output, hook), config, std::move(listeners)).value();
    app.start().value();
    return app;
  }

  void await_output() const {
    await("all counts", [&] { return std::ssize(read_all(output)) >= std::int64_t{written} * keys; });
  }

  /// Each key must have been counted 1, 2, 3 and so on, with no gap and no repeat.
  void check_output() const {
    std::map<std::string, std::vector<int>> counts;
    for (const Record& record : read_all(output)) counts[*record.key].push_back(std::stoi(*record.value));
    std::vector<int> expected(written);
    std::iota(expected.begin(), expected.end(), 1);
    CHECK(counts.size() == keys);
    for (const auto& [key, seen] : counts) CHECK(seen == expected);
  }

  std::size_t with_aborted() const { return read_all(output, IsolationLevel::read_uncommitted).size(); }

  std::string input = create_topic(2);
  std::string output = create_topic(1);
  Producer producer = Producer::open({.client = client_config()}).value();
  Admin admin = Admin::open(client_config()).value();
  int written = 0;
  ws::Config config = [] {
    ws::Config settings{.client = client_config(), .application_id = unique_name("app")};
    settings.statestore_cache_max_bytes = 0;
    settings.consumer.heartbeat_interval = 200ms;
    settings.producer.linger = 0ms;
    return settings;
  }();
};

void ignore(const std::string& /*count*/) {}

TEST_CASE("Under exactly-once, failed threads and a restart leave no duplicate, and repartition topics are purged") {
  Rig rig;
  rig.config.num_stream_threads = 2;
  rig.config.repartition_purge_interval = 100ms;
  std::atomic<int> seen = 0;
  rig.write(200);
  auto app = rig.start(
      [&](const std::string&) {
        if (const int number = ++seen; number == 150 || number == 600) throw std::runtime_error("out of cheese");
      },
      {.uncaught_error = [](const Error&) { return ws::ErrorResponse::replace_thread; }});
  rig.await_output();
  CHECK(app.close());
  CHECK(seen > 200 * Rig::keys);

  rig.write(50);
  auto again = rig.start(ignore);
  rig.await_output();
  const std::string repartition = rig.config.application_id + "-counts-repartition";
  await("the purge", [&] { return read_all(repartition).empty(); });
  CHECK(again.close());
  rig.check_output();
  CHECK(std::ssize(read_all(rig.input)) == 250 * Rig::keys);
}

TEST_CASE("A thread that loses its open transaction goes on from its last commit, unheard by the listener") {
  Rig rig;
  const auto how =
      GENERATE(as<std::string>(), "fenced", "fenced as a static member", "timed out", "dropped by the group");
  CAPTURE(how);
  if (how == "fenced as a static member") rig.config.consumer.group_instance_id = "host";
  if (how == "timed out") rig.config.producer.transaction_timeout = 3s;
  if (how == "dropped by the group") rig.config.consumer.max_poll_interval = 4s;
  std::atomic<bool> stalled = false;
  std::atomic<bool> released = false;
  auto app = rig.start([&](const std::string& count) {
    if (count == "11" && !stalled.exchange(true)) await("the release", [&] { return released.load(); });
  });
  rig.write(10);
  rig.await_output();
  rig.write(10);
  await("an open transaction", [&] { return stalled && rig.with_aborted() > read_all(rig.output).size(); });

  const auto members = [&] { return rig.admin.describe_group(rig.config.application_id).value().members; };
  if (how.starts_with("fenced")) {
    const std::string client_id = members().at(0).client_id;
    const std::string id = client_id.substr(0, client_id.find("-StreamThread")) + "-1";
    Producer::open({.client = client_config(), .transactional_id = id}).value().init_transactions().value();
  } else if (how == "timed out") {
    // Only the coordinator's marker can follow the records of a thread that is stalled.
    const auto last = [&] { return read_all(rig.output, IsolationLevel::read_uncommitted).back().offset; };
    await("the abort", [&] { return rig.admin.end_offsets({{rig.output, 0}}).value().begin()->second > last() + 1; });
  } else {
    await("the group to drop the thread", [&] { return members().empty(); });
  }
  released = true;
  rig.await_output();
  CHECK(app.close());
  CHECK(!app.error());
  rig.check_output();
  CHECK(rig.with_aborted() > std::size_t{20} * Rig::keys);
}

TEST_CASE("Threads come and go under load without a duplicate") {
  Rig rig;
  if (GENERATE(false, true)) {
    rig.config.consumer.group_instance_id = "host";
    // Beyond the test's patience, should a removed thread keep its place.
    rig.config.consumer.session_timeout = 5min;
  }
  auto app = rig.start(ignore);
  const auto await_threads = [&](std::size_t count) {
    await("the group to settle", [&] {
      rig.write(1);
      const auto group = rig.admin.describe_group(rig.config.application_id);
      const auto has_work = [](const MemberDescription& member) { return !member.assignment.empty(); };
      return group && group->members.size() == count && std::ranges::all_of(group->members, has_work) &&
             app.state() == ws::State::running;
    });
    CHECK(app.stream_thread_count() == static_cast<std::int32_t>(count));
  };
  await_threads(1);
  app.add_stream_thread().value();
  await_threads(2);
  app.remove_stream_thread().value();
  await_threads(1);
  rig.await_output();
  CHECK(app.close());
  rig.check_output();
}

TEST_CASE("A static member that restarts within its session gets its tasks back, and disturbs nobody") {
  Rig rig;
  rig.config.consumer.session_timeout = 5min;
  const auto owners = [&] {
    std::map<std::string, std::vector<TopicPartition>> partitions;
    const auto group = rig.admin.describe_group(rig.config.application_id);
    if (!group || group->state != "Stable") return partitions;
    for (const auto& member : group->members) {
      if (!member.assignment.empty()) partitions[member.group_instance_id.value()] = member.assignment;
    }
    return partitions;
  };
  std::atomic<int> moves = 0;
  rig.config.consumer.group_instance_id = "stays";
  rig.config.client.log_level = LogLevel::info;
  rig.config.client.log_sink = [&](const LogEvent& event) {
    if (event.message.starts_with("task ") && event.message.find(" moves ") != std::string_view::npos) ++moves;
  };
  auto staying = rig.start(ignore);
  rig.config.consumer.group_instance_id = "restarts";
  rig.config.client = client_config();
  std::optional<ws::Application> restarting = rig.start(ignore);
  await("both to have their tasks", [&] {
    auto now = owners();
    return now["stays-1"].size() == 2 && now["restarts-1"].size() == 2 && staying.state() == ws::State::running;
  });
  rig.write(10);
  rig.await_output();
  const auto before = owners();
  const int moves_before = moves;

  restarting->close().value();
  restarting.reset();
  rig.write(10);
  restarting.emplace(rig.start(ignore));
  rig.await_output();
  await("a stable group", [&] { return !owners().empty(); });
  CHECK(owners() == before);
  CHECK(moves == moves_before);
  rig.check_output();
}

TEST_CASE("Records that cannot be read, processed or written reach the dead-letter topic with their bytes") {
  Rig rig;
  const bool exactly_once = GENERATE(true, false);
  const auto output = create_topic(1, {{"max.message.bytes", "2000"}});
  const auto dead = rig.config.errors_dead_letter_queue_topic_name = create_topic(1);
  rig.config.deserialization_exception_handler = rig.config.processing_exception_handler =
      rig.config.production_exception_handler = ws::Handling::dead_letter;
  if (!exactly_once) rig.config.processing_guarantee = ws::ProcessingGuarantee::at_least_once;
  const std::vector<HeaderView> headers{{"trace", "7"}};
  for (const NullableBytes value : std::vector<NullableBytes>{"first", std::nullopt, "bad", "large", "last"}) {
    rig.producer.send({.topic = rig.input, .partition = 0, .key = "k", .value = value, .headers = headers}).value();
  }
  rig.producer.flush().value();

  ws::Builder builder;
  builder.stream<std::string, std::string>(rig.input)
      .map_values([](const std::string& value) {
        if (value == "bad") throw std::runtime_error("out of cheese");
        return value == "large" ? std::string(3000, 'x') : value;
      })
      .to(output);
  auto app = ws::Application::open(builder.build(), rig.config).value();
  app.start().value();
  Observer(rig.config.application_id).await_drained({rig.input});
  CHECK(app.close());
  await("the markers", [&] { return read_all(output).size() >= 2 && read_all(dead).size() >= 3; });

  Strings written;
  for (const Record& record : read_all(output)) written.push_back(*record.value);
  CHECK(written == Strings{"first", "last"});
  Strings letters;
  for (const Record& record : read_all(dead)) {
    CHECK(record.headers.front() == Header{"trace", "7"});
    letters.push_back(*record.key + "=" + record.value.value_or("null") + "@" + *record.headers.back().value);
  }
  CHECK(letters == Strings{"k=null@1", "k=bad@2", "k=large@3"});
}

}  // namespace
}  // namespace weir::test::exactly_once_test
