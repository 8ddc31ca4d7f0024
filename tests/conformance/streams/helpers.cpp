#include "tests/conformance/streams/helpers.hpp"

#include <chrono>
#include <stdexcept>
#include <thread>
#include <utility>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <weir/admin.hpp>

#include "tests/support/kafka.hpp"

namespace weir::test {

using namespace std::chrono_literals;

void await(const std::string& what, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 2min;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("timed out waiting for " + what);
    std::this_thread::sleep_for(20ms);
  }
}

namespace {

/// `end_of` takes the consumer and a partition.
std::vector<Record> read_until(const std::string& topic, IsolationLevel level, const ClientConfig& cluster,
                               const auto& end_of) {
  ConsumerConfig config{.client = cluster, .auto_offset_reset = OffsetReset::earliest};
  config.isolation_level = level;
  config.fetch_max_wait = 10ms;
  auto consumer = Consumer::open(config).value();
  std::vector<Record> all;
  const auto description = consumer.describe_topic(topic).value();
  for (const auto& each : description.partitions) {
    const TopicPartition partition{topic, each.partition};
    consumer.assign({partition}).value();
    const std::int64_t end = end_of(consumer, partition);
    await("the end of " + topic, [&] {
      const Records records = consumer.poll(10ms).value();
      for (const RecordView& record : records) all.push_back(record.to_owned());
      return consumer.position(partition).value() >= end;
    });
  }
  return all;
}

}  // namespace

std::vector<Record> read_all(const std::string& topic, IsolationLevel level, const ClientConfig& cluster) {
  return read_until(topic, level, cluster, [](Consumer& consumer, const TopicPartition& partition) {
    return consumer.end_offsets({partition}).value().at(partition);
  });
}

std::vector<Record> read_settled(const std::string& topic, const ClientConfig& cluster) {
  Admin admin = Admin::open(cluster).value();
  return read_until(topic, IsolationLevel::read_committed, cluster,
                    [&](const Consumer&, const TopicPartition& partition) {
                      return admin.end_offsets({partition}).value().at(partition);
                    });
}

TextWriter::TextWriter(std::string topic)
    : topic_(std::move(topic)), producer_(Producer::open({.client = client_config()}).value()) {}

void TextWriter::write(int lines) {
  for (int i = 0; i < lines; ++i) {
    std::string line;
    for (int length = 0; length < 5; ++length) {
      const std::string word = "w" + std::to_string(random_() % 300);
      ++counts_[word];
      line += word + " ";
    }
    producer_.send({.topic = topic_, .key = std::to_string(random_()), .value = line}).value();
  }
  producer_.flush().value();
}

TextLoad::TextLoad(const std::string& topic) {
  std::packaged_task<Counts(std::stop_token)> task([topic](const std::stop_token& stop) {
    TextWriter writer(topic);
    for (; !stop.stop_requested(); std::this_thread::sleep_for(10ms)) writer.write(10);
    return writer.counts();
  });
  counts_ = task.get_future();
  thread_ = std::jthread(std::move(task));
}

Counts TextLoad::finish() {
  thread_.request_stop();
  return counts_.get();
}

Observer::Observer(const std::string& application_id)
    : consumer_(Consumer::open({.client = client_config(), .group_id = application_id, .enable_auto_commit = false})
                    .value()) {}

std::int64_t Observer::committed(const std::string& topic) {
  std::int64_t sum = 0;
  for (const auto& [partition, place] : consumer_.committed(partitions_of(topic)).value()) sum += place.offset;
  return sum;
}

void Observer::await_drained(const std::vector<std::string>& topics) {
  for (const auto& topic : topics) {
    const std::int64_t end = end_of(topic);
    await("the end of " + topic + " to be committed", [&] { return committed(topic) >= end; });
  }
}

Counts Observer::latest_counts(const std::string& topic) {
  Counts counts;
  for (const Record& record : read_settled(topic)) {
    if (record.value->size() != 8) throw std::runtime_error("a count is not a Java Long");
    std::int64_t count = 0;
    for (const char byte : *record.value) count = count * 256 + static_cast<unsigned char>(byte);
    counts[*record.key] = count;
  }
  return counts;
}

std::vector<TopicPartition> Observer::partitions_of(const std::string& topic) {
  std::vector<TopicPartition> partitions;
  const auto description = consumer_.describe_topic(topic).value();
  partitions.reserve(description.partitions.size());
  for (const auto& each : description.partitions) partitions.push_back({topic, each.partition});
  return partitions;
}

std::int64_t Observer::end_of(const std::string& topic) {
  std::int64_t sum = 0;
  // Past open transactions: the offsets of one may show as committed before its records have their marker.
  const PartitionOffsets ends = Admin::open(client_config()).value().end_offsets(partitions_of(topic)).value();
  for (const auto& [partition, end] : ends) sum += end;
  return sum;
}

DeadPort::DeadPort() : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof(address);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (::bind(socket_, generic, size) != 0 || ::getsockname(socket_, generic, &size) != 0) {
    throw std::runtime_error("cannot reserve a port");
  }
  address_ = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
}

DeadPort::~DeadPort() { ::close(socket_); }

}  // namespace weir::test
