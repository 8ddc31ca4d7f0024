#include <string_view>

#include <absl/hash/hash.h>
#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <weir/topic_partition.hpp>

namespace weir {

std::string to_string(const TopicPartition& partition) {
  return fmt::format("{}-{}", partition.topic, partition.partition);
}

std::string to_string(const Uuid& id) {
  return absl::WebSafeBase64Escape(std::string(id.bytes.begin(), id.bytes.end()));
}

}  // namespace weir

std::size_t std::hash<weir::TopicPartition>::operator()(const weir::TopicPartition& partition) const noexcept {
  return absl::HashOf(std::string_view(partition.topic), partition.partition);
}
