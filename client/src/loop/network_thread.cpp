#include "client/src/loop/network_thread.hpp"

#include <csignal>
#include <system_error>
#include <utility>

#include <pthread.h>

#include "client/src/host/system/asio_transport.hpp"
#include "client/src/network_client.hpp"

namespace weir {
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

}  // namespace

NetworkThread::NetworkThread(std::unique_ptr<client::Transport> transport, std::string name)
    : loop_(std::make_shared<client::EventLoop>(std::move(transport))) {
  const SignalsBlocked blocked;
  thread_ = std::jthread([loop = loop_, name = std::move(name)](const std::stop_token& stop) {
    constexpr std::size_t longest_name = 15;
    pthread_setname_np(pthread_self(), name.substr(0, longest_name).c_str());
    while (!stop.stop_requested()) loop->step();
  });
}

NetworkThread::~NetworkThread() {
  thread_.request_stop();
  loop_->interrupt();
  if (thread_.get_id() == std::this_thread::get_id()) thread_.detach();
}

Result<std::shared_ptr<NetworkThread>> client::start_loop_thread(std::string_view name) {
  auto transport = open_asio_transport();
  if (!transport) return transport.error();
  try {
    const auto destroy = [](NetworkThread* thread) {
      if (!thread->is_inherited()) delete thread;
    };
    return std::shared_ptr<NetworkThread>(new NetworkThread(std::move(*transport), std::string(name)), destroy);
  } catch (const std::system_error& refusal) {
    return Error(ErrorCode::system_error, refusal.what()).with_context("cannot start a thread");
  }
}

Result<std::shared_ptr<NetworkThread>> start_network_thread() { return client::start_loop_thread("weir-network"); }

}  // namespace weir
