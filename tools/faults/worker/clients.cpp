#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <thread>

#include <fmt/format.h>
#include <malloc.h>
#include <sys/prctl.h>

#include <weir/consumer.hpp>
#include <weir/producer.hpp>

#include "tools/cli/program/program.hpp"
#include "tools/faults/worker/worker.hpp"

namespace weir::chaos {

void journal(std::string_view lines) {
  std::fwrite(lines.data(), 1, lines.size(), stdout);
  std::fflush(stdout);
}

void journal_if_failed(const Result<void>& result) {
  if (!result) journal(fmt::format("error {}\n", to_string(result.error().code())));
}

namespace {

using namespace std::chrono_literals;

constexpr int events_per_burst = 40;
constexpr auto burst_interval = 500ms;
constexpr int event_keys = 101;
constexpr int transactions_per_abort = 5;
constexpr int copy_partitions = 3;

void journal_delivery(std::int64_t number, const Delivery& delivery) {
  if (!delivery.error) {
    journal(fmt::format("acked {} {} {}\n", number, delivery.partition, delivery.offset));
    return;
  }
  journal_if_failed(*delivery.error);
  if (delivery.persistence == Persistence::not_persisted) journal(fmt::format("refused {}\n", number));
}

/// Writes numbered events. They come in bursts, so that a partition has several batches in flight.
void produce(const Properties& properties, const std::stop_token& stop) {
  const auto config = ProducerConfig::from_properties(properties).value();
  auto producer = Producer::open(config).value();
  for (std::int64_t number = 0; !stop.stop_requested(); ++number) {
    const std::string key = std::to_string(number % event_keys);
    const std::string value = fmt::format("{}:{}", config.client.client_id, number);
    const auto report = [number](const Delivery& delivery) { journal_delivery(number, delivery); };
    journal_if_failed(producer.send({.topic = "events", .key = key, .value = value}, report, stop));
    if ((number + 1) % events_per_burst == 0) std::this_thread::sleep_for(burst_interval);
  }
  journal_if_failed(producer.close());
}

/// No fault lasts long enough to excuse an error that cannot be retried.
Records poll(Consumer& consumer) {
  auto records = consumer.poll(100ms);
  if (records || records.error().recovery() != Recovery::retry) return std::move(records).value();
  journal_if_failed(records.error());
  return {};
}

void journal_partitions(std::string_view event, std::span<const TopicPartition> partitions) {
  for (const auto& [topic, partition] : partitions) journal(fmt::format("{} {} {}\n", event, topic, partition));
}

/// Reads the events and their copies in a group, and commits only what is in the journal.
void consume(const Properties& properties, const std::stop_token& stop) {
  const auto config = ConsumerConfig::from_properties(properties).value();
  auto consumer = Consumer::open(config).value();
  const auto revoked = [&](std::span<const TopicPartition> partitions) {
    if (!config.enable_auto_commit) journal_if_failed(consumer.commit(10s));
    journal_partitions("revoked", partitions);
  };
  const RebalanceListener listener{.assigned = [](auto partitions) { journal_partitions("assigned", partitions); },
                                   .revoked = revoked,
                                   .lost = [](auto partitions) { journal_partitions("revoked", partitions); }};
  consumer.subscribe({"events", "copies"}, listener).value();

  auto next_commit = std::chrono::steady_clock::now();
  while (!stop.stop_requested()) {
    std::string lines;
    for (const RecordView& record : poll(consumer)) {
      lines += fmt::format("read {} {} {} {}\n", record.topic, record.partition, record.offset, record.value.value());
    }
    journal(lines);
    if (config.enable_auto_commit || std::chrono::steady_clock::now() < next_commit) continue;
    journal_if_failed(consumer.commit_async([](const auto&, const Result<void>& done) { journal_if_failed(done); }));
    next_commit = std::chrono::steady_clock::now() + config.auto_commit_interval;
  }
  journal_if_failed(consumer.close());
}

Result<void> until_settled(const auto& call) {
  Result<void> done = call();
  while (!done && done.error().recovery() == Recovery::retry) done = call();
  return done;
}

/// Copies the events exactly once. Each copy names its transaction, and some transactions are aborted on purpose.
class Copier {
 public:
  explicit Copier(const Properties& properties)
      : consumer_(Consumer::open(ConsumerConfig::from_properties(properties).value()).value()),
        config_(ProducerConfig::from_properties(properties).value()) {}

