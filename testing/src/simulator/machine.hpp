#pragma once

#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "testing/src/disk/memory_disk.hpp"
#include "testing/src/simulator/process.hpp"
#include "testing/src/simulator/trace.hpp"

namespace weir::testing {

/// A disk, and the one program that runs on it, process after process.
class Machine {
 public:
  using Main = std::function<void(const std::stop_token&)>;

  Machine(const Surroundings& around, Trace& trace, std::string name, Main main);

  const std::string& name() const { return name_; }
  MemoryDisk& disk() { return disk_; }
  /// Null while it is down.
  Process* process() { return running_ != nullptr ? &running_->process : nullptr; }
  /// Counts those of crashed processes too.
  bool has_threads() const;
  /// What `main` threw first, unless its process had crashed.
  const std::optional<std::string>& failure() const { return failure_; }

  /// Requires that it is down.
  void start();
  /// It is down once `main` has returned.
  void ask_to_stop();
  /// It is down at once.
  void crash();
  /// `action` runs just before the next write to the disk. Null takes that back.
  void before_next_write(std::function<void()> action) { before_write_ = std::move(action); }

 private:
  struct Life {
    Life(const Surroundings& around, std::string name, std::unique_ptr<MemoryDisk::Mount> mount)
        : process(around, std::move(name), std::move(mount)) {}

    Process process;
    std::stop_source stop;
  };

  void run(Life& life);

  Surroundings around_;
  Trace& trace_;
  std::string name_;
  Main main_;
  MemoryDisk disk_;
  std::list<Life> lives_;
  Life* running_ = nullptr;
  std::function<void()> before_write_;
  std::optional<std::string> failure_;
};

}  // namespace weir::testing
