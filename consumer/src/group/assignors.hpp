#pragma once

#include <memory>
#include <string>
#include <vector>

#include <weir/consumer_config.hpp>

#include "client/src/logger.hpp"
#include "consumer/src/group/messages.hpp"
#include "protocol/src/limits.hpp"

namespace weir::consumer {

/// A member's assignors, and the translation between their types and the bytes of JoinGroup and SyncGroup.
/// What an assignor throws comes back as an error.
class Assignors {
 public:
  struct Decision {
    GroupAssignment assignment;
    std::vector<protocol::SyncGroupRequest::Assignment> encoded;
  };

  static Result<Assignors> create(const ConsumerConfig& config);

  bool are_cooperative() const { return are_cooperative_; }

  /// `subscription` once for each assignor, with its user data.
  Result<std::vector<protocol::JoinGroupRequest::Protocol>> offer(const Subscription& subscription);

  /// A member whose subscription cannot be read counts as subscribed to nothing, so that it cannot stop the group.
  std::vector<GroupMember> read_members(const Elected& elected, const client::Logger& logger) const;
  Result<Decision> assign(const std::string& name, const PartitionCounts& topics, std::span<const GroupMember> members);

  Result<Assignment> read_assignment(const std::string& bytes) const;
  Result<void> announce(const std::string& name, const Assignment& assignment, const GroupMetadata& group);

 private:
  struct Named {
    std::string name;
    std::unique_ptr<PartitionAssignor> assignor;
  };

  Result<PartitionAssignor*> find(const std::string& name) const;

  std::vector<Named> assignors_;
  bool are_cooperative_ = true;
  protocol::ParseLimit limit_;
};

}  // namespace weir::consumer
