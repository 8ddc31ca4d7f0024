#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace weir::testing {

enum class Fault {
  crash,             ///< A process dies, and starts again with its disk.
  power_loss,        ///< The same, but the disk may lose what was not synced.
  lost_disk,         ///< The same, with an empty disk.
  freeze,            ///< A process stands still, and then goes on as if nothing had happened.
  partition,         ///< A process is silently cut off from one broker or from all.
  lost_reply,        ///< A broker carries out a request, and its answer never arrives.
  late_reply,        ///< The answer is held up.
  late_request,      ///< A request is held up, and arrives even if its sender has given up.
  leader_move,       ///< Partitions get other leaders.
  coordinator_move,  ///< The groups or the transactions get another coordinator.
  broker_restart,    ///< A broker is down for a while.
  rolling_deploy,    ///< Each process in turn closes and starts again.
};

/// As it is spelled above.
std::string to_string(Fault fault);

struct Faults {
  /// A fault counts only if it hit something.
  std::int32_t count = 30;
  /// The most that one lasts. It should be longer than the clients' timeouts, so that some faults cross those.
  std::chrono::milliseconds longest{4'000};
  /// Empty means all.
  std::vector<Fault> kinds{};
};

}  // namespace weir::testing
