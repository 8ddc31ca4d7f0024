#pragma once

#include <memory>
#include <string>

#include <weir/detail/process_local.hpp>
#include <weir/network_thread.hpp>

#include "client/src/host/thread.hpp"
#include "client/src/loop/event_loop.hpp"

namespace weir {

class NetworkThread {
 public:
  /// Throws `std::system_error` if no thread can be started.
  NetworkThread(std::unique_ptr<client::Transport> transport, std::string name);
  NetworkThread(const NetworkThread&) = delete;
  NetworkThread& operator=(const NetworkThread&) = delete;
  /// May run on any thread, this one included.
  ~NetworkThread();

  client::EventLoop& loop() { return *loop_; }
  /// In a child of `fork()` it does not run, and must be neither used nor destroyed.
  bool is_inherited() const { return birthplace_.is_inherited(); }

 private:
  std::shared_ptr<client::EventLoop> loop_;
  detail::Birthplace birthplace_;
  client::Thread thread_;
};

}  // namespace weir
