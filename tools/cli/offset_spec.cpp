#include "tools/cli/offset_spec.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <stdexcept>
#include <string>

#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <fmt/core.h>

namespace weir::cli {
namespace {

std::optional<std::int64_t> parse_number(std::string_view text) {
  std::int64_t number = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return number;
}

Timestamp parse_time(const std::string& text) {
  if (const auto milliseconds = parse_number(text); milliseconds >= 0) return *milliseconds;
  absl::Time time;
  if (absl::Duration ago; text.starts_with('-') && absl::ParseDuration(text, &ago)) {
    time = absl::Now() + ago;
  } else if (!absl::ParseTime(absl::RFC3339_full, text, &time, nullptr)) {
    throw std::invalid_argument(
        fmt::format("-o: '{}' is not a time: give milliseconds since the epoch, a date and time with its zone as in "
                    "2025-01-31T09:30:00Z, or an age as in -90s, -15m or -2h",
                    text));
  }
  // To a broker, negative times mean other things.
  return std::max<Timestamp>(absl::ToUnixMillis(time), 0);
}

Result<PartitionOffsets> offsets_at(Timestamp time, Consumer& consumer, const PartitionOffsets& ends,
                                    const Wait& wait) {
  std::map<TopicPartition, Timestamp> times;
  for (const auto& [partition, end] : ends) times[partition] = time;
  auto offsets = consumer.offsets_for_times(times, wait);
  if (offsets) offsets->insert(ends.begin(), ends.end());
  return offsets;
}

}  // namespace

OffsetSpec::OffsetSpec(std::string_view text) {
  if (text == "stored") return;
  if (text == "beginning") {
    kind_ = Kind::beginning;
  } else if (text == "end") {
    kind_ = Kind::before_end;
  } else if (text.starts_with("s@") || text.starts_with("e@")) {
    kind_ = Kind::time;
    number_ = parse_time(std::string(text.substr(2)));
  } else if (const auto number = parse_number(text)) {
    kind_ = text.starts_with('-') ? Kind::before_end : Kind::absolute;
    number_ = *number;
  } else {
    throw std::invalid_argument(fmt::format("-o: '{}' is not beginning, end, stored, a number or s@TIME", text));
  }
}

Result<PartitionOffsets> OffsetSpec::resolve(Consumer& consumer, const std::vector<TopicPartition>& partitions,
                                             const Wait& wait) const {
  if (partitions.empty()) return PartitionOffsets();
  // The ends come before the times, so that a record which arrives between the two questions is not passed over.
  const auto ends = consumer.end_offsets(partitions, wait);
  if (!ends) return ends.error();
  if (kind_ == Kind::time) return offsets_at(number_, consumer, *ends, wait);

  auto offsets = consumer.beginning_offsets(partitions, wait);
  if (!offsets || kind_ == Kind::beginning) return offsets;
  for (auto& [partition, offset] : *offsets) {
    const std::int64_t end = ends->at(partition);
    offset = std::max(offset, kind_ == Kind::before_end ? end + number_ : std::min(number_, end));
  }
  return offsets;
}

Result<void> OffsetSpec::seek(Consumer& consumer, const std::vector<TopicPartition>& partitions,
                              const Wait& wait) const {
  if (kind_ == Kind::stored || partitions.empty()) return {};
  if (kind_ == Kind::beginning) return consumer.seek_to_beginning(partitions);
  const auto offsets = kind_ == Kind::absolute ? PartitionOffsets() : resolve(consumer, partitions, wait);
  if (!offsets) return offsets.error();
  for (const TopicPartition& partition : partitions) {
    const std::int64_t offset = kind_ == Kind::absolute ? number_ : offsets->at(partition);
    if (auto sought = consumer.seek(partition, offset); !sought) return sought;
  }
  return {};
}

}  // namespace weir::cli
