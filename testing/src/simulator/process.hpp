#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/src/host/host.hpp"
#include "testing/src/disk/memory_disk.hpp"
#include "testing/src/simulator/network.hpp"
#include "testing/src/simulator/scheduler.hpp"

namespace weir::testing {

/// What all processes of a simulation share.
struct Surroundings {
  Scheduler& scheduler;
  Network& network;
  Dice& dice;
  /// The wall clock, less the scheduler's.
  client::Millis wall_clock_offset;
};

/// The host of one simulated process. It must outlive its threads.
class Process final : public client::Host, public Scheduler::Owner {
 public:
  Process(const Surroundings& around, std::string its_name, std::unique_ptr<MemoryDisk::Mount> disk);

  /// The process of the calling thread. Null outside a simulation.
  static Process* current() { return dynamic_cast<Process*>(&client::host()); }

  /// Cuts it off from the network and its disk. Its clock then races, so that its threads soon give up and unwind.
  void crash();
  bool has_crashed() const { return crashed_at_.has_value(); }

  const Surroundings& around() const { return around_; }
  /// `Scheduler::sleep`, with a deadline by this process's clock.
  void sleep(const void* awaited, client::Time deadline);
  /// A crash closes it.
  void own(const LinkPtr& link);

  client::Time now() override;
  client::Time boot_time() override { return now(); }
  client::Time coarse_time() override { return now(); }
  Timestamp wall_time() override;
  std::uint64_t random() override { return around_.dice.bits(); }
  std::int32_t next_serial_number() override { return ++serial_numbers_; }
  std::unique_ptr<client::StartedThread> start_thread(client::ThreadOptions options,
                                                      std::function<void()> body) override;
  void wait(const Word& word, std::uint32_t seen, client::Time deadline) override;
  void wake(const Word* word) override { around_.scheduler.wake(word); }
  void yield() override { around_.scheduler.yield(); }
  Result<std::unique_ptr<client::Transport>> open_transport() override;
  Result<client::Addresses> look_up(const std::string& host_name) override;
  client::Disk& disk() override { return *disk_; }

 private:
  Surroundings around_;
  std::unique_ptr<MemoryDisk::Mount> disk_;
  std::optional<client::Time> crashed_at_;
  std::vector<std::weak_ptr<Link>> links_;
  std::int32_t serial_numbers_ = 0;
};

}  // namespace weir::testing
