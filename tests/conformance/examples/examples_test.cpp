#include <algorithm>
#include <chrono>
#include <csignal>
#include <map>
#include <memory>
#include <set>

#include <fmt/core.h>
#include <httplib.h>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/process.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

void require_running(const Process& process) {
  if (!process.running()) throw std::runtime_error("the example has ended: " + process.err());
}

void stop(const Process& process) {
  process.signal(SIGTERM);
  const auto outcome = process.wait();
  INFO(outcome.err);
  CHECK(outcome.exit_code == 0);
}

TEST_CASE("price_bars writes each bar once, across a restart") {
  const std::string id = unique_name("price-bars");
  const std::string trades = create_topic(2);
  const std::string bars = create_topic(2);
  const Timestamp start =
      std::chrono::floor<std::chrono::minutes>(std::chrono::system_clock::now() - 1h).time_since_epoch() / 1ms;
  auto producer = Producer::open({.client = client_config()}).value();
  const auto run_on = [&](const std::vector<Timestamp>& times) {
    for (const Timestamp time : times) {
      const auto json = fmt::format(R"({{"time":{},"price":{},"size":10}})", start + time, 1 + time / 1'000);
      for (const char* symbol : {"ACME", "BOLT", "COGS"}) {
        producer.send({.topic = trades, .key = symbol, .value = json}).value();
      }
    }
    producer.flush().value();
    const Process process({{build_path("bin/price_bars"), "-b", bootstrap(), "--trades", trades, "--bars", bars, "-X",
                            "application.id=" + id, "-X", "emit.interval.ms=0"}});
    process.wait_for_output("instance moves from REBALANCING to RUNNING");
    Observer(id).await_drained({trades});
    stop(process);
  };
  run_on({2'000, 1'000});
  run_on({30'000, 120'000});

  std::multiset<std::string> symbols;
  for (const Record& record : read_settled(bars)) {
    symbols.insert(*record.key);
    CHECK_THAT(
        *record.value,
        mentions(fmt::format(R"({{"start":{},"open":2.0,"high":31.0,"low":2.0,"close":31.0,"volume":30,)", start)));
  }
  CHECK(symbols == std::multiset<std::string>{"ACME", "BOLT", "COGS"});
}

struct Shop {
  static constexpr int customer_count = 12;

  static int free_port() {
    const std::string address = DeadPort().address();
    return std::stoi(address.substr(address.find(':') + 1));
  }

  Command command(int port) const {
    return {{build_path("bin/order_enrichment"), "-b", bootstrap(), "--orders", orders, "--customers", customers,
             "--enriched", enriched, "--port", std::to_string(port), "-X", "application.id=" + id, "-X",
             "heartbeat.interval.ms=200"}};
  }

  std::unique_ptr<Process> start(int port) const {
    auto process = std::make_unique<Process>(command(port));
    process->wait_for_output("instance moves from REBALANCING to RUNNING");
    return process;
  }

  void send_to_each(const std::string& topic, const std::function<std::string(int)>& json) {
    for (int i = 0; i < customer_count; ++i) {
      producer.send({.topic = topic, .key = fmt::format("c{}", i), .value = json(i)}).value();
    }
    producer.flush().value();
  }

  void order_for_each(int round) {
    send_to_each(orders, [&](int i) {
      return fmt::format(R"({{"id":"o{}-{}","customer_id":"c{}","cents":{}}})", round, i, i, 100 + i);
    });
  }

  /// The status and the body.
  static std::pair<int, std::string> get(int port, const std::string& target, bool follow = true) {
    httplib::Client client("127.0.0.1", port);
    client.set_follow_location(follow);
    client.set_read_timeout(process_timeout);
    const auto response = client.Get(target);
    if (!response) throw std::runtime_error("no answer to " + target + ": " + to_string(response.error()));
    return {response->status, response->body};
  }

  static std::string query_for(int customer) { return fmt::format("/spending?customer=c{}", customer); }

  static void await_spending(const Process& process, int port, int rounds) {
    for (int i = 0; i < customer_count; ++i) {
      const auto expected = fmt::format(R"({{"orders":{},"cents":{}}})", rounds, rounds * (100 + i));
      await(expected, [&] {
        require_running(process);
        return get(port, query_for(i)) == std::pair{200, expected};
      });
    }
  }

  std::string id = unique_name("order-enrichment");
  std::string orders = create_topic(2);
  std::string customers = create_topic(2);
  std::string enriched = create_topic(2);
  Producer producer = Producer::open({.client = client_config()}).value();
};

TEST_CASE_METHOD(Shop, "order_enrichment joins each order once, and either of two processes answers any query") {
  send_to_each(customers, [](int i) { return fmt::format(R"({{"name":"name of c{}","country":"UK"}})", i); });
  const int port = free_port();
  const auto first = start(port);
  Observer(id).await_drained({customers});
  order_for_each(1);
  await_spending(*first, port, 1);
  CHECK(get(port, "/spending").first == 400);
  CHECK_THAT(get(port, "/metrics").second, mentions("\n# TYPE weir_streams_records_total counter\n"));
  await("an unknown customer", [&] { return get(port, "/spending?customer=nobody").first == 404; });

  const auto on_same_port = run(command(port));
  CHECK(on_same_port.exit_code == 1);
  CHECK_THAT(on_same_port.err, mentions(fmt::format("cannot listen on 127.0.0.1:{}", port)));

  const int other_port = free_port();
  const auto second = start(other_port);
  await("the processes to share the customers", [&] {
    std::set<int> statuses;
    for (int i = 0; i < customer_count; ++i) statuses.insert(get(other_port, query_for(i), false).first);
    return statuses == std::set{200, 307};
  });
  order_for_each(2);
  await_spending(*first, port, 2);
  await_spending(*second, other_port, 2);
  stop(*first);
  stop(*second);

  std::vector<Record> records;
  await("the last transactions' markers",
        [&] { return std::ssize(records = read_all(enriched)) >= 2 * customer_count; });
  std::set<std::string> distinct;
  for (const Record& record : records) {
    CHECK_THAT(*record.value, mentions(fmt::format(R"("name":"name of {}")", *record.key)));
    distinct.insert(*record.value);
  }
  CHECK(std::ssize(records) == 2 * customer_count);
  CHECK(distinct.size() == records.size());
}

}  // namespace
}  // namespace weir::test
