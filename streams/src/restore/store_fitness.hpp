#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <weir/error.hpp>
#include <weir/task_assignor.hpp>

#include "streams/src/restore/changelog_lookup.hpp"
#include "streams/src/restore/changelog_marks.hpp"
#include "streams/src/state/local_copy.hpp"

// Decides whether a store goes on from its changelog, is rebuilt from it, or is the last copy of what that has lost.

namespace weir::streams {

/// What the cluster says of a store. The progress must have been read before the bounds.
struct ChangelogFacts {
  TopicPartition partition{};
  ChangelogBounds bounds{};
  /// Whether its old records are meant to be deleted, as those of a window store are.
  bool expires = false;
  TaskProgress progress{};
};

struct LossPolicy {
  bool refill_changelogs = false;
  /// Where the stores are, for errors. It may be empty.
  std::string directory{};
};

struct Verdict {
  enum class Action {
    resume,
    /// Empty the store, and read the changelog from its beginning.
    rebuild,
    /// Write the store into the changelog.
    refill,
    /// Read the rest of the changelog, and ask again.
    catch_up,
    /// Leave the store alone and ask again, since another instance may refill the changelog.
    wait,
    refuse,
  };

  Action action = Action::resume;
  /// Why a store that has something is rebuilt, or what the changelog has lost.
  std::string reason{};
  /// For `refuse`, and for an active task that has waited in vain.
  std::optional<Error> error{};
};

/// Why a store that was made from `own` is not of this topic. Empty if it is, or if the brokers give no ids.
std::string other_origin(const ChangelogIdentity& own, const ChangelogIdentity& topic);

/// What the changelog has lost of the state that its task's commits rely on, continuing "the changelog". Empty if
/// nothing, so that the copy may be erased.
std::string loss_of(const ChangelogFacts& facts, const LocalCopy& copy, const LossPolicy& policy);

Verdict judge_store(const ChangelogFacts& facts, const LocalCopy& copy, TaskRole role, const LossPolicy& policy);

}  // namespace weir::streams
