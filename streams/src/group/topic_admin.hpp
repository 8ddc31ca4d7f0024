#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include <weir/admin.hpp>
#include <weir/partition_assignor.hpp>

namespace weir::streams {

/// The first offset that a partition still holds, and the one after its last.
struct OffsetRange {
  std::int64_t beginning = 0;
  std::int64_t end = 0;
};

using OffsetRanges = std::map<TopicPartition, OffsetRange>;

/// By name.
using TopicDescriptions = std::map<std::string, TopicDescription>;

/// What the group's leader asks of the cluster. Calls block.
class TopicAdmin {
 public:
  virtual ~TopicAdmin() = default;

  /// Empty if there is no such topic.
  virtual Result<std::optional<std::int32_t>> partition_count(const std::string& topic) = 0;

  /// Fails with `topic_already_exists` if it does.
  virtual Result<void> create(const NewTopic& topic) = 0;

  /// Answers for all of `partitions`, or fails.
  virtual Result<OffsetRanges> offset_ranges(const std::vector<TopicPartition>& partitions) = 0;

  virtual Result<PartitionCounts> all_topics() = 0;
  virtual Result<std::set<std::string>> group_ids() = 0;
  /// The topics on which a group has committed offsets.
  virtual Result<std::set<std::string>> committed_topics(const std::string& group_id) = 0;
};

/// Asks a real cluster. `admin` must outlive it. A requested stop ends its calls with `cancelled`.
class ClusterTopicAdmin final : public TopicAdmin {
 public:
  ClusterTopicAdmin(Admin& admin, std::stop_token stop) : admin_(admin), stop_(std::move(stop)) {}

  Result<std::optional<std::int32_t>> partition_count(const std::string& topic) override;
  Result<void> create(const NewTopic& topic) override;
  Result<OffsetRanges> offset_ranges(const std::vector<TopicPartition>& partitions) override;
  Result<PartitionCounts> all_topics() override;
  Result<std::set<std::string>> group_ids() override;
  Result<std::set<std::string>> committed_topics(const std::string& group_id) override;

  /// Those that exist, in one request. It is no error if the login may not see one that is only among `optional`.
  Result<TopicDescriptions> describe(const std::set<std::string>& topics, std::set<std::string> optional = {});
  /// Until the next call, `partition_count` answers for these without asking.
  void remember(const TopicDescriptions& topics);

 private:
  Admin& admin_;
  std::stop_token stop_;
  PartitionCounts remembered_;
};

}  // namespace weir::streams
