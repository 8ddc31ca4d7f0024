#include "streams/src/restore/store_fitness.hpp"

#include <fmt/core.h>

namespace weir::streams {
namespace {

using Action = Verdict::Action;

constexpr const char* created_again = "was deleted and created again";

bool is_of_other_cluster(const ChangelogIdentity& own, const ChangelogIdentity& topic) {
  return !own.cluster_id.empty() && !topic.cluster_id.empty() && own.cluster_id != topic.cluster_id;
}

/// Why the copy cannot go on from the changelog. Empty if it can.
std::string misfit_of(const LocalCopy& copy, const ChangelogBounds& log) {
  if (std::string origin = other_origin(copy.identity, log.identity); !origin.empty()) return origin;
  if (copy.offset > log.end) {
    return fmt::format("it is at offset {}, ahead of the changelog's end at {}", copy.offset, log.end);
  }
  if (copy.offset < log.beginning) {
    return fmt::format("it is at offset {}, and the changelog now begins at {}", copy.offset, log.beginning);
  }
  return copy.has_diverged ? "the changelog was truncated" : "";
}

std::string lost_beginning(const ChangelogFacts& facts, std::int64_t whole_from) {
  if (facts.expires || facts.bounds.beginning <= whole_from) return {};
  return fmt::format("has lost its records before offset {}", facts.bounds.beginning);
}

std::string loss_since(const ChangelogMark& mark, const ChangelogFacts& facts) {
  const ChangelogBounds& log = facts.bounds;
  if (mark.end == 0) return {};
  if (mark.topic_tag == tag_of(detached_from(log.identity.topic_id))) return "is only partly refilled";
  if (!log.identity.topic_id.is_zero() && mark.topic_tag != tag_of(log.identity.topic_id)) return created_again;
  if (mark.end > log.end) return fmt::format("was truncated from offset {} to {}", mark.end, log.end);
  return lost_beginning(facts, mark.whole_from);
}

/// Java and release 0.1 commit no marks, so the copy is the only witness.
std::string loss_without_mark(const ChangelogFacts& facts, const LocalCopy& copy, const LossPolicy& policy) {
  const ChangelogBounds& log = facts.bounds;
  // Under this setting the group's leader creates lost changelogs again.
  if (policy.refill_changelogs && copy.offset == 0 && log.end == 0 && facts.progress.marks.empty()) return "is empty";
  if (copy.offset == 0) return lost_beginning(facts, 0);
  if (!other_origin(copy.identity, log.identity).empty()) return created_again;
  if (copy.offset > log.end || (copy.has_diverged && copy.offset >= log.beginning)) {
    return fmt::format("was truncated below offset {}", copy.offset);
  }
  return lost_beginning(facts, 0);
}

/// Whether the copy holds the state that the changelog has lost, or an earlier stage of it.
bool holds_lost_state(const LocalCopy& copy, const std::optional<ChangelogMark>& mark) {
  if (copy.offset == 0) return false;
  // The second is a copy whose process ended just as it began a refill.
  return !mark || mark->topic_tag == tag_of(copy.identity.topic_id) ||
         mark->topic_tag == tag_of(detached_from(copy.identity.topic_id));
}

bool is_intact(const LocalCopy& copy, const std::optional<ChangelogMark>& mark, const ChangelogBounds& log) {
  if (!holds_lost_state(copy, mark)) return false;
  if (!mark) return copy.offset >= log.beginning || !other_origin(copy.identity, log.identity).empty();
  // Whoever reads the topic during its refill has the id that the refill has left.
  const bool has_read_a_part =
      copy.identity.topic_id == log.identity.topic_id && mark->topic_tag != tag_of(log.identity.topic_id);
  return copy.offset >= mark->end && !has_read_a_part;
}

Verdict stopped(Action action, const ChangelogFacts& facts, const std::string& loss, const std::string& advice) {
  const std::string cause = fmt::format("the changelog {} {}, {}", to_string(facts.partition), loss, advice);
  return {action, loss, Error(ErrorCode::illegal_state, cause).with_partition(facts.partition)};
}

Verdict refusal_to_erase(const ChangelogFacts& facts, const std::string& loss) {
  return stopped(Action::refuse, facts, loss,
                 "so the store on this instance may be the last copy, and is kept: start with refill.changelogs=true, "
                 "which writes it into the changelog");
}

Verdict judge_foreign_store(const ChangelogFacts& facts, const std::string& loss, const LossPolicy& policy) {
  return stopped(Action::refuse, facts, loss,
                 fmt::format("and the store is kept. If bootstrap.servers is right, start with refill.changelogs=true "
                             "to carry the store over, or delete {} to go on without it",
                             policy.directory.empty() ? "the state directory" : policy.directory));
}

Verdict follow_changelog(const ChangelogFacts& facts, const LocalCopy& copy) {
  // Such a store may have saved entries while it had no changelog.
  if (copy.offset == 0) return {Action::rebuild};
  const std::string misfit = misfit_of(copy, facts.bounds);
  return {misfit.empty() ? Action::resume : Action::rebuild, misfit};
}

}  // namespace

std::string other_origin(const ChangelogIdentity& own, const ChangelogIdentity& topic) {
  if (is_of_other_cluster(own, topic)) return "it belongs to another cluster, " + own.cluster_id;
  if (own.topic_id.is_zero() || topic.topic_id.is_zero() || own.topic_id == topic.topic_id) return {};
  return std::string("the topic ") + created_again;
}

std::string loss_of(const ChangelogFacts& facts, const LocalCopy& copy, const LossPolicy& policy) {
  const auto mark = find_mark(facts.progress.marks, facts.partition.topic);
  // This cluster's offsets say nothing of the other one, so only the user can give such a store up.
  if (copy.offset > 0 && is_of_other_cluster(copy.identity, facts.bounds.identity) &&
      !(policy.refill_changelogs && mark)) {
    return fmt::format("is on cluster {}, but its store was made on another cluster, {}",
                       facts.bounds.identity.cluster_id, copy.identity.cluster_id);
  }
  if (mark) return loss_since(*mark, facts);
  const bool was_relied_on = facts.progress.exists || (facts.progress.is_unfilled && copy.offset > 0);
  return was_relied_on ? loss_without_mark(facts, copy, policy) : "";
}

Verdict judge_store(const ChangelogFacts& facts, const LocalCopy& copy, TaskRole role, const LossPolicy& policy) {
  const std::string loss = loss_of(facts, copy, policy);
  if (loss.empty()) return follow_changelog(facts, copy);
  const ChangelogBounds& log = facts.bounds;
  if (copy.offset > 0 && !policy.refill_changelogs && is_of_other_cluster(copy.identity, log.identity)) {
    return judge_foreign_store(facts, loss, policy);
  }

  const auto mark = find_mark(facts.progress.marks, facts.partition.topic);
  const bool fits = copy.offset > 0 && misfit_of(copy, log).empty();
  const bool can_catch_up = fits && copy.offset < log.end && loss == lost_beginning(facts, mark ? mark->whole_from : 0);
  const bool intact = can_catch_up || is_intact(copy, mark, log);
  if (role == TaskRole::standby) {
    return intact && !policy.refill_changelogs ? refusal_to_erase(facts, loss) : Verdict{Action::wait, loss};
  }
  if (intact) {
    if (!policy.refill_changelogs) return refusal_to_erase(facts, loss);
    return {can_catch_up ? Action::catch_up : Action::refill, loss};
  }

  const bool lags = holds_lost_state(copy, mark) && (!mark || copy.offset < mark->end);
  const std::string lack = lags ? fmt::format(
                                      "the store on this instance was last saved at offset {}, before the "
                                      "task's last commit",
                                      copy.offset)
                                : "this instance has no copy of the store";
  return stopped(policy.refill_changelogs ? Action::wait : Action::refuse, facts, loss,
                 "and " + lack +
                     ". Start the instance that last ran the task with refill.changelogs=true. If its state is gone, "
                     "start over with `weir streams reset`");
}

}  // namespace weir::streams
