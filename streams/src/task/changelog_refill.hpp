#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "streams/src/output/record_collector.hpp"
#include "streams/src/restore/restorer.hpp"

namespace weir::streams {

struct ThreadServices;

/// Writes a task's stores into the changelogs that have lost them, in many small commits. Each repeats the task's input
/// offsets, and all but the last say in their marks that the state is not in the changelogs. So whoever gets the task
/// after a crash does not take a part for the whole. Failures are thrown.
class ChangelogRefill {
 public:
  /// `offsets` must not be empty. The other arguments must outlive this.
  ChangelogRefill(Restoration& restoration, Offsets offsets, const ThreadServices& services);

  /// Does a part of the work, and returns whether all is done. No transaction may be open, and none is afterwards.
  bool advance();

 private:
  struct Part {
    RestoredChangelog& source;
    RecordCollector::Changelog& changelog;
    /// The storage key to go on from.
    std::string next_key{};
    std::int64_t entries = 0;
  };

  void begin(const TopicPartition& partition, RestoredChangelog& source);
  /// Returns whether the part is complete.
  bool write_page(Part& part);
  bool finish();
  bool commit(const Offsets& offsets);

  const ThreadServices& services_;
  /// With the marks of a refill that is under way.
  Offsets offsets_;
  std::vector<Part> parts_;
  std::size_t next_part_ = 0;
  /// Whether the last commit has succeeded. Without transactions, only that keeps a former owner from writing on.
  bool may_write_ = false;
};

}  // namespace weir::streams
