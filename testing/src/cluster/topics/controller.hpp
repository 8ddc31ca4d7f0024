#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/result.hpp>

#include "testing/src/cluster/topics/partition.hpp"

namespace weir::testing::model {

inline constexpr std::string_view broker_host = "127.0.0.1";

struct Broker {
  enum class Status { running, paused, stopped };

  std::int32_t id = 0;
  std::int32_t port = 0;
  Status status = Status::running;
  /// Whether the cluster counts on it, which it does for a while after it has paused.
  bool is_alive = true;
  /// Its connections and fetch sessions end when this rises.
  std::int32_t stops = 0;

  /// For the messages that list brokers.
  template <class Node>
  Node as() const {
    return {id, std::string(broker_host), port, "r" + std::to_string(id)};
  }
};

struct Topic {
  std::string name;
  Uuid id;
  TopicConfig config;
  bool is_internal = false;
  /// A fetch that waits shares them.
  std::vector<std::shared_ptr<Partition>> partitions{};

  Partition* find(std::int32_t index) const {
    return index >= 0 && index < std::ssize(partitions) ? partitions[static_cast<std::size_t>(index)].get() : nullptr;
  }
};

/// For each new partition, its replicas.
using Placement = std::vector<std::vector<std::int32_t>>;

struct TopicRequest {
  std::string name{};
  /// -1 takes the brokers' default, for both.
  std::int32_t partitions = -1;
  std::int32_t replication_factor = -1;
  /// Instead of those two.
  Placement placement{};
  Configs configs{};
};

/// A topic that has passed all checks.
struct TopicPlan {
  std::string name;
  TopicConfig config;
  Placement placement;
};

enum class Coordinator { group, transaction };

/// Brokers, topics and leaders. Every broker learns of each change at once.
class Controller {
 public:
  struct Observer {
    std::function<void(std::span<Partition* const>)> leaders_changed{};
    std::function<void(const std::string& topic)> topic_deleted{};
  };

  Controller(Context& context, BatchCodec& codec, std::span<const std::int32_t> ports, Observer observer);

  const std::string& cluster_id() const { return cluster_id_; }
  const std::vector<Broker>& brokers() const { return brokers_; }
  /// Requires one of the ids, here and below.
  const Broker& broker(std::int32_t id) const { return brokers_[static_cast<std::size_t>(id - 1)]; }
  void set_status(std::int32_t id, Broker::Status status);
  /// Requires a broker that is alive.
  void move_leaders(std::span<const std::shared_ptr<Partition>> partitions, std::int32_t id);
  std::vector<std::int32_t> in_sync_replicas(const Partition& partition) const;
  bool has_enough_replicas(const Partition& partition) const;

  /// Adds the leader and its address to a Produce or Fetch response, if `part` of it says that it has changed.
  template <class Response>
  void point_to_leader(const Partition& partition, typename Response::Partition& part, Response& response) const {
    if (part.error_code != ErrorCode::not_leader_or_follower && part.error_code != ErrorCode::fenced_leader_epoch)
      return;
    using Node = typename Response::NodeEndpoint;
    const std::int32_t id = partition.leader();
    part.current_leader = {id, partition.leader_epoch()};
    if (id == no_node || std::ranges::count(response.node_endpoints, id, &Node::node_id) > 0) return;
    response.node_endpoints.push_back(broker(id).template as<Node>());
  }

  /// The internal topic whose leaders are the coordinators. Its logs stay empty.
  const Topic& topic_of(Coordinator kind) const { return kind == Coordinator::group ? *offsets_ : *transactions_; }
  Partition& home_of(Coordinator kind, std::string_view key) const;
  /// What this broker says when it is asked as the coordinator of that home.
  ErrorCode check_coordinator(const Partition& home, std::int32_t id) const;

  const std::map<std::string, Topic, std::less<>>& topics() const { return topics_; }
  const Topic* find(std::string_view name) const;
  const Topic* find(const Uuid& id) const;
  Partition* find(std::string_view topic, std::int32_t index) const;
  /// Rises whenever a topic appears, grows or goes.
  std::int64_t topics_version() const { return topics_version_; }

  Result<TopicPlan> plan(const TopicRequest& request) const;
  const Topic& create(TopicPlan planned);
  Result<Placement> plan_growth(const Topic& topic, std::int32_t total, const std::optional<Placement>& wanted) const;
  void grow(const Topic& topic, Placement placement);
  void configure(const Topic& topic, TopicConfig config);
  Result<void> remove(const Topic& topic);

 private:
  void set_alive(std::int32_t id, bool is_alive);
  const Topic& create_internal(std::string name, Configs configs);
  Result<Placement> place(std::int32_t partitions, std::int32_t replication_factor) const;
  Result<Placement> check_placement(Placement placement, std::size_t replication_factor) const;

  Context& context_;
  BatchCodec& codec_;
  Observer observer_;
  std::string cluster_id_;
  std::vector<Broker> brokers_;
  /// For each broker, the end of its session while it is paused.
  std::deque<Timer> sessions_;

  std::map<std::string, Topic, std::less<>> topics_;
  std::map<Uuid, const Topic*> by_id_;
  /// The names with '_' for '.', which must differ too.
  std::set<std::string> metric_names_;
  std::int64_t topics_version_ = 0;
  /// Turns the brokers, so that they share the leaders.
  std::size_t partitions_placed_ = 0;
  const Topic* offsets_ = nullptr;
  const Topic* transactions_ = nullptr;
};

}  // namespace weir::testing::model
