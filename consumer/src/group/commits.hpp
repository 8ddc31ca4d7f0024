#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include <weir/consumer.hpp>

#include "consumer/src/context.hpp"

namespace weir::consumer {

/// The application's side of committing: who commits, the callbacks that are due, and the timer of auto-commit.
class Commits {
 public:
  /// Empty until the commit has ended, which is by its deadline.
  using Outcome = std::shared_ptr<const std::optional<Result<void>>>;

  explicit Commits(Context& context);

  /// Later commits are made as this member or, if it is an error, fail with it.
  void commit_as(Result<GroupMetadata> member) { member_ = std::move(member); }
  /// As a consumer that assigns partitions by hand does. It works only while the group has no members.
  void commit_as_outsider() { member_ = GroupMetadata{.group_id = context_.config.group_id}; }

  Outcome commit(Offsets offsets, client::Time deadline, IfMissing if_missing);
  void commit_async(Offsets offsets, CommitCallback callback, IfMissing if_missing);
  /// See `FirstCommit`. `done` runs on this thread, and may do so at once.
  void commit_first(Offsets offsets, TopicIds ids, bool as_outsider, std::function<void(Result<Offsets>)> done);

  bool is_automatic() const { return context_.config.enable_auto_commit && context_.heartbeat; }
  /// Commits the finished work if `auto.commit.interval.ms` has passed.
  void auto_commit(client::Time now);
  client::Time next_deadline() const;

  /// Runs the callbacks of the asynchronous commits that have ended. What one throws comes out of `poll()`.
  void run_callbacks();
  bool has_open_commits() const { return open_commits_ > 0; }

 private:
  void warn_of(const Error& failure);
  void send(Offsets offsets, client::Time deadline, bool retry, IfMissing if_missing,
            std::function<void(Result<void>)> done);

  Context& context_;
  Result<GroupMetadata> member_;
  std::size_t open_commits_ = 0;
  std::deque<std::function<void()>> due_callbacks_;
  client::Time next_auto_commit_;
  /// The latest failure that was logged because no callback heard it, and until when others like it are not.
  ErrorCode warned_of_ = ErrorCode::none;
  client::Time quiet_until_{};
};

}  // namespace weir::consumer
