#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "client/src/host/host.hpp"
#include "client/src/host/transport.hpp"
#include "testing/src/disk/memory_disk.hpp"

namespace weir::test {

/// While this lives, its thread is a process on a simulated disk. The wall clock stands still, other threads
/// never get to run, and all else is real.
class DiskProcess final : public client::Host {
 public:
  /// It dies just before its write number `fatal_write`, counted from 1.
  explicit DiskProcess(testing::MemoryDisk& on, int fatal_write = 0)
      : mount_(on.mount([this, fatal_write] {
          if (++writes_ == fatal_write) die();
        })) {}
  DiskProcess(const DiskProcess&) = delete;
  DiskProcess& operator=(const DiskProcess&) = delete;
  ~DiskProcess() { client::host_of_this_thread = outer_; }

  void die() {
    mount_->cut();
    is_alive_ = false;
  }
  bool is_alive() const { return is_alive_; }
  int writes() const { return writes_; }

  client::Disk& disk() override { return *mount_; }
  Timestamp wall_time() override { return wall_clock; }

  client::Time now() override { return outer_->now(); }
  client::Time boot_time() override { return outer_->boot_time(); }
  client::Time coarse_time() override { return outer_->coarse_time(); }
  std::uint64_t random() override { return outer_->random(); }
  std::int32_t next_serial_number() override { return outer_->next_serial_number(); }
  std::unique_ptr<client::StartedThread> start_thread(client::ThreadOptions /*options*/,
                                                      std::function<void()> /*body*/) override {
    return std::make_unique<NeverScheduled>();
  }
  void wait(const Word& word, std::uint32_t seen, client::Time deadline) override {
    outer_->wait(word, seen, deadline);
  }
  void wake(const Word* word) override { outer_->wake(word); }
  void yield() override {}
  Result<std::unique_ptr<client::Transport>> open_transport() override { return outer_->open_transport(); }
  Result<client::Addresses> look_up(const std::string& name) override { return outer_->look_up(name); }

  Timestamp wall_clock = 1'000'000;

 private:
  struct NeverScheduled final : client::StartedThread {
    void join() override {}
    bool is_current() const override { return false; }
  };

  int writes_ = 0;
  bool is_alive_ = true;
  std::unique_ptr<testing::MemoryDisk::Mount> mount_;
  client::Host* outer_ = std::exchange(client::host_of_this_thread, this);
};

}  // namespace weir::test
