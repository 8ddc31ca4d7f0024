#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <weir/record.hpp>
#include <weir/result.hpp>

#include "client/src/time.hpp"

namespace weir::client {

class Disk;
class Transport;

/// IP addresses as text.
using Addresses = std::vector<std::string>;

struct ThreadOptions {
  /// For tools such as `top`, which show its first 15 bytes.
  std::string name{};
  /// Such a thread inherits its starter's signal mask. The others leave the process's signals to the application.
  bool runs_user_code = false;
};

/// Destroying it without `join()` lets the thread run on.
class StartedThread {
 public:
  virtual ~StartedThread() = default;

  virtual void join() = 0;
  virtual bool is_current() const = 0;
};

/// All that Weir uses of the machine that it runs on. Thread-safe.
///
/// A simulated host runs one thread at a time, and changes threads only inside the calls that block. So no lock may be
/// held across `wait`, `yield`, a join or a transport's `wait`, nor across anything that is built on those.
class Host {
 public:
  using Word = std::atomic<std::uint32_t>;

  // Three steady clocks. Each one's times compare only with each other.
  virtual Time now() = 0;
  /// Unlike `now()`, it goes on while the machine is suspended.
  virtual Time boot_time() = 0;
  /// Moves in steps of a few milliseconds, and is cheap enough to read for each record.
  virtual Time coarse_time() = 0;
  /// Cheap enough to read for each record.
  virtual Timestamp wall_time() = 0;

  /// For ids and seeds, and never for secrets.
  virtual std::uint64_t random() = 0;
  /// Counts from 1 in each process.
  virtual std::int32_t next_serial_number() = 0;

  /// The new thread has this host too. `body` must not throw. Throws `std::system_error` if the system refuses.
  virtual std::unique_ptr<StartedThread> start_thread(ThreadOptions options, std::function<void()> body) = 0;

  /// The one way to block: sleeps if `word` still holds `seen`, until `wake` or `deadline`. It may return sooner.
  virtual void wait(const Word& word, std::uint32_t seen, Time deadline) = 0;
  /// Ends every `wait` on the word. It uses only the address, so the word may be gone by now.
  virtual void wake(const Word* word) = 0;
  /// For a call that a program may repeat without ever blocking. Virtual time would stand still without it.
  virtual void yield() = 0;

  virtual Result<std::unique_ptr<Transport>> open_transport() = 0;
  /// It may block for long.
  virtual Result<Addresses> look_up(const std::string& name) = 0;

  virtual Disk& disk() = 0;

 protected:
  // Trivial, so that the system's host outlives the threads that still run at exit.
  ~Host() = default;
};

extern constinit thread_local Host* host_of_this_thread;

/// The system's, unless this thread is part of a simulation. That way a simulation also takes in the clients that a
/// user's own code opens.
inline Host& host() { return *host_of_this_thread; }

}  // namespace weir::client
