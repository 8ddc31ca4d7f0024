#include "consumer/src/group/handover.hpp"

#include <string>

#include <fmt/core.h>

#include "client/src/user_code.hpp"

namespace weir::consumer {

void Handover::start_revoking(std::span<const TopicPartition> partitions, client::Time deadline) {
  if (partitions.empty()) return;
  for (const TopicPartition& name : partitions)
    context_.subscriptions.start_revoking(*context_.subscriptions.find(name));
  if (!commits_.is_automatic()) return;
  Offsets offsets = context_.finished.offsets();
  for (const auto& [name, finished] : offsets) {
    const AssignedPartition& partition = *context_.subscriptions.find(name);
    if (partition.is_revoking && finished.offset < partition.position->offset)
      held_[name] = {finished.offset, partition.committed_by_hand};
  }
  commit_ = commits_.commit(std::move(offsets), deadline, IfMissing::skip);
}

Result<void> Handover::finish_revoking() {
  const Commits::Outcome commit = std::exchange(commit_, nullptr);
  std::vector<TopicPartition> revoked;
  for (const auto& [name, partition] : context_.subscriptions.partitions()) {
    if (partition.is_revoking) revoked.push_back(name);
  }
  if (!revoked.empty()) call("the revoked callback", listener_.revoked, revoked);
  if (!held_.empty()) commit_late_work();
  context_.subscriptions.remove(revoked);
  if (!commit) return {};
  return commit->value_or(Error(ErrorCode::timed_out, "the last commit was not answered in time"));
}

// The `revoked` callback is where an application waits for its workers.
void Handover::commit_late_work() {
  const std::map<TopicPartition, Held> held = std::exchange(held_, {});
  Offsets late;
  std::vector<std::string> unfinished;
  for (const auto& [name, finished] : context_.finished.offsets()) {
    const auto before = held.find(name);
    const AssignedPartition& partition = *context_.subscriptions.find(name);
    if (before == held.end() || before->second.committed_by_hand != partition.committed_by_hand) continue;
    if (finished.offset > before->second.offset) late[name] = finished;
    if (finished.offset < partition.position->offset)
      unfinished.push_back(fmt::format("{} from offset {}", to_string(name), finished.offset));
  }
  commits_.commit_async(std::move(late), {}, IfMissing::skip);
  if (unfinished.empty()) return;
  context_.logger.warn("{}{} will be read again, because its Records is still alive or an exception has destroyed it",
                       unfinished.front(),
                       unfinished.size() > 1 ? fmt::format(", like {} more,", unfinished.size() - 1) : "");
}

void Handover::lose_all() {
  commit_.reset();
  held_.clear();
  const std::vector<TopicPartition> lost = context_.subscriptions.assignment();
  context_.meter.on_lost(lost.size());
  if (!lost.empty()) call("the lost callback", listener_.lost ? listener_.lost : listener_.revoked, lost);
  context_.subscriptions.remove(lost);
}

void Handover::take_on(std::span<const TopicPartition> assignment) {
  context_.meter.on_rebalance();
  call("the assigned callback", listener_.assigned, context_.subscriptions.add(assignment));
}

void Handover::call(std::string_view name, const RebalanceListener::Callback& callback,
                    std::span<const TopicPartition> partitions) {
  if (!callback) return;
  if (auto ran = client::run_user_code(name, [&] { callback(partitions); }); !ran) context_.errors.push(ran.error());
}

}  // namespace weir::consumer
