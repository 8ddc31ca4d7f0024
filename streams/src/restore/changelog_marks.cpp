#include "streams/src/restore/changelog_marks.hpp"

#include <algorithm>

#include <fmt/core.h>

// A mark is one or two entries among those of the processors, whose names never begin with a tilde:
//
//   "~", the FNV-1a hash of the changelog's name (8 hex digits), the topic's tag (6)    the end
//   the same and "<"                                                                    `whole_from`, unless it is 0
//
// `weir streams accept` adds "~!" and a changelog's name. That waiver stands for a mark that relies on nothing.

namespace weir::streams {
namespace {

constexpr std::size_t tag_size = 6;

std::string mark_prefix(std::string_view changelog) {
  std::uint32_t hash = 2'166'136'261;
  for (const char byte : changelog) hash = (hash ^ static_cast<std::uint8_t>(byte)) * 16'777'619;
  return fmt::format("~{:08x}", hash);
}

std::string waiver_of(std::string_view changelog) { return fmt::format("~!{}", changelog); }

}  // namespace

std::string tag_of(const Uuid& topic_id) { return to_string(topic_id).substr(0, tag_size); }

Uuid detached_from(Uuid topic_id) {
  topic_id.bytes.front() = static_cast<std::uint8_t>(~topic_id.bytes.front());
  return topic_id;
}

bool is_mark(std::string_view key) { return key.starts_with('~'); }

std::optional<ChangelogMark> find_mark(const ProcessorMetadata& metadata, std::string_view changelog) {
  if (metadata.contains(waiver_of(changelog))) return ChangelogMark{};
  const std::string prefix = mark_prefix(changelog);
  const auto found = metadata.lower_bound(prefix);
  if (found == metadata.end() || !found->first.starts_with(prefix)) return std::nullopt;
  const auto whole_from = metadata.find(found->first + '<');
  return ChangelogMark{found->first.substr(prefix.size()), found->second,
                       whole_from == metadata.end() ? 0 : whole_from->second};
}

void set_mark(ProcessorMetadata& metadata, std::string_view changelog, const ChangelogMark& mark) {
  const std::string prefix = mark_prefix(changelog);
  std::erase_if(metadata, [&](const auto& entry) { return entry.first.starts_with(prefix); });
  metadata.erase(waiver_of(changelog));
  metadata[prefix + mark.topic_tag] = mark.end;
  if (mark.whole_from > 0) metadata[prefix + mark.topic_tag + '<'] = mark.whole_from;
}

void TaskProgress::add(const OffsetAndMetadata& committed) {
  const OffsetMetadata metadata = decode_offset_metadata(committed.metadata);
  exists |= metadata != OffsetMetadata{};
  for (const auto& [key, value] : metadata.processors) {
    if (is_mark(key)) marks[key] = std::max(marks[key], value);
  }
}

}  // namespace weir::streams
