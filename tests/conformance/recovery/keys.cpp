#include "tests/conformance/recovery/keys.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <utility>

#include <weir/admin.hpp>

namespace weir::test {
namespace {

using namespace std::chrono_literals;

std::int64_t read_long(NullableBytes bytes) {
  if (!bytes || bytes->size() != 8) throw std::runtime_error("a count is not a Java Long");
  std::int64_t number = 0;
  for (const char byte : *bytes) number = number * 256 + static_cast<unsigned char>(byte);
  return number;
}

Consumer open_reader(const ClientConfig& cluster) {
  ConsumerConfig config{.client = cluster, .auto_offset_reset = OffsetReset::earliest};
  config.isolation_level = IsolationLevel::read_committed;
  return Consumer::open(config).value();
}

}  // namespace

KeyWriter::KeyWriter(const ClientConfig& cluster, std::string topic, std::size_t keys)
    : topic_(std::move(topic)),
      producer_(Producer::open({.client = cluster, .linger = 1s, .batch_size = 200'000}).value()),
      counts_(keys) {}

void KeyWriter::write(std::int64_t records) {
  for (std::int64_t i = 0; i < records; ++i) {
    producer_.send({.topic = topic_, .key = std::to_string(next_key_), .value = ""}).value();
    ++counts_[next_key_];
    next_key_ = (next_key_ + 1) % counts_.size();
  }
  producer_.flush().value();
}

Load::Load(KeyWriter& writer) {
  std::packaged_task<void(std::stop_token)> task([&writer](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(50ms)) writer.write(50);
  });
  outcome_ = task.get_future();
  thread_ = std::jthread(std::move(task));
}

void Load::finish() {
  thread_.request_stop();
  outcome_.get();
}

CountReader::CountReader(const ClientConfig& cluster, const std::string& topic, std::size_t keys)
    : cluster_(cluster), consumer_(open_reader(cluster)), latest_(keys) {
  std::vector<TopicPartition> partitions;
  const auto description = consumer_.describe_topic(topic).value();
  partitions.reserve(description.partitions.size());
  for (const auto& each : description.partitions) partitions.push_back({topic, each.partition});
  consumer_.assign(partitions).value();
}

void CountReader::read() {
  while (true) {
    const Records records = consumer_.poll(10ms).value();
    if (records.empty()) return;
    for (const RecordView& record : records) {
      const std::int64_t count = read_long(record.value);
      const std::int64_t before = std::exchange(latest_.at(std::stoul(std::string(record.key.value()))), count);
      if (count <= before) ++repeats_;
      if (count > before + 1) ++jumps_;
    }
  }
}

bool CountReader::is_at_end() {
  const auto ends = Admin::open(cluster_).value().end_offsets(consumer_.assignment()).value();
  return std::ranges::all_of(ends,
                             [&](const auto& end) { return consumer_.position(end.first).value() >= end.second; });
}

}  // namespace weir::test
