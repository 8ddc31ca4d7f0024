#include "streams/src/base/committed_times.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "producer/src/base/partitioner.hpp"
#include "streams/src/base/arithmetic.hpp"

namespace weir::streams {
namespace {

constexpr char time_key_marker = '\x1f';
constexpr std::size_t time_key_size = 8;

}  // namespace

std::string time_key(TimeFact fact, std::string_view name) {
  std::string key{time_key_marker, static_cast<char>(fact)};
  for (auto hash = static_cast<std::uint32_t>(producer::murmur2(name)); key.size() < time_key_size; hash >>= 6) {
    key.push_back(static_cast<char>('0' + hash % 64));
  }
  return key;
}

bool is_time_key(std::string_view key) { return key.size() == time_key_size && key.front() == time_key_marker; }

void CommittedTimes::add(const OffsetMetadata& metadata) {
  highest_timestamp_ = std::max(highest_timestamp_, metadata.partition_time);
  for (const auto& [key, value] : metadata.processors) {
    if (!is_time_key(key)) continue;
    const auto fact = static_cast<TimeFact>(key[1]);
    std::int64_t& merged = facts_.try_emplace(key, value).first->second;
    merged = fact == TimeFact::held || fact == TimeFact::kept ? std::min(merged, value) : std::max(merged, value);
  }
}

std::optional<std::int64_t> CommittedTimes::find(TimeFact fact, std::string_view name) const {
  const auto found = facts_.find(time_key(fact, name));
  return found == facts_.end() ? std::nullopt : std::optional(found->second);
}

bool CommittedTimes::is_out_of_date() const {
  return find(TimeFact::stamp, {}).value_or(no_timestamp) < highest_timestamp_;
}

Timestamp CommittedTimes::expiry_limit(const detail::StoreSpec& store) const {
  if (is_out_of_date()) return detail::time_before(highest_timestamp_, store.expiry_delay);
  const Timestamp clock = find(TimeFact::clock, store.clock).value_or(no_timestamp);
  return find(TimeFact::kept, store.name).value_or(detail::time_before(clock, store.expiry_delay));
}

}  // namespace weir::streams
