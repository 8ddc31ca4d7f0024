#include "client/src/loop/network_thread.hpp"

#include <system_error>
#include <utility>

#include "client/src/host/host.hpp"
#include "client/src/network_client.hpp"

namespace weir {

NetworkThread::NetworkThread(std::unique_ptr<client::Transport> transport, std::string name)
    : loop_(std::make_shared<client::EventLoop>(std::move(transport))),
      thread_({std::move(name)}, [loop = loop_](const std::stop_token& stop) {
        while (!stop.stop_requested()) loop->step();
      }) {}

NetworkThread::~NetworkThread() {
  thread_.request_stop();
  loop_->interrupt();
  if (thread_.is_current()) thread_.detach();
}

Result<std::shared_ptr<NetworkThread>> client::start_loop_thread(std::string_view name) {
  auto transport = host().open_transport();
  if (!transport) return transport.error();
  try {
    const auto destroy = [](NetworkThread* thread) {
      if (!thread->is_inherited()) delete thread;
    };
    return std::shared_ptr<NetworkThread>(new NetworkThread(std::move(*transport), std::string(name)), destroy);
  } catch (const std::system_error& refusal) {
    return cannot_start_thread(refusal);
  }
}

Result<std::shared_ptr<NetworkThread>> start_network_thread() { return client::start_loop_thread("weir-network"); }

}  // namespace weir
