#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/admin/session.hpp"

namespace weir::cli {

/// Where a group's offsets are to go.
struct ResetTarget {
  /// As for `OffsetSpec`.
  std::string offset{};
  /// If set, they move by this much from where they are instead.
  std::optional<std::int64_t> shift{};
};

/// A plan to move the committed offsets of a group that is not running. Failures throw.
class GroupReset {
 public:
  /// If the group has members it throws with `--execute`, and otherwise warns.
  GroupReset(Session& session, std::string group);

  bool group_exists() const { return exists_; }
  /// Those on which the group has committed, in order.
  std::vector<std::string> committed_topics() const;

  /// Each of `topics` is "TOPIC" for all its partitions, or "TOPIC:0,3" for some.
  void plan(const std::vector<std::string>& topics, const ResetTarget& target);
  Table table() const;
  void execute() const;

 private:
  void check_stopped();

  Session& session_;
  std::string group_;
  bool exists_ = false;
  Offsets committed_;
  PartitionOffsets planned_;
};

}  // namespace weir::cli
