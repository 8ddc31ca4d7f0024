#include <atomic>
#include <ctime>
#include <list>

#include "tests/conformance/outages/relay.hpp"
#include "tests/conformance/outages/workloads.hpp"
#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

// One thread that spins would use all six seconds of an outage.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr std::clock_t most_idle_cpu_ms = 3'000;
#else
constexpr std::clock_t most_idle_cpu_ms = 1'000;
#endif

/// Clients of every kind at work behind one relay, with timeouts so short that an outage of seconds crosses them.
class Fleet {
 public:
  static constexpr std::int32_t partitions = 10;

  Fleet() {
    std::vector protocols{GroupProtocol::classic};
    if (broker_is_at_least(4, 0)) protocols.push_back(GroupProtocol::consumer);
    for (const GroupProtocol protocol : protocols) {
      ConsumerConfig config = member_config(protocol, cluster_);
      config.auto_commit_interval = 100ms;
      add_consumer(config).subscribe({topic_}).value();
    }
    using enum streams::ProcessingGuarantee;
    for (const auto guarantee : {at_least_once, exactly_once_v2}) {
      const auto count = [this, &counter = counts_.emplace_back()](std::string_view value) {
        counter += is_latest(value);
      };
      const streams::Config config{.client = cluster_,
                                   .application_id = unique_name("app"),
                                   .processing_guarantee = guarantee,
                                   .state_dir = directory_.path(),
                                   .producer = {.transaction_timeout = 1min}};
      applications_.push_back(streams::Application::open(counting(topic_, count), config).value());
      applications_.back().start().value();
    }
  }

  /// One more, which has yet to find its positions.
  void add_latecomer() {
    std::vector<TopicPartition> all;
    all.reserve(partitions);
    for (std::int32_t number = 0; number < partitions; ++number) all.push_back({topic_, number});
    add_consumer(consumer_config("", cluster_)).assign(all).value();
  }

  void send_round() {
    const std::string round = std::to_string(++round_);
    for (std::atomic<int>& count : counts_) count = 0;
    for (std::int32_t number = 0; number < partitions; ++number)
      producer_.send({.topic = topic_, .partition = number, .key = "key", .value = round}).value();
  }

  /// Returns whether all have read the latest round.
  bool poll() {
    for (auto& [consumer, count] : consumers_) {
      const auto records = consumer.poll(20ms);
      if (!records && records.error().recovery() != Recovery::retry) FAIL(records.error().message());
      if (!records) continue;
      for (const RecordView& record : *records) *count += is_latest(*record.value);
    }
    return std::ranges::all_of(counts_, [&](const std::atomic<int>& count) { return count >= partitions; });
  }

  Relay relay;
  LogLines log;

 private:
  ClientConfig impatient() {
    ClientConfig config = relay.client_config();
    log.capture(config);
    config.log_level = LogLevel::warn;
    config.request_timeout = config.socket_connection_setup_timeout = 2s;
    return config;
  }

  bool is_latest(std::string_view value) const { return value == std::to_string(round_.load()); }

  Consumer& add_consumer(const ConsumerConfig& config) {
    return consumers_.emplace_back(Consumer::open(config).value(), &counts_.emplace_back()).first;
  }

  const ClientConfig cluster_ = impatient();
  const std::string topic_ = create_topic(partitions);
  TemporaryDirectory directory_;
  std::atomic<int> round_ = 0;
  /// For each reader, the records of the latest round.
  std::list<std::atomic<int>> counts_;
  Producer producer_ = Producer::open({.client = cluster_}).value();
  std::list<std::pair<Consumer, std::atomic<int>*>> consumers_;
  std::list<streams::Application> applications_;
};

TEST_CASE("in an outage the clients idle and say little, and afterwards they go on") {
  using Clock = std::chrono::steady_clock;
  const Outage outage = GENERATE(Outage::refusing, Outage::silent);
  Fleet fleet;
  fleet.send_round();
  repeat_until("all were at work", [&] { return fleet.poll(); });

  const std::size_t lines_before = fleet.log.count("");
  const std::clock_t cpu_before = std::clock();
  fleet.relay.set(outage);
  fleet.add_latecomer();
  fleet.send_round();
  for (const auto end = Clock::now() + 6s; Clock::now() < end;) fleet.poll();
  const std::clock_t cpu_ms = (std::clock() - cpu_before) * 1000 / CLOCKS_PER_SEC;
  const std::size_t lines = fleet.log.count("") - lines_before;
  CHECK(cpu_ms < most_idle_cpu_ms);
  // About one for each connection pool and each stall, and none for each partition or attempt.
  CHECK(lines <= 25);
  CHECK(fleet.log.count("no progress for") >= 1);
  CHECK(fleet.log.count("no position yet") == 1);

  fleet.relay.set(Outage::none);
  const auto healed = Clock::now();
  repeat_until("all had caught up", [&] { return fleet.poll(); });
  // Less than the session timeout of any classic member, so nobody has sat one out.
  const auto recovery_ms = (Clock::now() - healed) / 1ms;
  CHECK(recovery_ms < 20'000);
}

TEST_CASE("an instance that is cut off stops answering queries before the group drops it, and answers again later") {
  const std::string topic = create_topic(1);
  Relay relay;
  streams::Config config{.client = relay.client_config(),
                         .application_id = unique_name("app"),
                         .consumer = {.session_timeout = 4s, .heartbeat_interval = 200ms}};
  config.client.log_level = LogLevel::off;
  auto application = streams::Application::open(counting(topic), config).value();
  application.start().value();
  const auto counts = application.store<std::string, std::int64_t>("counts").value();
  const auto answers = [&] { return counts.get("key").value().location.availability == streams::Availability::local; };
  await("an answer", answers);

  relay.set(Outage::silent);
  Admin admin = Admin::open(client_config()).value();
  await("the session to end", [&] { return admin.describe_group(config.application_id).value().members.empty(); });
  CHECK(!answers());
  relay.set(Outage::none);
  await("an answer", answers);
}

}  // namespace
}  // namespace weir::test
