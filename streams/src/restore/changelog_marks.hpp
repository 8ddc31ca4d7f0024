#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <weir/topic_partition.hpp>

#include "streams/src/base/offset_metadata.hpp"

namespace weir::streams {

/// What a commit says of one of its task's changelogs: the committed input offsets hold only for the state that this
/// much of this very topic describes. Marks travel in the commit metadata, so they change in the same step as the
/// offsets, and a reset of the offsets takes them away.
struct ChangelogMark {
  /// See `tag_of`.
  std::string topic_tag{};
  /// One past the last record that the commit relies on.
  std::int64_t end = 0;
  /// The state needs no record before this offset.
  std::int64_t whole_from = 0;

  friend bool operator==(const ChangelogMark&, const ChangelogMark&) = default;
};

/// The start of a topic's id. Commit metadata has no room for all of it.
std::string tag_of(const Uuid& topic_id);

/// The id that a store takes while it refills the topic that it was made from. No topic has it, so no other store
/// comes by it through reading the half that is written.
Uuid detached_from(Uuid topic_id);

/// Whether an entry of the metadata belongs to a mark.
bool is_mark(std::string_view key);
std::optional<ChangelogMark> find_mark(const ProcessorMetadata& metadata, std::string_view changelog);
/// Replaces the one that the changelog has.
void set_mark(ProcessorMetadata& metadata, std::string_view changelog, const ChangelogMark& mark);

/// What a task has committed on all its inputs.
struct TaskProgress {
  /// False before the first commit, and after a tool has reset the offsets.
  bool exists = false;
  /// Whether the application's record says that one of the task's changelogs awaits its refill.
  bool is_unfilled = false;
  ProcessorMetadata marks{};

  void add(const OffsetAndMetadata& committed);
};

}  // namespace weir::streams
