#include "tools/benchmarks/topics.hpp"

#include <weir/admin.hpp>

namespace weir::bench {

std::vector<TopicPartition> partitions_of(const Job& job, const std::string& topic) {
  std::vector<TopicPartition> partitions;
  partitions.reserve(job.partitions);
  for (std::int32_t partition = 0; partition < job.partitions; ++partition) partitions.push_back({topic, partition});
  return partitions;
}

Consumer reader_of(const Job& job, const std::string& topic) {
  auto consumer = Consumer::open({.client = client_of(job),
                                  .auto_offset_reset = OffsetReset::earliest,
                                  .isolation_level = IsolationLevel::read_committed})
                      .value();
  consumer.assign(partitions_of(job, topic)).value();
  return consumer;
}

void read_topic(const Job& job, const std::string& topic, const std::function<void(const RecordView&)>& visit) {
  Consumer consumer = reader_of(job, topic);
  // The admin's ends lie beyond open transactions, whose markers may still be on their way.
  auto ends = Admin::open(client_of(job)).value().end_offsets(partitions_of(job, topic)).value();
  while (true) {
    while (!ends.empty() && consumer.position(ends.begin()->first).value() >= ends.begin()->second) {
      ends.erase(ends.begin());
    }
    if (ends.empty()) return;
    const Records records = consumer.poll(std::chrono::milliseconds(100)).value();
    for (const RecordView& record : records) visit(record);
  }
}

}  // namespace weir::bench
