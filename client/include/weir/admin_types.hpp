#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weir/topic_partition.hpp>

namespace weir {

/// A broker, at the address that it advertises to this client.
struct BrokerDescription {
  std::int32_t id = 0;
  std::string host{};
  std::int32_t port = 0;
  std::optional<std::string> rack{};
};

struct ClusterDescription {
  std::string cluster_id{};
  /// The broker that takes changes, or -1. Under KRaft it is any broker, which passes them to the real controller.
  std::int32_t controller = -1;
  /// The live brokers, in id order.
  std::vector<BrokerDescription> brokers{};
};

struct NewTopic {
  std::string name{};
  /// -1 takes the broker's default, here and below.
  std::int32_t partitions = -1;
  std::int16_t replication_factor = -1;
  std::map<std::string, std::string> configs{};
};

/// Where a config's value comes from. A newer broker may name a source that is not listed.
enum class ConfigSource : std::int8_t {
  unknown = 0,
  topic = 1,                   ///< Set on the topic itself.
  dynamic_broker = 2,          ///< Set at run time for the broker that answered.
  dynamic_default_broker = 3,  ///< Set at run time for all brokers.
  static_broker = 4,           ///< From that broker's server.properties.
  default_value = 5,           ///< Built into Kafka.
};

struct ConfigEntry {
  /// Empty if the config has no value, or the broker keeps it secret.
  std::optional<std::string> value{};
  ConfigSource source = ConfigSource::unknown;

  friend bool operator==(const ConfigEntry&, const ConfigEntry&) = default;
};

using ConfigChanges = std::map<std::string, std::optional<std::string>>;

/// Its words are the broker's own, since each release adds some.
struct GroupListing {
  std::string group_id{};
  /// The group's protocol: "classic", "consumer", "share" or "streams".
  std::string type{};
  /// What its members are, such as "consumer" or "connect". Empty for a group that only keeps offsets.
  std::string protocol_type{};
  /// Such as "Empty", "PreparingRebalance", "Reconciling" or "Stable".
  std::string state{};

  friend bool operator==(const GroupListing&, const GroupListing&) = default;
};

struct MemberDescription {
  std::string member_id{};
  std::optional<std::string> group_instance_id{};
  std::string client_id{};
  std::string host{};
  /// In order. Empty while a classic group rebalances, and for members that are not consumers.
  std::vector<TopicPartition> assignment{};
};

struct GroupDescription {
  /// These four are as in `GroupListing`.
  std::string group_id{};
  std::string type{};
  std::string protocol_type{};
  std::string state{};
  /// Such as "range". A classic group names one only while it is stable.
  std::string assignor{};
  std::int32_t coordinator = -1;
  /// In member id order.
  std::vector<MemberDescription> members{};
};

}  // namespace weir
