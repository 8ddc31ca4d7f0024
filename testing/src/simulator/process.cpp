#include "testing/src/simulator/process.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "testing/src/simulator/simulated_transport.hpp"

namespace weir::testing {
namespace {

/// How much faster the clock of a crashed process runs. Its threads then sleep for at least a second of their time.
constexpr std::int64_t haste = 1'000;
constexpr client::Millis shortest_sleep_in_haste{1};

}  // namespace

Process::Process(const Surroundings& around, std::string its_name, std::unique_ptr<MemoryDisk::Mount> disk)
    : Owner{.name = std::move(its_name), .host = this}, around_(around), disk_(std::move(disk)) {}

void Process::crash() {
  if (has_crashed()) return;
  crashed_at_ = frozen_until = around_.scheduler.now();
  disk_->cut();
  for (const auto& weak : std::exchange(links_, {})) {
    const LinkPtr link = weak.lock();
    if (!link || !link->client.on_arrival) continue;
    link->client.on_arrival();
    around_.network.close(link, link->client);
  }
  around_.scheduler.wake_threads_of(*this);
}

void Process::own(const LinkPtr& link) {
  std::erase_if(links_, [](const auto& weak) { return weak.expired(); });
  links_.push_back(link);
}

client::Time Process::now() {
  const client::Time time = around_.scheduler.read_clock();
  return crashed_at_ ? *crashed_at_ + (time - *crashed_at_) * haste : time;
}

Timestamp Process::wall_time() {
  const client::Duration elapsed = around_.scheduler.read_clock().time_since_epoch();
  return (std::chrono::floor<client::Millis>(elapsed) + around_.wall_clock_offset).count();
}

void Process::sleep(const void* awaited, client::Time deadline) {
  if (crashed_at_ && deadline != client::never) {
    deadline =
        std::max(*crashed_at_ + (deadline - *crashed_at_) / haste, around_.scheduler.now() + shortest_sleep_in_haste);
  }
  around_.scheduler.sleep(awaited, deadline);
}

std::unique_ptr<client::StartedThread> Process::start_thread(client::ThreadOptions options,
                                                             std::function<void()> body) {
  return around_.scheduler.start(*this, std::move(options), std::move(body));
}

void Process::wait(const Word& word, std::uint32_t seen, client::Time deadline) {
  if (word == seen) sleep(&word, deadline);
}

Result<std::unique_ptr<client::Transport>> Process::open_transport() { return open_simulated_transport(*this); }

Result<client::Addresses> Process::look_up(const std::string& host_name) {
  if (host_name == "localhost" || host_name == "127.0.0.1") return client::Addresses{"127.0.0.1"};
  return Error(ErrorCode::network_error, "a simulation reaches only its own cluster");
}

}  // namespace weir::testing
