#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/admin/session.hpp"

namespace weir::cli {

/// How far a group's committed offsets are behind the ends of its partitions.
class GroupLag {
 public:
  /// Who reads each assigned partition.
  using Owners = std::map<TopicPartition, std::string>;

  /// Covers the assigned partitions and those with a committed offset.
  GroupLag(Session& session, const std::string& group, const Owners& owners);

  /// These two add up the lags that are known, and are null if none is.
  Cell total() const;
  Cell sum(const std::vector<TopicPartition>& partitions) const;

  Table table(const std::string& owner_column) const;

 private:
  struct Entry {
    std::optional<std::int64_t> lag() const;

    std::optional<std::int64_t> committed{};
    std::optional<std::int64_t> end{};
    std::string owner{};
  };

  std::vector<TopicPartition> partitions_with_leaders(Session& session) const;

  std::map<TopicPartition, Entry> entries_;
};

}  // namespace weir::cli