  void run(const std::stop_token& stop) {
    consumer_.subscribe({"events"}).value();
    while (!stop.stop_requested()) journal_if_failed(copy_with_new_producer(stop));
    journal_if_failed(consumer_.close());
  }

 private:
  /// Returns the error that ended the producer, such as a transaction that timed out during a pause.
  Result<void> copy_with_new_producer(const std::stop_token& stop) {
    auto producer = Producer::open(config_).value();
    until_settled([&] { return producer.init_transactions(); }).value();
    rewind_to_committed();
    while (!stop.stop_requested()) {
      const Records records = poll(consumer_);
      if (records.empty()) continue;
      if (auto settled = transact(producer, records); !settled) return settled;
    }
    return producer.close();
  }

  /// Only the group knows how the last producer's last transaction ended.
  void rewind_to_committed() {
    const auto partitions = consumer_.assignment();
    if (partitions.empty()) return;
    const Offsets committed = consumer_.committed(partitions).value();
    for (const TopicPartition& partition : partitions) {
      const auto found = committed.find(partition);
      consumer_.seek(partition, found == committed.end() ? 0 : found->second.offset).value();
    }
  }

  Result<void> transact(Producer& producer, const Records& records) {
    const std::string name = fmt::format("{}:{}", config_.client.client_id, ++transactions_);
    Result<void> done = send_copies(producer, records, name);
    if (done && transactions_ % transactions_per_abort == 0) {
      done = producer.flush();
    } else if (done) {
      done = until_settled([&] { return producer.commit_transaction(); });
      if (done) journal(fmt::format("committed {}\n", name));
      if (done || done.error().recovery() == Recovery::fatal) return done;
    }
    journal_if_failed(done);
    journal(fmt::format("aborted {}\n", name));
    for (const PartitionRecords& part : records.partitions()) {
      if (!part.records.empty()) consumer_.seek(part.partition, part.records.front().offset).value();
    }
    return until_settled([&] { return producer.abort_transaction(); });
  }

  Result<void> send_copies(Producer& producer, const Records& records, std::string_view transaction) {
    Result<void> done = producer.begin_transaction();
    for (const RecordView& record : records) {
      const std::string value = fmt::format("{}@{}", record.value.value(), transaction);
      if (done)
        done = producer.send({.topic = "copies", .partition = record.partition % copy_partitions, .value = value});
    }
    if (done) done = producer.send_offsets_to_transaction(records.next_offsets(), consumer_.group_metadata());
    return done;
  }

  Consumer consumer_;
  ProducerConfig config_;
  std::int64_t transactions_ = 0;
};

void copy(const Properties& properties, const std::stop_token& stop) { Copier(properties).run(stop); }

void journal_heap(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  while (!sleeper.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); })) {
    const auto heap = ::mallinfo2();
    journal(fmt::format("heap {}\n", (heap.uordblks + heap.hblkhd) >> 10));
  }
}

}  // namespace
}  // namespace weir::chaos

// NOLINTNEXTLINE(bugprone-exception-escape): CLI11 throws here only if the options are declared wrongly.
int main(int argc, char** argv) {
  using namespace weir::chaos;
  // Even a paused worker must not outlive a tools/chaos that was killed.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);

  const std::map<std::string, decltype(&tally)> roles{{"produce", produce}, {"consume", consume}, {"copy", copy},
                                                      {"tally", tally},     {"feed", feed},       {"operate", operate}};
  std::string role;
  weir::Properties properties;
  CLI::App command("One client of a tools/chaos run.", "chaos_worker");
  command.add_option("role", role)->required()->check(CLI::IsMember(roles));
  weir::program::add_client_options(command, properties);
  return weir::program::run(command, argc, argv, [&](const std::stop_token& stop) {
    const std::jthread heap_gauge(journal_heap);
    roles.at(role)(properties, stop);
  });
}
