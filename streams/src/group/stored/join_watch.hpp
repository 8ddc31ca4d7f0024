#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <weir/records.hpp>

#include "streams/src/group/stored/partitioning.hpp"
#include "streams/src/group/stored/stored_context.hpp"

namespace weir::streams {

/// Samples the first keys that a thread fetches for its joins, since the inputs may have been empty when the leader
/// looked at them.
class JoinWatch {
 public:
  explicit JoinWatch(StoredContext& context) : context_(context) {}

  /// Starts new samples.
  void watch(const std::vector<TopicPartition>& assignment);
  /// Throws the refusal if joined topics turn out not to be partitioned alike.
  void inspect(const Records& records);

 private:
  struct Join {
    std::vector<KeySample> sides{};
    /// Zero until it has been looked up.
    std::int32_t partitions = 0;
    /// By side: how many more records to look at.
    std::map<std::string, std::int32_t> allowances{};
  };

  void judge(Join& join);

  StoredContext& context_;
  std::vector<Join> joins_;
};

}  // namespace weir::streams
