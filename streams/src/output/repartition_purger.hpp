#pragma once

#include <mutex>
#include <set>
#include <string>

#include "client/src/logger.hpp"
#include "streams/src/ports/clients.hpp"
#include "streams/src/topology/plan.hpp"

namespace weir::streams {

/// Deletes the records of repartition topics that lie before the committed offsets, and those of changelogs whose
/// windows have expired. Thread-safe, so that the deleting can block a thread of its own.
class RepartitionPurger {
 public:
  RepartitionPurger(const Plan& plan, Environment& environment, client::Logger log);

  bool has_topics() const { return !topics_.empty() || has_windows_; }

  /// The offsets must be known to be committed. Those of other topics are ignored.
  void note_committed(const Offsets& offsets);

  void note_expired(const PartitionOffsets& before);

  /// Deletes what was noted since the last call. A failure is logged, and made up for after the next commit.
  void purge(const std::stop_token& stop);

 private:
  Environment& environment_;
  client::Logger log_;
  std::set<std::string> topics_;
  bool has_windows_ = false;

  std::mutex mutex_;
  PartitionOffsets consumed_;
};

}  // namespace weir::streams
