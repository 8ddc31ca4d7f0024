#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <weir/error.hpp>

#include "client/src/time.hpp"
#include "protocol/src/messages/join_group.hpp"
#include "protocol/src/messages/sync_group.hpp"

// What the heartbeat thread and the application's thread tell each other about membership.
//
// Events are numbered. A command quotes the number of the last event that its sender has seen, and is dropped if there
// is a newer one: the two crossed, and that event will make the application's thread decide again.

namespace weir::consumer {

using EventNumber = std::uint64_t;

/// The group is rebalancing. The member still owns its partitions.
struct RejoinNeeded {};

/// The member leads this generation, and owes the group a `Sync`.
struct Elected {
  std::string protocol{};
  std::vector<protocol::JoinGroupResponse::Member> members{};
  /// A static leader that has returned: the old assignment stands.
  bool skip_assignment = false;
};

struct Assigned {
  GroupMetadata group{};
  std::string protocol{};
  std::string assignment{};
  bool is_leader = false;
};

/// Under the consumer protocol: all that the member should hold, sorted. It owes the group an `Acknowledge`.
struct Target {
  GroupMetadata group{};
  std::vector<TopicPartition> partitions{};
};

/// The member is out of the group, and others may already own its partitions.
struct Lost {
  Error cause;
  /// Whether rejoining is unlikely to help, so that the application must be told.
  bool is_refusal = false;
};

/// Answers `Leave`. No later event concerns the membership that ended.
struct Left {};

struct GroupEvent {
  using What = std::variant<RejoinNeeded, Elected, Assigned, Target, Lost, Left>;

  EventNumber number = 0;
  What what{};
};

struct Join {
  EventNumber seen = 0;
  std::vector<protocol::JoinGroupRequest::Protocol> protocols{};
  std::string reason{};
};

struct Sync {
  EventNumber seen = 0;
  std::vector<protocol::SyncGroupRequest::Assignment> assignments{};
};

/// Under the consumer protocol: joins, or changes the subscription.
struct Subscribe {
  EventNumber seen = 0;
  std::vector<std::string> topics{};
  /// Empty for none.
  std::string pattern{};
};

/// The member holds its latest `Target` and nothing else.
struct Acknowledge {
  EventNumber seen = 0;
};

struct Leave {
  std::string reason{};
  client::Time deadline{};
  /// Called once the coordinator has been told, or cannot be.
  std::function<void()> done{};

  void finish() const {
    if (done) done();
  }
};

using GroupCommand = std::variant<Join, Sync, Subscribe, Acknowledge, Leave>;

}  // namespace weir::consumer
