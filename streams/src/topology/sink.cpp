#include <algorithm>

#include <weir/streams/detail/graph/endpoints.hpp>

#include "producer/src/base/partitioner.hpp"

namespace weir {

streams::PartitionChoice streams::PartitionChoice::each_of(std::vector<std::int32_t> partitions) {
  std::ranges::sort(partitions);
  partitions.erase(std::ranges::unique(partitions).begin(), partitions.end());
  PartitionChoice choice;
  choice.several_ = std::move(partitions);
  return choice;
}

void detail::send_to(Node& sink, SinkOutput& output, std::string_view topic, const streams::PartitionChoice& choice,
                     std::size_t window_bytes, const SinkRecord& record) {
  const auto send = [&](std::optional<std::int32_t> partition) {
    output.send({topic, partition}, record.key, record.value, record.timestamp, record.headers);
  };
  if (const auto partitions = choice.partitions()) {
    if (partitions->empty()) count_dropped(sink, Drop::on_purpose);
    std::ranges::for_each(*partitions, send);
  } else if (window_bytes > 0 && record.key) {
    const std::string_view inner_key = record.key->substr(0, record.key->size() - window_bytes);
    send((producer::murmur2(inner_key) & 0x7fffffff) % output.partition_count(topic));
  } else {
    send(std::nullopt);
  }
}

}  // namespace weir
