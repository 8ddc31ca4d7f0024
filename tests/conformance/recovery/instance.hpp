#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tests/support/process.hpp"

namespace weir::test {

using Strings = std::vector<std::string>;

/// What one process of tests/programs/key_count.cpp has said so far. Tasks go by their names, such as "0_3".
struct Report {
  struct Restore {
    std::string task{};
    std::int64_t start_offset = 0;
    std::int64_t records = 0;
  };

  std::int64_t restored_records() const;

  std::string state{};
  std::set<std::string> running{};
  /// Every task that it has stopped, as often as it has.
  Strings stopped{};
  std::vector<Restore> restores{};
  /// The changelog offset of each task's standby, as last heard while this process led the group.
  std::map<std::string, std::int64_t> standbys{};
};

/// A place where key_count runs, one process after the other.
class Instance {
 public:
  explicit Instance(const Strings& arguments);

  /// `settings` are for this process only.
  void start(const Strings& settings = {});
  /// Both return once the process is gone. `stop()` throws unless it closes cleanly.
  void kill();
  void stop();
  void freeze();
  void thaw();

  /// Whether it has been started, and has not been killed, stopped or frozen since.
  bool should_work() const { return should_work_; }
  bool has_failed() const;
  /// These are of the latest process.
  Report report() const;
  std::string end_of_log() const;

 private:
  Command command_;
  std::optional<Process> process_;
  bool should_work_ = false;
};

}  // namespace weir::test
