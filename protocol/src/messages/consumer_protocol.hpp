#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/result.hpp>

#include "protocol/src/limits.hpp"
#include "protocol/src/wire/field.hpp"
#include "protocol/src/wire/versions.hpp"

namespace weir::protocol {

/// The `metadata` of a JoinGroup whose protocol type is "consumer".
struct ConsumerProtocolSubscription {
  static constexpr Versions versions{0, 3}, flexible = no_versions;

  struct Topic {
    std::string topic{};
    std::vector<std::int32_t> partitions{};

    static void fields(auto&& f) {
      using M = Topic;
      f("topic", &M::topic);
      f("partitions", &M::partitions);
    }
  };

  std::vector<std::string> topics{};
  std::optional<std::string> user_data{};
  std::vector<Topic> owned_partitions{};
  std::int32_t generation_id = -1;
  std::optional<std::string> rack_id{};

  static void fields(auto&& f) {
    using M = ConsumerProtocolSubscription;
    f("topics", &M::topics);
    f("user_data", &M::user_data, all_versions, as_bytes);
    f("owned_partitions", &M::owned_partitions, since(1));
    f("generation_id", &M::generation_id, since(2));
    f("rack_id", &M::rack_id, since(3));
  }
};

/// The `assignment` of a SyncGroup whose protocol type is "consumer".
struct ConsumerProtocolAssignment {
  static constexpr Versions versions{0, 3}, flexible = no_versions;

  struct Topic {
    std::string topic{};
    std::vector<std::int32_t> partitions{};

    static void fields(auto&& f) {
      using M = Topic;
      f("topic", &M::topic);
      f("partitions", &M::partitions);
    }
  };

  std::vector<Topic> assigned_partitions{};
  std::optional<std::string> user_data{};

  static void fields(auto&& f) {
    using M = ConsumerProtocolAssignment;
    f("assigned_partitions", &M::assigned_partitions);
    f("user_data", &M::user_data, all_versions, as_bytes);
  }
};

/// These put the version before the body. They fail if a name is too long for the wire.
Result<std::string> write_subscription(const ConsumerProtocolSubscription& subscription,
                                       Version version = ConsumerProtocolSubscription::versions.max);
Result<std::string> write_assignment(const ConsumerProtocolAssignment& assignment,
                                     Version version = ConsumerProtocolAssignment::versions.max);

/// Newer versions only add fields at the end, so these read one as the newest that we know, and ignore what follows.
Result<ConsumerProtocolSubscription> read_subscription(std::string_view bytes,
                                                       const ParseLimit& limit = member_limit());
/// No bytes at all, which is what a member that the leader left out receives, are an empty assignment.
Result<ConsumerProtocolAssignment> read_assignment(std::string_view bytes, const ParseLimit& limit = member_limit());

/// For KIP-848's assignments, which are parts of a response, and so are measured by whoever unpacks them.
Error oversized_assignment(const ParseLimit& limit);

}  // namespace weir::protocol
