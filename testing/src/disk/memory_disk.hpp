#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "client/src/host/disk.hpp"

namespace weir::testing {

struct DiskMachine;

/// One machine's disk, which outlives its processes. It is deterministic, and one thread at a time may use it.
///
/// It starts empty, and has no links and one user. `$STATE_DIRECTORY` is `/state`. Times come from the caller's host.
class MemoryDisk {
 public:
  /// One process's view. It must not outlive the disk.
  class Mount : public client::Disk {
   public:
    virtual ~Mount();

    /// The process has died. Its locks are released, and from now on it works on a private copy, so that it can unwind
    /// without harm.
    virtual void cut() = 0;
  };

  explicit MemoryDisk(std::string machine_name);
  MemoryDisk(MemoryDisk&&) noexcept = default;
  MemoryDisk& operator=(MemoryDisk&&) noexcept = default;

  /// Until the cut, `before_write` runs before each call that changes or syncs the disk. It may call `cut()`,
  /// `lose_power()` and `wipe()`. It must not block, since its caller may hold locks.
  std::unique_ptr<Mount> mount(std::function<void()> before_write);

  /// After `cut()`. Of what was not synced, keeps what the seed chooses (nothing, all, or a torn prefix, as a real file
  /// system may), and counts as a reboot. Returns whether anything was lost.
  bool lose_power(std::uint64_t seed);
  /// After `cut()`. Returns whether there was anything.
  bool wipe();

 private:
  std::shared_ptr<DiskMachine> machine_;
};

}  // namespace weir::testing
