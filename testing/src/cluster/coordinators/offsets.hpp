#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <weir/error_code.hpp>
#include <weir/topic_partition.hpp>

namespace weir::testing::model {

/// Who commits offsets.
struct Committer {
  const std::string& member_id;
  const std::optional<std::string>& instance_id;
  /// Or member epoch.
  std::int32_t generation;
  /// Set for a commit inside a transaction.
  std::optional<std::int64_t> producer_id;
  /// Whether the request's version has the errors of the consumer protocol.
  bool knows_epochs;

  bool claims_membership() const { return generation >= 0 || !member_id.empty() || instance_id; }
};

struct NewOffset {
  TopicPartition partition{};
  Uuid topic_id{};
  OffsetAndMetadata value{};
  /// Its place in the response.
  ErrorCode* outcome = nullptr;
};

/// One group's offsets.
class GroupOffsets {
 public:
  void commit(const NewOffset& offset, std::optional<std::int64_t> producer_id);
  void end_transaction(std::int64_t producer_id, bool commits);
  void forget_topic(const std::string& topic);

  const OffsetAndMetadata* find(const TopicPartition& partition) const;
  bool is_pending(const TopicPartition& partition) const;
  Offsets all() const;

 private:
  struct Entry {
    OffsetAndMetadata value{};
    /// The later write wins, whenever its transaction ends.
    std::int64_t order = 0;
  };
  using Entries = std::map<TopicPartition, Entry>;

  Entries committed_;
  std::map<std::int64_t, Entries> pending_;
  std::int64_t writes_ = 0;
};

}  // namespace weir::testing::model
