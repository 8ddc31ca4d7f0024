#include "streams/src/task/time/lost_commit.hpp"

#include <algorithm>
#include <string>

#include "streams/src/base/committed_times.hpp"
#include "streams/src/restore/changelog_marks.hpp"

namespace weir::streams {

void keep_last_commit(TaskState& state, const OffsetMetadata& metadata) {
  const auto has = [&](const auto& is_of_kind) {
    return std::ranges::any_of(metadata.processors, [&](const auto& entry) { return is_of_kind(entry.first); });
  };
  if (has(is_time_key) && has(is_mark)) state.write_last_commit(encode(metadata));
}

std::optional<OffsetMetadata> recall_last_commit(const TaskState& state, const Restoration& restoration) {
  OffsetMetadata metadata = decode_offset_metadata(state.read_last_commit());
  const bool fits = std::ranges::any_of(restoration.changelogs, [&](const auto& entry) {
    const auto mark = find_mark(metadata.processors, entry.first.topic);
    return mark && mark->topic_tag == tag_of(entry.second.bounds.identity.topic_id);
  });
  if (!fits) return std::nullopt;
  metadata.partition_time = metadata.processors[time_key(TimeFact::stamp)];
  return metadata;
}

Timestamp latest_timestamp_in(const CommittedStore& store, const detail::StoreLayout& layout) {
  const Timestamp highest = store.times().highest;
  if (highest < 0) return no_timestamp;
  // A sliding window may start just after the latest record, and so in the next segment.
  std::string from = detail::StoreLayout::segment_key(std::max<std::int64_t>(layout.segment_of(highest) - 1, 0));
  Timestamp latest = no_timestamp;
  while (const auto row = store.first_in({from})) {
    latest = std::max(latest, row->timestamp);
    from.assign(row->key).push_back('\0');
  }
  return latest;
}

}  // namespace weir::streams
