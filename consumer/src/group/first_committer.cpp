#include "consumer/src/group/first_committer.hpp"

#include <utility>

namespace weir::consumer {

void FirstCommitter::handle(FirstCommit commit, client::Time now) {
  CommittedQuery query{.deadline = commit.deadline, .waits_for_each = false};
  for (const auto& [partition, position] : commit.offsets) query.partitions.insert(partition);
  query.answer = [this, now, first = std::move(commit), ticket = committer_.ticket()](const auto& answers) {
    if (committer_.ticket() == ticket) return commit_absent(first, answers, now);
    first.done(Error(ErrorCode::unstable_offset_commit, "another commit of this consumer came in between"));
  };
  reader_.handle(std::move(query), now);
}

void FirstCommitter::commit_absent(const FirstCommit& commit, const PartitionAnswers<CommittedOffset>& answers,
                                   client::Time now) {
  Offsets absent;
  Offsets standing;
  for (const auto& [partition, committed] : answers) {
    if (!committed) continue;
    standing[partition] = committed->value_or(commit.offsets.at(partition));
    if (!*committed) absent[partition] = standing[partition];
  }
  if (standing.empty()) return commit.done(answers.front().second.error());
  if (absent.empty()) return commit.done(std::move(standing));
  const auto report = [standing, done = commit.done](const Result<void>& result) {
    done(result ? Result<Offsets>(standing) : result.error());
  };
  committer_.handle(
      Commit{std::move(absent), commit.member, commit.deadline, false, report, commit.topic_ids, IfMissing::skip}, now);
}

}  // namespace weir::consumer
