#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <utility>

#include "client/src/host/host.hpp"
#include "client/src/host/transport.hpp"

namespace weir::test {

/// The host of this thread while it lives: the system's, with wall and boot clocks that a test can put forward.
class ShiftedHost final : public client::Host {
 public:
  ShiftedHost() : real_(*std::exchange(client::host_of_this_thread, this)) {}
  ShiftedHost(const ShiftedHost&) = delete;
  ShiftedHost& operator=(const ShiftedHost&) = delete;
  ~ShiftedHost() { client::host_of_this_thread = &real_; }

  void advance(client::Millis by) { shift_ += by.count(); }

  client::Time boot_time() override { return real_.boot_time() + client::Millis(shift_); }
  Timestamp wall_time() override { return real_.wall_time() + shift_; }

  std::unique_ptr<client::StartedThread> start_thread(client::ThreadOptions options,
                                                      std::function<void()> body) override {
    return real_.start_thread(std::move(options), [this, body = std::move(body)] {
      client::host_of_this_thread = this;
      body();
      client::host_of_this_thread = &real_;
    });
  }

  client::Time now() override { return real_.now(); }
  client::Time coarse_time() override { return real_.coarse_time(); }
  std::uint64_t random() override { return real_.random(); }
  std::int32_t next_serial_number() override { return real_.next_serial_number(); }
  void wait(const Word& word, std::uint32_t seen, client::Time deadline) override { real_.wait(word, seen, deadline); }
  void wake(const Word* word) override { real_.wake(word); }
  void yield() override { real_.yield(); }
  Result<std::unique_ptr<client::Transport>> open_transport() override { return real_.open_transport(); }
  Result<client::Addresses> look_up(const std::string& name) override { return real_.look_up(name); }
  client::Disk& disk() override { return real_.disk(); }

 private:
  client::Host& real_;
  std::atomic<std::int64_t> shift_ = 0;
};

}  // namespace weir::test
