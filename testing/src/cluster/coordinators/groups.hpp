#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>

#include "testing/src/cluster/coordinators/classic_group.hpp"
#include "testing/src/cluster/coordinators/consumer_group.hpp"
#include "testing/src/cluster/coordinators/offsets.hpp"
#include "testing/src/cluster/topics/controller.hpp"

namespace weir::testing::model {

/// Exactly one of its two kinds of membership is set. It may change to the other while it is empty.
struct Group {
  const Partition* home = nullptr;
  std::unique_ptr<ClassicGroup> classic{};
  std::unique_ptr<ConsumerGroup> consumer{};
  GroupOffsets offsets{};

  bool is_empty() const { return classic ? classic->is_empty() : consumer->is_empty(); }
};

/// The group coordinators of all brokers.
class Groups {
 public:
  Groups(Context& context, const Controller& controller) : context_(context), controller_(controller) {}

  /// Whether this broker coordinates the group now.
  ErrorCode check(const std::string& id, std::int32_t broker) const {
    return controller_.check_coordinator(controller_.home_of(Coordinator::group, id), broker);
  }

  const std::map<std::string, Group>& all() const { return groups_; }
  Group* find(const std::string& id);
  ClassicGroup* find_classic(const std::string& id);
  ConsumerGroup* find_consumer(const std::string& id);
  /// These create the group or change its kind. They return null if it has members of the other kind.
  ClassicGroup* open_classic(const std::string& id);
  ConsumerGroup* open_consumer(const std::string& id);
  ErrorCode remove(const std::string& id);

  /// Returns an error that concerns all offsets, or else sets the outcome of each that fails.
  ErrorCode commit(const std::string& id, const Committer& committer, std::span<const NewOffset> offsets);
  /// A transaction's marker has reached this partition of the offsets topic.
  void end_transaction(const Partition& home, std::int64_t producer_id, bool commits);

  void forget_topic(const std::string& topic);
  /// The partition has another leader, or none.
  void move(const Partition& home);

 private:
  Group* open(const std::string& id);

  Context& context_;
  const Controller& controller_;
  std::map<std::string, Group> groups_;
  /// By producer id and home, the groups in which its transaction has offsets.
  std::map<std::pair<std::int64_t, std::int32_t>, std::set<std::string>> pending_;
};

}  // namespace weir::testing::model
