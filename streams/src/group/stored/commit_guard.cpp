#include "streams/src/group/stored/commit_guard.hpp"

#include <ranges>
#include <tuple>
#include <utility>
#include <vector>

namespace weir::streams {
namespace {

bool got_no_answer(const Result<void>& outcome) {
  const ErrorCode code = outcome ? ErrorCode::none : outcome.error().code();
  return code == ErrorCode::network_error || code == ErrorCode::request_timed_out || code == ErrorCode::timed_out;
}

}  // namespace

Result<void> CommitGuard::commit(const Offsets& offsets, const Wait& wait) {
  note_sent(offsets);
  return consumer_.commit(offsets, wait);
}

Result<void> CommitGuard::commit_async(const Offsets& offsets, CommitCallback callback) {
  note_sent(offsets);
  return consumer_.commit_async(offsets, [this, member = consumer_.group_metadata(), callback = std::move(callback)](
                                             const Offsets& its_offsets, const Result<void>& outcome) {
    if (got_no_answer(outcome)) doubt(member);
    callback(its_offsets, outcome);
  });
}

// A blocking commit would hide its retries. This one is sent once, so if it shows, no copy of it is still on its way.
Result<void> CommitGuard::commit_starts(const Offsets& starts, const Wait& wait) {
  if (auto sent = consumer_.commit_async(starts, [](const Offsets&, const Result<void>&) {}); !sent) return sent;
  const auto partitions = std::views::keys(starts);
  const auto stored = consumer_.committed({partitions.begin(), partitions.end()}, wait);
  if (stored && stored->size() == starts.size()) return {};
  doubt(consumer_.group_metadata()).concerns_starts = true;
  return stored ? consumer_.commit(starts, wait) : stored.error();
}

Result<void> CommitGuard::check_starts_are_final() {
  if (!doubt_ || !doubt_->concerns_starts) return {};
  return Error(ErrorCode::rebalance_in_progress, "a commit of first offsets may still arrive")
      .with_recovery(Recovery::retry);
}

void CommitGuard::after_poll() {
  if (!doubt_) return;
  const GroupMetadata member = consumer_.group_metadata();
  if (member.generation_id < 0) return;
  if (member != doubt_->member) {
    doubt_.reset();
    if (!sent_.empty()) std::ignore = commit_async(Offsets(sent_), [](const Offsets&, const Result<void>&) {});
  } else if (!std::exchange(doubt_->has_asked_to_rebalance, true)) {
    std::ignore = consumer_.enforce_rebalance("a commit got no answer, and must not take effect later");
  }
}

void CommitGuard::on_partitions_gone(std::span<const TopicPartition> partitions) {
  for (const TopicPartition& partition : partitions) sent_.erase(partition);
}

void CommitGuard::note_sent(const Offsets& offsets) {
  for (const auto& [partition, offset] : offsets) sent_[partition] = offset;
}

CommitGuard::Doubt& CommitGuard::doubt(const GroupMetadata& member) {
  if (!doubt_) doubt_ = Doubt{};
  if (doubt_->member != member) doubt_->has_asked_to_rebalance = false;
  doubt_->member = member;
  return *doubt_;
}

}  // namespace weir::streams
