#pragma once

#include <functional>

#include "consumer/src/group/committed_offset_reader.hpp"
#include "consumer/src/group/offset_committer.hpp"

namespace weir::consumer {

/// A commit of only those of its offsets whose partitions have none yet.
struct FirstCommit {
  Offsets offsets{};
  TopicIds topic_ids{};
  GroupMetadata member{};
  client::Time deadline{};
  /// Gets what the group now has for these partitions, as far as the coordinator would say.
  std::function<void(Result<Offsets>)> done{};
};

/// Kafka has no conditional commit. This reads and then commits on the heartbeat thread, so that however busy the
/// application is, no more than one round trip lies between the two. For the same reason it never tries again.
class FirstCommitter {
 public:
  FirstCommitter(CommittedOffsetReader& reader, OffsetCommitter& committer) : reader_(reader), committer_(committer) {}

  void handle(FirstCommit commit, client::Time now);

 private:
  void commit_absent(const FirstCommit& commit, const PartitionAnswers<CommittedOffset>& answers, client::Time now);

  CommittedOffsetReader& reader_;
  OffsetCommitter& committer_;
};

}  // namespace weir::consumer
