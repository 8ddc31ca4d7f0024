#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <weir/streams/detail/store/store_spec.hpp>

#include "streams/src/base/offset_metadata.hpp"

// A task commits its times beside its offsets, among the numbers that Java's format has for processors. Java and
// release 0.1 carry them along unread. Later releases must go on reading them.

namespace weir::streams {

/// What a number says. The letters are stored.
enum class TimeFact : char {
  /// The task's highest timestamp when the others were written. A higher one shows that they are out of date.
  stamp = 'a',
  /// A clock's time. That of a sink is the time that the task has passed on to the topic.
  clock = 'c',
  /// The highest timestamp that a clock has seen, if that is later.
  seen = 's',
  /// For a sink: the earliest time that a buffer before it holds, if any does.
  held = 'h',
  /// The time that a store expires by, if that is earlier than its clock implies.
  kept = 'k',
  /// How many rows of one time an operator has released, if it is not through with them. The name includes the time.
  released = 'r',
  /// No record of a changelog before that offset is for a window after that time.
  mark_time = 'm',
  mark_offset = 'o',
};

/// The byte 0x1f, the letter, and six characters for a hash of the name, since all of a commit has only 4,096 bytes.
std::string time_key(TimeFact fact, std::string_view name = {});
bool is_time_key(std::string_view key);

/// The name of the clock of the sinks that write `topic`.
inline std::string sink_clock_name(const std::string& topic) { return ">" + topic; }

/// What one task has committed, over all its partitions.
class CommittedTimes {
 public:
  /// Takes in one partition's.
  void add(const OffsetMetadata& metadata);

  std::optional<std::int64_t> find(TimeFact fact, std::string_view name) const;
  bool is_empty() const { return facts_.empty() && highest_timestamp_ == no_timestamp; }
  Timestamp highest_timestamp() const { return highest_timestamp_; }
  /// Whether a program that commits no clocks has processed records since.
  bool is_out_of_date() const;
  /// The time by which a store with a clock may expire.
  Timestamp expiry_limit(const detail::StoreSpec& store) const;

 private:
  ProcessorMetadata facts_;
  Timestamp highest_timestamp_ = no_timestamp;
};

}  // namespace weir::streams
