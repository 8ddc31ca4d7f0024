#include "tests/model/clients.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <ranges>
#include <utility>

#include "tests/model/stage.hpp"
#include "tests/support/catch.hpp"

namespace weir::model {
namespace {

using namespace std::chrono_literals;
using Log = std::map<Journal::Place, std::string>;

/// Producers of events, with seeded settings, and whatever else a test adds.
class ClientTrial : public Trial {
 public:
  explicit ClientTrial(int its_seed) : Trial(its_seed), simulator(draw_options()) {
    for (const char* topic : {"events", "copies"}) simulator.cluster().create_topic(topic, partitions).value();
    for (int number = 1; number <= 2; ++number) {
      ProducerConfig config = producer_config();
      if (number == 2) config.delivery_timeout = 2s;
      simulator.add_process("producer " + std::to_string(number),
                            [this, config](const std::stop_token& stop) { produce_events(config, journal, stop); });
    }
  }

  ~ClientTrial() { report_simulation(faults_, simulator.trace()); }

  ProducerConfig producer_config() {
    return {.client = client_config(),
            .compression_type = pick<Compression>({Compression::none, Compression::lz4}),
            .linger = pick<std::chrono::milliseconds>({0ms, 5ms, 100ms}),
            .batch_size = pick<std::int32_t>({1, 100, 1 << 14}),
            .transaction_timeout = 2'500ms};
  }

  ConsumerConfig consumer_config(const std::string& group, GroupProtocol protocol) {
    ConsumerConfig config{.client = client_config(), .group_id = group, .group_protocol = protocol};
    config.auto_offset_reset = OffsetReset::earliest;
    config.enable_auto_commit = percent(50);
    config.auto_commit_interval = 200ms;
    config.max_poll_records = pick<std::int32_t>({3, 500});
    if (protocol == GroupProtocol::consumer) return config;
    config.session_timeout = 1'500ms;
    config.heartbeat_interval = 300ms;
    if (is_cooperative_) config.partition_assignment_strategy = {cooperative_sticky_assignor};
    return config;
  }

  void add_readers(const std::string& topic, GroupProtocol protocol, int count) {
    const bool is_static = percent(25);
    for (int number = 1; number <= count; ++number) {
      const std::string name = "reader " + std::to_string(number);
      ConsumerConfig config = consumer_config("readers", protocol);
      if (is_static && protocol == GroupProtocol::classic) config.group_instance_id = "r" + std::to_string(number);
      simulator.add_process(
          name, [this, config, topic](const std::stop_token& stop) { consume_topic(config, topic, journal, stop); });
    }
  }

  void inject_faults() {
    faults_ = simulator.inject({.count = 60});
    journal.is_input_over = true;
    // Until the last delivery has ended.
    testing::sleep_for(3s);
  }

  Log log_of(const std::string& topic) {
    Log log;
    const std::vector<Record> records = simulator.cluster().read(topic).value();
    for (const Record& record : records) log[{record.partition, record.offset}] = *record.value;
    return log;
  }

  void check_writes() {
    const Log log = log_of("events");
    REQUIRE(!journal.acknowledged.empty());
    std::map<std::int64_t, Journal::Place> places;
    std::map<std::pair<int, std::int32_t>, std::int64_t> latest;
    for (const auto& [place, value] : log) {
      const std::int64_t number = std::stoll(value);
      if (!places.emplace(number, place).second) simulator.fail("event " + value + " is in the log twice");
      if (journal.not_persisted.contains(number)) simulator.fail("event " + value + " was said not to be in the log");
      std::int64_t& before = latest[{journal.senders.at(number), place.partition}];
      if (std::exchange(before, number) > number) simulator.fail("event " + value + " is out of order");
    }
    for (const auto& [number, place] : journal.acknowledged) {
      const auto found = places.find(number);
      if (found != places.end() && (place.offset < 0 || found->second == place)) continue;
      simulator.fail("event " + std::to_string(number) + " is not where it was acknowledged");
    }
  }

  void check_reads(const std::string& topic) {
    simulator.run_until("the readers have read all of " + topic,
                        [&] { return journal.read[topic].size() >= log_of(topic).size(); });
    const Log log = log_of(topic);
    CHECK((journal.read[topic] == log));
    for (const Journal::Run& run : journal.runs) {
      if (run.places.empty()) continue;
      auto next = log.find(run.places.front());
      for (const Journal::Place& place : run.places) {
        if (next == log.end() || next++->first != place) simulator.fail("a member has skipped or repeated a record");
      }
    }
  }

  Journal journal;
  testing::Simulator simulator;

 private:
  testing::SimulatorOptions draw_options() {
    testing::SimulatorOptions options{.seed = static_cast<std::uint64_t>(seed())};
    options.cluster.configs = {{"group.consumer.session.timeout.ms", "1500"},
                               {"group.consumer.heartbeat.interval.ms", "300"},
                               {"transaction.version", percent(30) ? "1" : "2"}};
    options.trace_requests = std::getenv("WEIR_TRACE") != nullptr;
    return options;
  }

  ClientConfig client_config() {
    ClientConfig config = simulator.client_config();
    config.request_timeout = 1'500ms;
    config.socket_connection_setup_timeout = 1s;
    return config;
  }

  bool is_cooperative_ = percent(50);
  std::int32_t faults_ = 0;
};

constexpr int quick_client_trials = 2;

TEST_CASE("Acknowledged events are in the log once and in order, and a group reads them all", "[groups]") {
  const int seed = GENERATE(from_range(seeds(quick_client_trials)));
  CAPTURE(seed);
  ClientTrial trial(seed);
  trial.add_readers("events", trial.pick<GroupProtocol>({GroupProtocol::classic, GroupProtocol::consumer}), 3);
  trial.inject_faults();
  trial.check_reads("events");
  trial.simulator.stop_processes();
  trial.check_writes();
}

TEST_CASE("A transactional loop copies each event once, and nobody reads what was aborted", "[transactions]") {
  const int seed = GENERATE(from_range(seeds(quick_client_trials)));
  CAPTURE(seed);
  ClientTrial trial(seed);
  const auto protocol = trial.pick<GroupProtocol>({GroupProtocol::classic, GroupProtocol::consumer});
  for (const std::string name : {"copier-1", "copier-2", "copier-3"}) {
    ConsumerConfig reading = trial.consumer_config("copiers", protocol);
    reading.enable_auto_commit = false;
    ProducerConfig writing = trial.producer_config();
    writing.transactional_id = name;
    trial.simulator.add_process(name, [&trial, reading, writing](const std::stop_token& stop) {
      copy_events(reading, writing, trial.journal, stop);
    });
  }
  trial.add_readers("copies", protocol, 1);
  trial.inject_faults();
  trial.simulator.run_until("all events are copied", [&] {
    return !trial.simulator.cluster().has_open_transactions() &&
           trial.log_of("copies").size() >= trial.log_of("events").size();
  });
  trial.check_reads("copies");
  trial.simulator.stop_processes();
  trial.check_writes();

  const Log events = trial.log_of("events");
  const Log copies = trial.log_of("copies");
  REQUIRE(copies.size() == events.size());
  std::set<std::string> visible;
  auto event = events.begin();
  for (const std::string& copy : std::views::values(copies)) {
    const std::size_t mark = copy.find('@');
    if (copy.substr(0, mark) != event++->second) trial.simulator.fail("the copy " + copy + " is out of place");
    visible.insert(copy.substr(mark + 1));
  }
  CHECK(std::ranges::includes(visible, trial.journal.committed_transactions));
  for (const std::string& name : trial.journal.aborted_transactions) {
    if (visible.contains(name)) trial.simulator.fail("the aborted transaction " + name + " is visible");
  }
}

}  // namespace
}  // namespace weir::model
