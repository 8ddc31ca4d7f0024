#include <algorithm>
#include <chrono>
#include <climits>
#include <csignal>
#include <ctime>
#include <optional>
#include <random>
#include <thread>
#include <utility>

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/src/host/host.hpp"
#include "client/src/host/system/asio_transport.hpp"
#include "client/src/host/system/clocks.hpp"
#include "client/src/host/system/name_lookup.hpp"
#include "client/src/host/system/system_disk.hpp"

namespace weir::client {
namespace {

/// Threads started while this lives inherit a mask that leaves the process's signals to the application's threads.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t blocked;
    sigfillset(&blocked);
    // Blocking a fault would bypass the application's crash handler, and SIGPROF its profiler.
    for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) sigdelset(&blocked, own);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

class SystemThread final : public StartedThread {
 public:
  SystemThread(ThreadOptions options, std::function<void()> body) {
    std::optional<SignalsBlocked> blocked;
    if (!options.runs_user_code) blocked.emplace();
    thread_ = std::thread([name = std::move(options.name), body = std::move(body)] {
      constexpr std::size_t longest_name = 15;
      pthread_setname_np(pthread_self(), name.substr(0, longest_name).c_str());
      body();
    });
    id_ = thread_.get_id();
  }

  ~SystemThread() override {
    if (thread_.joinable()) thread_.detach();
  }

  void join() override { thread_.join(); }
  bool is_current() const override { return id_ == std::this_thread::get_id(); }

 private:
  std::thread thread_;
  std::thread::id id_;
};

class SystemHost final : public Host {
 public:
  Time now() override { return read_system_clock(CLOCK_MONOTONIC); }
  Time boot_time() override { return read_system_clock(CLOCK_BOOTTIME); }
  Time coarse_time() override { return read_system_clock(CLOCK_MONOTONIC_COARSE); }
  Timestamp wall_time() override { return read_wall_clock(); }

  std::uint64_t random() override {
    std::random_device entropy;
    return std::uniform_int_distribution<std::uint64_t>()(entropy);
  }

  std::int32_t next_serial_number() override { return ++serial_numbers_; }

  std::unique_ptr<StartedThread> start_thread(ThreadOptions options, std::function<void()> body) override {
    return std::make_unique<SystemThread>(std::move(options), std::move(body));
  }

  // The standard's wait on an atomic has no deadline. This form of the system call takes one by `now()`'s clock.
  void wait(const Word& word, std::uint32_t seen, Time deadline) override {
    const std::chrono::nanoseconds since = std::max(deadline, Time{}).time_since_epoch();
    const auto seconds = std::chrono::floor<std::chrono::seconds>(since);
    const timespec until{seconds.count(), (since - seconds).count()};
    ::syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, seen, deadline == never ? nullptr : &until, nullptr,
              FUTEX_BITSET_MATCH_ANY);
  }

  void wake(const Word* word) override { ::syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX); }
  void yield() override {}

  Result<std::unique_ptr<Transport>> open_transport() override { return open_asio_transport(); }
  Result<Addresses> look_up(const std::string& name) override { return system_name_lookup(name); }
  Disk& disk() override { return system_disk(); }

 private:
  std::atomic<std::int32_t> serial_numbers_ = 0;
};

constinit SystemHost system_host;

}  // namespace

constinit thread_local Host* host_of_this_thread = &system_host;

}  // namespace weir::client
