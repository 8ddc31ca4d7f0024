#include "testing/src/simulator/machine.hpp"

#include <algorithm>
#include <exception>

#include <fmt/core.h>

namespace weir::testing {

Machine::Machine(const Surroundings& around, Trace& trace, std::string name, Main main)
    : around_(around), trace_(trace), name_(std::move(name)), main_(std::move(main)), disk_(name_) {}

bool Machine::has_threads() const {
  return std::ranges::any_of(lives_, [](const Life& life) { return life.process.live_threads > 0; });
}

void Machine::start() {
  auto mount = disk_.mount([this] {
    const bool is_own_write = running_ != nullptr && Process::current() == &running_->process;
    if (before_write_ && is_own_write) std::exchange(before_write_, nullptr)();
  });
  Life& life = lives_.emplace_back(around_, name_, std::move(mount));
  running_ = &life;
  life.process.start_thread({"main", true}, [this, &life] { run(life); });
}

void Machine::run(Life& life) {
  std::optional<std::string> thrown;
  try {
    main_(life.stop.get_token());
  } catch (const std::exception& exception) {
    thrown = exception.what();
  } catch (...) {
    thrown = "an exception that is no std::exception";
  }
  if (life.process.has_crashed()) return;
  running_ = nullptr;
  if (!thrown) return;
  trace_.tell(name_ + " fails");
  if (!failure_) failure_ = fmt::format("{} stopped with an error: {}", name_, *thrown);
}

void Machine::ask_to_stop() {
  if (running_ != nullptr) running_->stop.request_stop();
}

void Machine::crash() {
  Life* const life = std::exchange(running_, nullptr);
  if (life == nullptr) return;
  life->process.crash();
  // The callbacks of the stop are the process's own code, and the caller may be in the middle of that.
  life->process.start_thread({"stop", true}, [life] { life->stop.request_stop(); });
}

}  // namespace weir::testing
