#include "consumer/src/group/handover.hpp"

#include "consumer/src/user_code.hpp"

namespace weir::consumer {

void Handover::start_revoking(std::span<const TopicPartition> partitions, client::Time deadline) {
  if (partitions.empty()) return;
  for (const TopicPartition& name : partitions)
    context_.subscriptions.start_revoking(*context_.subscriptions.find(name));
  if (commits_.is_automatic()) commit_ = commits_.commit(context_.subscriptions.positions(), deadline);
}

Result<void> Handover::finish_revoking() {
  const Commits::Outcome commit = std::exchange(commit_, nullptr);
  std::vector<TopicPartition> revoked;
  for (const auto& [name, partition] : context_.subscriptions.partitions()) {
    if (partition.is_revoking) revoked.push_back(name);
  }
  if (!revoked.empty()) call("the revoked callback", listener_.revoked, revoked);
  context_.subscriptions.remove(revoked);
  if (!commit) return {};
  return commit->value_or(Error(ErrorCode::timed_out, "the last commit was not answered in time"));
}

void Handover::lose_all() {
  commit_.reset();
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
  if (auto ran = run_user_code(name, [&] { callback(partitions); }); !ran) context_.errors.push(ran.error());
}

}  // namespace weir::consumer
