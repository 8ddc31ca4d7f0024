#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "client/src/logger.hpp"
#include "consumer/src/fetch/partition_run.hpp"

namespace weir::consumer {

/// Logs why partitions stand still: once for each stall, and in one line for all that share a cause.
class StallWatch {
 public:
  struct Obstructed {
    const PartitionRun* run;
    std::string cause;
  };

  StallWatch(client::Millis patience, client::Logger logger);

  /// Takes all the runs that something holds up right now. A stall is a run that every review for `patience` has found
  /// among them at the same offset.
  void review(const std::vector<Obstructed>& obstructed, client::Time now);
  client::Time next_review() const { return next_review_; }

 private:
  struct Stall {
    std::int64_t offset;
    client::Time since;
    bool is_reported = false;
  };

  client::Millis patience_;
  client::Logger logger_;
  std::map<RunId, Stall> stalls_;
  client::Time next_review_{};
};

}  // namespace weir::consumer
