#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/src/metadata/cluster.hpp"

namespace weir::client {

struct TopicInterest {
  std::set<std::string> topics{};
  /// Every topic in the cluster, for a subscription by pattern.
  bool all_topics = false;
  bool allow_auto_create = false;

  friend bool operator==(const TopicInterest&, const TopicInterest&) = default;
};

/// A new leader, as named in a Fetch or Produce response.
struct LeaderHint {
  TopicPartition partition{};
  NodeId leader = no_node;
  std::int32_t leader_epoch = -1;
  std::optional<Broker> broker{};
};

/// Cluster metadata as machines see it, on their own thread. They are polled whenever it has changed.
class MetadataSource {
 public:
  virtual ~MetadataSource() = default;

  /// Never null.
  virtual const std::shared_ptr<const Cluster>& cluster() const = 0;

  /// Replaces the topics to keep fresh. New ones are looked up at once.
  virtual void watch(TopicInterest interest) = 0;

  /// For a client whose topics come and go, in place of `watch`. It asks about this topic alone, once, and then keeps
  /// it fresh. Whoever still misses the topic in a later revision asks again; such repeats are spaced out by a backoff.
  /// Only this request lets the broker create the topic, and only if `may_create`.
  virtual void look_up(const std::string& topic, bool may_create) = 0;
  /// Undoes `look_up`, and takes the topics out of the snapshot.
  virtual void forget(const std::vector<std::string>& topics) = 0;

  /// Asks for a new snapshot. Cheap to repeat: refreshes are merged and spaced out by a backoff.
  virtual void request_refresh() = 0;

  /// Takes the hint if its epoch is newer than the one known, and refreshes in any case.
  virtual void apply(const LeaderHint& hint) = 0;

  /// Why the last refresh failed, until one succeeds.
  virtual const std::optional<Error>& failure() const = 0;
};

}  // namespace weir::client
