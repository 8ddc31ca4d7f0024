#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/consumer.hpp>

#include "consumer/src/context.hpp"
#include "consumer/src/group/commits.hpp"

namespace weir::consumer {

/// Takes partitions on and gives them up, with the commits and the listener's callbacks that belong to each step.
class Handover {
 public:
  Handover(Context& context, Commits& commits) : context_(context), commits_(commits) {}

  void set_listener(RebalanceListener listener) { listener_ = std::move(listener); }
  /// Whether giving partitions up may involve a commit.
  bool may_commit() const { return commits_.is_automatic() || listener_.revoked; }

  /// Stops delivering these partitions, in addition to any that are being revoked, and starts their auto-commit.
  void start_revoking(std::span<const TopicPartition> partitions, client::Time deadline);
  /// Whether that commit has ended, so that `finish_revoking()` may follow.
  bool is_committed() const { return !commit_ || commit_->has_value(); }
  /// Calls `revoked`, commits what has been finished meanwhile, and removes the partitions. Returns how the auto-commit
  /// went.
  Result<void> finish_revoking();

  void lose_all();
  void take_on(std::span<const TopicPartition> assignment);

 private:
  /// A partition as it was when its auto-commit stopped short of its position.
  struct Held {
    std::int64_t offset = 0;
    std::int64_t committed_by_hand = 0;
  };

  void commit_late_work();
  void call(std::string_view name, const RebalanceListener::Callback& callback,
            std::span<const TopicPartition> partitions);

  Context& context_;
  Commits& commits_;
  RebalanceListener listener_;
  Commits::Outcome commit_;
  std::map<TopicPartition, Held> held_;
};

}  // namespace weir::consumer
